// Package anthropic speaks Anthropic's streamed Messages API.
//
// Every request asks for prompt caching. Signed thinking goes back unchanged, in its place,
// to the model that wrote it. Tool calls come only from an answer that ended properly.
package anthropic

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"paws/llm"
	"paws/llm/wire"
)

// DefaultURL is Anthropic's own address.
const DefaultURL = "https://api.anthropic.com/v1"

// Options say which model to call, and how.
type Options struct {
	// BaseURL is Anthropic's if empty. It may leave out /v1, as Anthropic's libraries expect.
	BaseURL, APIKey, Model string
	// Provider, with Model, decides whose thinking is replayed.
	Provider string
	// MaxOutput is the cap for requests that set none; 0 means 8,192, as the API needs one.
	MaxOutput int
	// Effort is how hard to think; empty leaves it to the model.
	Effort string
	// Budgeted is for older models, which take their effort as a number of tokens.
	Budgeted bool
	// Idle is how long the server may stay silent; 0 means wire.DefaultIdle.
	Idle time.Duration
}

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options  Options
	owner    wire.Owner
	endpoint wire.Endpoint
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	return &Client{options, wire.Owner{Provider: options.Provider, Model: options.Model}, options.endpoint("/v1/messages")}
}

func (o *Options) endpoint(route string) wire.Endpoint {
	base := strings.TrimRight(strings.TrimSpace(cmp.Or(o.BaseURL, DefaultURL)), "/")
	endpoint := wire.NewEndpoint(strings.TrimSuffix(strings.TrimSuffix(base, "/messages"), "/v1"), route)
	endpoint.Header, endpoint.Idle = http.Header{"Anthropic-Version": {"2023-06-01"}}, o.Idle
	endpoint.Authorize("X-Api-Key", o.APIKey)
	return endpoint
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := &answer{Answer: wire.Answer{OnText: request.OnText}}
	return a.result(c.owner, c.endpoint.Post(ctx, c.encode(request), a))
}

// Models lists the models that the key may use.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	endpoint := c.options.endpoint("/v1/models?limit=1000")
	return endpoint.ModelIDs(ctx)
}
