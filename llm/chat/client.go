// Package chat speaks streamed OpenAI Chat Completions, as most model servers do.
//
// Unknown fields in an answer are ignored, and needed ones are checked. Tool calls
// come only from an answer that ended properly, never from a cut or capped one.
// Reasoning stays out of the text, also when it arrives as a leading <think> block.
package chat

import (
	"context"
	"strings"
	"time"

	"paws/llm"
	"paws/llm/wire"
)

// Options say which model to call, and how.
type Options struct {
	// BaseURL may end in a slash, or in /chat/completions.
	BaseURL, APIKey, Model string
	// Provider, with Model, decides whose reasoning is replayed.
	Provider string
	// MaxOutput is the cap for requests that set none; 0 leaves it to the server.
	MaxOutput int
	// Effort is how hard to reason; empty leaves it to the model.
	Effort string
	// Dialect's zero value suits most servers.
	Dialect Dialect
	// Idle is how long the server may stay silent; 0 means wire.DefaultIdle.
	Idle time.Duration
}

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options  Options
	owner    wire.Owner
	endpoint wire.Endpoint
}

// Dialect is how a server's requests differ from the common form.
type Dialect struct {
	KeyHeader        string // the header for the key, if that is no bearer token
	IDs              wire.IDRule
	CompletionTokens bool // the cap is named max_completion_tokens
	CacheKey         bool // prompt_cache_key is understood
	CacheMarks       bool // caching has to be asked for, with cache_control
	UsageUnasked     bool // usage comes without stream_options
	NestedEffort     bool // effort goes into a reasoning object
	AlwaysReasoning  bool // each answer goes back with reasoning_content, be it empty
	NoReasoning      bool // reasoning_content is refused
	AnswerResults    bool // no user's message may follow a tool's result
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	return &Client{options, wire.Owner{Provider: options.Provider, Model: options.Model}, options.Endpoint("/chat/completions")}
}

// Endpoint returns another route of the same server, with the key.
func (o *Options) Endpoint(route string) wire.Endpoint {
	base := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(o.BaseURL), "/"), "/chat/completions")
	endpoint := wire.NewEndpoint(base, route)
	endpoint.Idle = o.Idle
	endpoint.Authorize(o.Dialect.KeyHeader, o.APIKey)
	return endpoint
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := answer{text: visibleText{onText: request.OnText}}
	return a.result(c.options, c.endpoint.Post(ctx, c.encode(request), &a))
}

// Models lists the server's models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	endpoint := c.options.Endpoint("/models")
	return endpoint.ModelIDs(ctx)
}
