// Package llm is the provider-neutral vocabulary of model calls. Each wire
// protocol is a package below it.
//
// A client makes at most one attempt that can be billed for each call, so that its caller
// can account for every one. It reports usage as the provider gave it, with nil for what was
// not given, and it classifies each failure once, as an *Error.
package llm

import (
	"context"
	"encoding/json"
)

// Client calls one model. It is safe for concurrent use.
type Client interface {
	// Complete streams one answer. A failure is an *Error, or the context's error.
	// With either, the Response holds no message, but whatever id and usage arrived.
	Complete(ctx context.Context, request Request) (Response, error)
}

// Request is the input of one call. A client does not change it.
type Request struct {
	System   string    `json:"system,omitempty"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools,omitempty"`
	// MaxOutput caps the answer in tokens; 0 leaves that to the client.
	MaxOutput int `json:"max_output,omitempty"`
	// CacheKey is the same for calls that share a prefix. It has at most 64 characters.
	CacheKey string `json:"cache_key,omitempty"`
	// OnText, if set, is given each piece of the answer's text on the caller's goroutine.
	OnText func(delta string) `json:"-"`
}

// Role says who a message is from.
type Role string

// The roles in a conversation.
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Message is one entry in a conversation. Each of an assistant's calls is followed
// by its result before anything else. Two messages in a row may have the same role.
type Message struct {
	Role   Role    `json:"role"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`

	// Calls and Replay are set on an assistant's message.
	Calls  []ToolCall `json:"calls,omitempty"`
	Replay *Replay    `json:"replay,omitempty"`

	// CallID and IsError are set on a tool's result.
	CallID  string `json:"call_id,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
}

// Image is a picture in a file that no tool can write. It is read when a request is sent.
type Image struct {
	MIME string `json:"mime"`
	Path string `json:"path"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"` // never empty, and unique in its message
	Name string `json:"name"`
	// Arguments is meant to be a JSON object, but is whatever the model wrote.
	Arguments string `json:"arguments"`
}

// Replay is opaque data, such as signed reasoning, that only the model that made it gets back.
type Replay struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Data     json.RawMessage `json:"data"`
	// Prefix is a digest of the conversation that Data is valid after, if the model checks that.
	Prefix string `json:"prefix,omitempty"`
	// Fresh is set if the model refused the replays before this one.
	Fresh bool `json:"fresh,omitempty"`
}

// Tool describes a function that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON Schema
}

// Response is the output of one call.
type Response struct {
	ID      string // the provider's id for it
	Model   string // the model that the provider says answered
	Message Message
	// Truncated is set when the output cap cut the answer. It then has no calls.
	Truncated bool
	Usage     Usage
}
