// Package replay keeps stale reasoning from ending a conversation.
//
// Providers refuse signed reasoning after the history before it has been condensed or edited,
// or when it was made under another account. This wrapper leaves out what it knows to be
// stale. If a request with reasoning is refused all the same, at no cost, it is sent once
// more without, and the answer records that, so that the refusal is not met again.
package replay

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"

	"paws/llm"
	"paws/llm/wire"
)

// Client wraps the client of one model.
type Client struct {
	Inner llm.Client
	Owner wire.Owner
	// Bound is set for a model whose reasoning is valid only after the very conversation that led to it.
	Bound bool
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	prefix := ""
	if c.Bound {
		request.Messages, prefix = c.withoutStale(request)
	}
	for i := range slices.Backward(request.Messages) {
		if m := &request.Messages[i]; c.Owner.Owns(m) && m.Replay.Fresh {
			request.Messages = withoutReplays(request.Messages, i)
			break
		}
	}
	response, err := c.Inner.Complete(ctx, request)
	failure, failed := errors.AsType[*llm.Error](err)
	if failed && failure.Class == llm.Fatal && failure.Unbilled && failure.Remedy == "" &&
		slices.ContainsFunc(request.Messages, func(m llm.Message) bool { return c.Owner.Owns(&m) }) {
		request.Messages = withoutReplays(request.Messages, len(request.Messages))
		if response, err = c.Inner.Complete(ctx, request); err == nil {
			if response.Message.Replay == nil {
				response.Message.Replay = &llm.Replay{Provider: c.Owner.Provider, Model: c.Owner.Model}
			}
			response.Message.Replay.Fresh = true
		}
	}
	if response.Message.Replay != nil {
		response.Message.Replay.Prefix = prefix
	}
	return response, err
}

// withoutReplays returns a copy in which the first n messages have none.
func withoutReplays(messages []llm.Message, n int) []llm.Message {
	messages = slices.Clone(messages)
	for i := range n {
		messages[i].Replay = nil
	}
	return messages
}

// withoutStale returns the messages with only the replays that still follow what they
// followed when they were made, and the digest that the next one will follow.
func (c *Client) withoutStale(request llm.Request) ([]llm.Message, string) {
	digest := sha256.New()
	var text []byte
	write := func(fields ...string) {
		for _, field := range fields {
			text = append(append(strconv.AppendInt(text[:0], int64(len(field)), 10), ':'), field...)
			digest.Write(text)
		}
	}
	write(request.System)
	for _, tool := range request.Tools {
		write(tool.Name, tool.Description, string(tool.Parameters))
	}
	sum := func() string { return hex.EncodeToString(digest.Sum(nil)[:12]) }
	messages := slices.Clone(request.Messages)
	for i := range messages {
		m := &messages[i]
		if c.Owner.Owns(m) && m.Replay.Prefix != sum() {
			m.Replay = nil
		}
		write(string(m.Role), m.Text, m.CallID)
		for _, call := range m.Calls {
			write(call.ID, call.Name, call.Arguments)
		}
		for _, image := range m.Images {
			write(image.Path)
		}
	}
	return messages, sum()
}
