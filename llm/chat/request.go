package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

// The wire structs point into the caller's request, so that its history is copied only
// once: into the body.
type (
	requestBody struct {
		Model               string         `json:"model"`
		Messages            []message      `json:"messages"`
		Tools               []tool         `json:"tools,omitempty"`
		Stream              bool           `json:"stream"`
		StreamOptions       *streamOptions `json:"stream_options,omitempty"`
		MaxTokens           int            `json:"max_tokens,omitempty"`
		MaxCompletionTokens int            `json:"max_completion_tokens,omitempty"`
		PromptCacheKey      string         `json:"prompt_cache_key,omitempty"`
	}
	streamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	}
	tool struct {
		Type     string    `json:"type"`
		Function *llm.Tool `json:"function"`
	}
	message struct {
		Role       llm.Role   `json:"role"`
		Content    any        `json:"content"` // *string or []part
		Reasoning  *string    `json:"reasoning_content,omitempty"`
		ToolCalls  []toolCall `json:"tool_calls,omitempty"`
		ToolCallID string     `json:"tool_call_id,omitempty"`
	}
	part struct {
		Type     string   `json:"type"`
		Text     string   `json:"text,omitempty"`
		ImageURL imageURL `json:"image_url,omitzero"`
	}
	imageURL struct {
		URL string `json:"url"`
	}
	toolCall struct {
		ID       string          `json:"id"`
		Type     string          `json:"type"`
		Function function        `json:"function"`
		Extra    json.RawMessage `json:"extra_content,omitempty"`
	}
	function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
)

// replay is what a server sent along with tool calls, and needs back to go on from them.
type replay struct {
	Reasoning *string                    `json:"reasoning_content,omitempty"`
	Extras    map[string]json.RawMessage `json:"extra_content,omitempty"` // by call id
}

func (c *Client) encode(request llm.Request) *requestBody {
	body := &requestBody{Model: c.options.Model, Messages: c.messages(request), Stream: true, Tools: make([]tool, len(request.Tools))}
	for i := range request.Tools {
		body.Tools[i] = tool{Type: "function", Function: &request.Tools[i]}
	}
	if limit := cmp.Or(request.MaxOutput, c.options.MaxOutput); c.dialect.completionTokens {
		body.MaxCompletionTokens = limit
	} else {
		body.MaxTokens = limit
	}
	if c.dialect.cacheKey {
		body.PromptCacheKey = request.CacheKey
	}
	if !c.dialect.usageUnasked {
		body.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	return body
}

// messages joins neighbours of the same role, since many models' templates demand that roles alternate.
func (c *Client) messages(request llm.Request) []message {
	out := make([]message, 0, len(request.Messages)+1)
	if request.System != "" {
		out = append(out, message{Role: "system", Content: new(request.System)})
	}
	for rest := request.Messages; len(rest) > 0; {
		n := 1
		for n < len(rest) && (rest[n].Role == rest[0].Role && len(rest[n-1].Calls) == 0 || blank(&rest[n])) {
			n++
		}
		run := rest[:n]
		switch rest = rest[n:]; {
		case n == 1 && blank(&run[0]):
		case run[0].Role == llm.Assistant:
			out = append(out, c.assistant(run))
		case run[0].Role == llm.ToolResult:
			out = appendResults(out, run)
		default:
			out = append(out, message{Role: llm.User, Content: content(joinText(run), run)})
		}
	}
	return out
}

// blank reports an empty answer, which servers produce but do not take back.
func blank(m *llm.Message) bool { return m.Role == llm.Assistant && m.Text == "" && len(m.Calls) == 0 }

func joinText(run []llm.Message) *string {
	if len(run) == 1 {
		return &run[0].Text
	}
	texts := make([]string, 0, len(run))
	for i := range run {
		if run[i].Text != "" {
			texts = append(texts, run[i].Text)
		}
	}
	return new(strings.Join(texts, "\n\n"))
}

// content is text followed by the images of a run. It stays a string, which every
// server takes, unless there is an image to show.
func content(text *string, run []llm.Message) any {
	var images []part
	unreadable := 0
	for i := range run {
		for _, image := range run[i].Images {
			if url, err := wire.DataURL(image); err == nil {
				images = append(images, part{Type: "image_url", ImageURL: imageURL{url}})
			} else {
				unreadable++
			}
		}
	}
	if unreadable > 0 {
		text = new(*text + strings.Repeat("\n"+wire.MissingImage, unreadable))
	}
	switch {
	case len(images) == 0:
		return text
	case *text == "":
		return images
	default:
		return append([]part{{Type: "text", Text: *text}}, images...)
	}
}

func (c *Client) assistant(run []llm.Message) message {
	out := message{Role: llm.Assistant, Content: joinText(run)}
	for i := range run {
		var kept replay
		if r := run[i].Replay; r != nil && r.Provider == c.options.Provider && r.Model == c.options.Model {
			kept = readReplay(r.Data)
			out.Reasoning = kept.Reasoning
		}
		for _, call := range run[i].Calls {
			// Servers parse past arguments, so one broken call would fail every later request.
			if !isObject(call.Arguments) {
				call.Arguments = "{}"
			}
			out.ToolCalls = append(out.ToolCalls, toolCall{call.ID, "function", function{call.Name, call.Arguments}, kept.Extras[call.ID]})
		}
	}
	return out
}

func readReplay(data []byte) (kept replay) {
	_ = json.Unmarshal(data, &kept) // what cannot be read is not replayed
	return kept
}

func isObject(arguments string) bool {
	return strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments))
}

// appendResults puts images after the last result, as only a user's message can hold them.
func appendResults(out []message, run []llm.Message) []message {
	hasImages := false
	for i := range run {
		result := &run[i]
		if result.Role != llm.ToolResult {
			continue
		}
		text := &result.Text
		if result.IsError && !strings.HasPrefix(result.Text, "Error") { // the protocol has no flag for it
			text = new("Error: " + result.Text)
		}
		out = append(out, message{Role: llm.ToolResult, Content: text, ToolCallID: result.CallID})
		hasImages = hasImages || len(result.Images) > 0
	}
	if hasImages {
		out = append(out, message{Role: llm.User, Content: content(new("[Images from the tool results above]"), run)})
	}
	return out
}
