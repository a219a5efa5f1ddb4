// Package echo is a model that repeats what it is told, so that a bridge can be tried
// for free. It uses no network and calls no tool.
package echo

import (
	"context"
	"slices"
	"strings"

	"paws/llm"
)

// Client repeats the newest user message.
type Client struct{}

// New returns a client.
func New() *Client { return &Client{} }

// Complete implements llm.Client. It reports no tokens and a cost of zero.
func (*Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	response := llm.Response{Model: "echo", Usage: llm.Usage{
		Input: new(int64), CacheRead: new(int64), CacheWrite: new(int64), Output: new(int64), Reasoning: new(int64),
		Costs: []llm.Cost{{Amount: "0", Unit: "USD"}},
	}}
	if err := ctx.Err(); err != nil {
		return response, err
	}
	text := "(no text)"
	for _, message := range slices.Backward(request.Messages) {
		if message.Role == llm.User {
			if said := withoutHeaders(message.Text); strings.TrimSpace(said) != "" {
				text = said
			}
			break
		}
	}
	if request.OnText != nil {
		request.OnText(text)
	}
	response.Message = llm.Message{Role: llm.Assistant, Text: text}
	return response, nil
}

// withoutHeaders drops the leading lines in square brackets, which give time and sender.
// A header ends in a newline, so a last line such as "[1, 2]" is kept.
func withoutHeaders(text string) string {
	for {
		line, rest, found := strings.Cut(text, "\n")
		if !found || !strings.HasPrefix(line, "[") || !strings.HasSuffix(line, "]") {
			return text
		}
		text = rest
	}
}
