// Package chat speaks streamed OpenAI Chat Completions, as most model servers do.
//
// Unknown fields in an answer are ignored, and needed ones are checked. Tool calls
// come only from an answer that ended properly, never from a cut or capped one.
// Reasoning stays out of the text, also when it arrives as a leading <think> block.
package chat

import (
	"context"
	"net/http"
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
	// Idle is how long the server may stay silent; 0 means wire.DefaultIdle.
	Idle time.Duration
}

// Client calls one model. It is safe for concurrent use.
type Client struct {
	options  Options
	dialect  dialect
	endpoint wire.Endpoint
}

// dialect is how a server's requests differ from the common form.
type dialect struct {
	completionTokens bool // the cap is named max_completion_tokens
	cacheKey         bool // prompt_cache_key is understood
	usageUnasked     bool // usage comes without stream_options
}

func dialectOf(host string) dialect {
	switch {
	case host == "api.openai.com":
		return dialect{completionTokens: true, cacheKey: true}
	case strings.HasSuffix(host, ".openai.azure.com"):
		return dialect{completionTokens: true}
	case host == "api.mistral.ai":
		return dialect{usageUnasked: true}
	default:
		return dialect{}
	}
}

// New returns a client. It opens no connection; a bad base URL fails each call.
func New(options Options) *Client {
	key := strings.TrimSpace(options.APIKey)
	c := &Client{options: options, endpoint: wire.NewEndpoint(options.BaseURL, "/chat/completions")}
	c.dialect, c.endpoint.Secret, c.endpoint.Idle = dialectOf(c.endpoint.Host()), key, options.Idle
	if key != "" {
		c.endpoint.Header = http.Header{"Authorization": {"Bearer " + key}}
	}
	return c
}

// Complete implements llm.Client.
func (c *Client) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	a := answer{text: visibleText{onText: request.OnText}}
	return a.result(c.options, c.endpoint.Post(ctx, c.encode(request), &a))
}
