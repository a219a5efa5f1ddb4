// Package gemini speaks Google's streamed generateContent API.
//
// Thought signatures go back on the parts that they came with, to the model that made them.
// Tool calls are known by their presence, and come only from an answer that ended properly.
package gemini

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

// DefaultURL is Google's own address.
const DefaultURL = "https://generativelanguage.googleapis.com/v1beta"

// Options say which model to call. A BaseURL with no path gets /v1beta.
type Options = wire.Options

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options  Options
	endpoint wire.Endpoint
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	route := "/models/" + strings.TrimPrefix(options.Model, "models/") + ":streamGenerateContent?alt=sse"
	return &Client{options, endpointOf(options, route)}
}

func endpointOf(o Options, route string) wire.Endpoint {
	endpoint := wire.NewEndpoint(wire.WithPath(cmp.Or(o.BaseURL, DefaultURL), "/v1beta"), route)
	endpoint.Authorize("X-Goog-Api-Key", o.APIKey)
	return endpoint
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := &answer{Answer: wire.Answer{OnText: request.OnText}}
	return a.result(c.options.Owner(), c.endpoint.Post(ctx, c.encode(request), a))
}

// Models lists the models that generate content.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	var list struct {
		Models []struct {
			Name    string
			Methods []string `json:"supportedGenerationMethods"`
		}
	}
	endpoint := endpointOf(c.options, "/models?pageSize=1000")
	err := endpoint.Get(ctx, &list)
	var names []string
	for _, model := range list.Models {
		if slices.Contains(model.Methods, "generateContent") {
			names = append(names, strings.TrimPrefix(model.Name, "models/"))
		}
	}
	return names, err
}
