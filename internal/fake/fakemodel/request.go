package fakemodel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// Request is a decoded request.
type Request struct {
	Number    int // counts the server's valid requests from 1
	Model     string
	System    string
	Messages  []Message // without the system message
	Tools     []string  // their names
	MaxOutput int
	Body      []byte
	// Gone is closed when the client hangs up or has its answer. A script that blocks should watch it.
	Gone <-chan struct{}

	includeUsage bool
}

// Message is one entry in a request's conversation.
type Message struct {
	Role   string // "user", "assistant" or "tool"
	Text   string
	Images []string // their URLs
	Calls  []Call
	CallID string
}

// Last returns the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// LastUser returns the text of the newest user message.
func (r Request) LastUser() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Text
		}
	}
	return ""
}

type wireRequest struct {
	Model    string        `json:"model"`
	Messages []wireMessage `json:"messages"`
	Tools    []struct {
		Type     string `json:"type"`
		Function struct {
			Name        string `json:"name"`
			Description string `json:"description"`
			Parameters  object `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
	Stream        bool `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	PromptCacheKey      string `json:"prompt_cache_key"`
}

type wireMessage struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	ToolCallID string          `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func readRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	var wire wireRequest
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&wire); err != nil {
		return Request{}, err
	}
	if r.Header.Get("Content-Type") != "application/json" || wire.Model == "" || !wire.Stream {
		return Request{}, errors.New("it must be labelled as JSON, name a model and ask for a stream")
	}
	request := Request{
		Model: wire.Model, MaxOutput: cmp.Or(wire.MaxTokens, wire.MaxCompletionTokens), Body: body,
		Gone: r.Context().Done(), includeUsage: wire.StreamOptions.IncludeUsage,
	}
	for _, tool := range wire.Tools {
		name := tool.Function.Name
		if tool.Type != "function" || name == "" || slices.Contains(request.Tools, name) || tool.Function.Parameters["type"] != "object" {
			return Request{}, fmt.Errorf("tool %q must be a function with a name of its own and an object's schema", name)
		}
		request.Tools = append(request.Tools, name)
	}
	for i, m := range wire.Messages {
		message, err := m.decode()
		if err != nil {
			return Request{}, fmt.Errorf("message %d: %w", i, err)
		}
		if i == 0 && m.Role == "system" {
			request.System = message.Text
		} else {
			request.Messages = append(request.Messages, message)
		}
	}
	return request, checkOrder(request.Messages)
}

func (m wireMessage) decode() (Message, error) {
	message := Message{Role: m.Role, CallID: m.ToolCallID}
	for _, call := range m.ToolCalls {
		if m.Role != "assistant" || call.ID == "" || call.Type != "function" || call.Function.Name == "" || !json.Valid([]byte(call.Function.Arguments)) {
			return message, fmt.Errorf("tool call %q is not well-formed", call.ID)
		}
		message.Calls = append(message.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
	}
	if json.Unmarshal(m.Content, &message.Text) == nil {
		return message, nil
	}
	var parts []struct {
		Type     string `json:"type"`
		Text     string `json:"text"`
		ImageURL struct {
			URL string `json:"url"`
		} `json:"image_url"`
	}
	if err := json.Unmarshal(m.Content, &parts); err != nil {
		return message, fmt.Errorf("content: %w", err)
	}
	for _, part := range parts {
		switch {
		case part.Type == "text":
			message.Text += part.Text
		case part.Type == "image_url" && m.Role == "user":
			message.Images = append(message.Images, part.ImageURL.URL)
		default:
			return message, fmt.Errorf("a %s message cannot hold a %q part", m.Role, part.Type)
		}
	}
	return message, nil
}

// checkOrder demands exactly one result for each call, before anything else.
func checkOrder(messages []Message) error {
	if len(messages) == 0 {
		return errors.New("there are no messages")
	}
	var open []string
	for _, m := range messages {
		switch {
		case m.Role == "tool":
			i := slices.Index(open, m.CallID)
			if i < 0 {
				return fmt.Errorf("the result for %q answers no open call", m.CallID)
			}
			open = slices.Delete(open, i, i+1)
		case m.Role != "user" && m.Role != "assistant":
			return fmt.Errorf("the role %q is out of place", m.Role)
		case len(open) > 0:
			return fmt.Errorf("a %s message comes before the results for %q", m.Role, open)
		case m.Role == "assistant" && m.Text == "" && len(m.Calls) == 0:
			return errors.New("an assistant message is empty")
		}
		for _, call := range m.Calls {
			if slices.Contains(open, call.ID) {
				return fmt.Errorf("two calls have the id %q", call.ID)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no result", open)
	}
	return nil
}
