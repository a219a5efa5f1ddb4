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
	"time"

	"paws/llm"
	"paws/llm/wire"
)

// DefaultURL is OpenAI's own address.
const DefaultURL = "https://api.openai.com/v1"

// Options say which model to call, and how.
type Options struct {
	// BaseURL is OpenAI's if empty. With a Login it stands for the address of either route.
	BaseURL, APIKey, Model string
	// Login, if set, authorises the calls instead of APIKey, under a subscription's rules.
	Login llm.Login
	// Provider, with Model, decides whose reasoning is replayed.
	Provider string
	// MaxOutput is the cap for requests that set none; 0 leaves it to the server.
	MaxOutput int
	// Effort is how hard to reason; empty leaves it to the model.
	Effort string
	// NoReasoning is for a model that refuses to be asked for its reasoning.
	NoReasoning bool
	// Idle is how long the server may stay silent; 0 means wire.DefaultIdle.
	Idle time.Duration
}

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options         Options
	owner           wire.Owner
	endpoint, codex wire.Endpoint
	// refused is set while the latest answer to a login's token was a 401.
	refused atomic.Bool
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	c := &Client{
		options: options, owner: wire.Owner{Provider: options.Provider, Model: options.Model},
		endpoint: wire.NewEndpoint(cmp.Or(options.BaseURL, DefaultURL), "/responses"),
		codex:    wire.NewEndpoint(cmp.Or(options.BaseURL, codexURL), "/responses"),
	}
	c.endpoint.Idle, c.codex.Idle = options.Idle, options.Idle
	c.endpoint.Authorize("", options.APIKey)
	return c
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := &answer{Answer: wire.Answer{OnText: request.OnText}}
	if c.options.Login != nil {
		return a.result(c.owner, c.postOnPlan(ctx, request, a))
	}
	return a.result(c.owner, c.endpoint.Post(ctx, c.encode(request), a))
}
