// Package responses speaks OpenAI's streamed Responses API, with an API key or a ChatGPT
// subscription.
//
// Nothing is stored at the provider: encrypted reasoning travels in the replay. Tool calls
// come only from an answer that completed, and are taken from its finished items.
package responses

import (
	"cmp"
	"context"
	"sync/atomic"

	"paws/llm"
	"paws/llm/wire"
)

// DefaultURL is OpenAI's own address.
const DefaultURL = "https://api.openai.com/v1"

// Options say which model to call. With a Login, BaseURL stands for the address of either route.
type Options = wire.Options

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options         Options
	endpoint, codex wire.Endpoint
	// refused is set while the latest answer to a login's token was a 401.
	refused atomic.Bool
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	c := &Client{
		options:  options,
		endpoint: wire.NewEndpoint(cmp.Or(options.BaseURL, DefaultURL), "/responses"),
		codex:    wire.NewEndpoint(cmp.Or(options.BaseURL, codexURL), "/responses"),
	}
	c.endpoint.Authorize("", options.APIKey)
	return c
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := &answer{Answer: wire.Answer{OnText: request.OnText}}
	if c.options.Login != nil {
		return a.result(c.options.Owner(), c.postOnPlan(ctx, request, a))
	}
	return a.result(c.options.Owner(), c.endpoint.Post(ctx, c.encode(request), a))
}
