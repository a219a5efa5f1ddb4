// Package speak has the tools by which the agent talks to its user. They do no I/O:
// what they say is committed with the call, so it is shown exactly once.
package speak

import (
	"context"
	"errors"
	"strings"

	"paws/agentcore"
)

type arguments struct {
	Message string `json:"message"`
}

// Finish returns the tool that ends a turn.
func Finish() agentcore.Tool {
	return agentcore.NewTool("finish", "End the turn with this answer. An empty message says nothing.", agentcore.Instant,
		func(_ context.Context, _ agentcore.Env, args arguments) (agentcore.Output, error) {
			return agentcore.Output{Text: "Finished.", Say: args.Message, Finish: true}, nil
		})
}

// SendMessage returns the tool that speaks in the middle of a turn.
func SendMessage() agentcore.Tool {
	return agentcore.NewTool("send_message", "Post a progress update to the chat and keep working.", agentcore.Instant,
		func(_ context.Context, _ agentcore.Env, args arguments) (agentcore.Output, error) {
			if strings.TrimSpace(args.Message) == "" {
				return agentcore.Output{}, errors.New("the message is empty")
			}
			return agentcore.Output{Text: "Sent.", Say: args.Message}, nil
		})
}
