// Package chat speaks streamed OpenAI Chat Completions, as most model servers do.
//
// Unknown fields in an answer are ignored, and needed ones are checked. Tool calls
// come only from an answer that ended properly, never from a cut or capped one.
// Reasoning stays out of the text, also when it arrives as a leading <think> block.
package chat

import (
	"context"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

const route = "/chat/completions"

// Options say which model to call. BaseURL may end in a slash, or in /chat/completions.
type Options = wire.Options

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options  Options
	dialect  Dialect
	endpoint wire.Endpoint
}

// Dialect is how a server's requests differ from the common form. Its zero value suits most servers.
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
func New(options Options, dialect Dialect) *Client {
	c := &Client{options: options, dialect: dialect}
	c.endpoint = c.Endpoint(route)
	return c
}

// Root returns a base URL without the route of a call, which people often paste with it.
func Root(base string) string {
	return strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(base), "/"), route)
}

// Endpoint returns a route of the same server, with the key.
func (c *Client) Endpoint(route string) wire.Endpoint {
	endpoint := wire.NewEndpoint(Root(c.options.BaseURL), route)
	endpoint.Authorize(c.dialect.KeyHeader, c.options.APIKey)
	return endpoint
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := answer{text: visibleText{onText: request.OnText}}
	return a.result(c.options.Owner(), c.endpoint.Post(ctx, c.encode(request), &a))
}

// Models lists the server's models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	endpoint := c.Endpoint("/models")
	return endpoint.ModelIDs(ctx)
}
