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

	"paws/llm"
	"paws/llm/wire"
)

// DefaultURL is Anthropic's own address.
const DefaultURL = "https://api.anthropic.com/v1"

// Options say which model to call. BaseURL may leave out /v1, as Anthropic's libraries expect.
type Options = wire.Options

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options  Options
	endpoint wire.Endpoint
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	return &Client{options, endpointOf(options, "/v1/messages")}
}

func endpointOf(o Options, route string) wire.Endpoint {
	base := strings.TrimRight(strings.TrimSpace(cmp.Or(o.BaseURL, DefaultURL)), "/")
	endpoint := wire.NewEndpoint(strings.TrimSuffix(strings.TrimSuffix(base, "/messages"), "/v1"), route)
	endpoint.Header = http.Header{"Anthropic-Version": {"2023-06-01"}}
	endpoint.Authorize("X-Api-Key", o.APIKey)
	return endpoint
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := &answer{Answer: wire.Answer{OnText: request.OnText}}
	return a.result(c.options.Owner(), c.endpoint.Post(ctx, c.encode(request), a))
}

// Models lists the models that the key may use.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	endpoint := endpointOf(c.options, "/v1/models?limit=1000")
	return endpoint.ModelIDs(ctx)
}
