package chat

import (
	"cmp"
	"encoding/json"
	"slices"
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
		Effort              string         `json:"reasoning_effort,omitempty"`
		Reasoning           reasoning      `json:"reasoning,omitzero"`
	}
	reasoning struct {
		Effort string `json:"effort"`
	}
	marker struct {
		Type string `json:"type"`
	}
	streamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	}
	tool struct {
		Type     string    `json:"type"`
		Function *llm.Tool `json:"function"`
	}
	message struct {
		Role       llm.Role          `json:"role"`
		Content    any               `json:"content"` // *string or []part
		Reasoning  *string           `json:"reasoning_content,omitempty"`
		Details    []json.RawMessage `json:"reasoning_details,omitempty"`
		ToolCalls  []toolCall        `json:"tool_calls,omitempty"`
		ToolCallID string            `json:"tool_call_id,omitempty"`
	}
	part struct {
		Type     string   `json:"type"`
		Text     string   `json:"text,omitempty"`
		ImageURL imageURL `json:"image_url,omitzero"`
		Cache    marker   `json:"cache_control,omitzero"`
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
	Details   []json.RawMessage          `json:"reasoning_details,omitempty"`
	Extras    map[string]json.RawMessage `json:"extra_content,omitempty"` // by call id
}

func (c *Client) encode(request llm.Request) *requestBody {
	body := &requestBody{Model: c.options.Model, Messages: c.messages(request), Stream: true, Tools: make([]tool, len(request.Tools))}
	for i := range request.Tools {
		body.Tools[i] = tool{Type: "function", Function: &request.Tools[i]}
	}
	dialect := &c.dialect
	if limit := cmp.Or(request.MaxOutput, c.options.MaxOutput); dialect.CompletionTokens {
		body.MaxCompletionTokens = limit
	} else {
		body.MaxTokens = limit
	}
	if dialect.CacheKey {
		body.PromptCacheKey = request.CacheKey
	}
	if !dialect.UsageUnasked {
		body.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	if dialect.NestedEffort {
		body.Reasoning.Effort = c.options.Effort
	} else {
		body.Effort = c.options.Effort
	}
	if dialect.CacheMarks {
		markCache(body.Messages)
	}
	return body
}

// markCache marks the system text, the end of this request and the end of the one before.
func markCache(messages []message) {
	marks := 0
	for i := range slices.Backward(messages) {
		m := &messages[i]
		endsRequest := m.Role != llm.Assistant && (i+1 == len(messages) || messages[i+1].Role == llm.Assistant)
		if m.Role != "system" && (!endsRequest || marks == 2) {
			continue
		}
		marks++
		if text, ok := m.Content.(*string); ok && *text != "" {
			m.Content = []part{{Type: "text", Text: *text}}
		}
		if parts, ok := m.Content.([]part); ok && parts[0].Type == "text" {
			parts[0].Cache.Type = "ephemeral"
		}
	}
}

// messages joins neighbours of the same role, since many models' templates demand that roles alternate.
func (c *Client) messages(request llm.Request) []message {
	out := make([]message, 0, len(request.Messages)+1)
	if request.System != "" {
		out = append(out, message{Role: "system", Content: new(request.System)})
	}
	ids := wire.IDs{Rule: c.dialect.IDs}
	for rest := request.Messages; len(rest) > 0; {
		n := 1
		for n < len(rest) && (rest[n].Role == rest[0].Role && len(rest[n-1].Calls) == 0 || blank(&rest[n])) {
			n++
		}
		run := rest[:n]
		switch rest = rest[n:]; {
		case n == 1 && blank(&run[0]):
		case run[0].Role == llm.Assistant:
			out = append(out, c.assistant(run, &ids))
		case run[0].Role == llm.ToolResult:
			out = c.appendResults(out, run, &ids)
		default:
			out = c.appendUser(out, content(joinText(run), run))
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
	for i := range run {
		if len(run[i].Images) == 0 {
			continue
		}
		noted, pictures := wire.Pictures(*text, run[i].Images)
		text = &noted
		for _, picture := range pictures {
			images = append(images, part{Type: "image_url", ImageURL: imageURL{picture.URL}})
		}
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

func (c *Client) appendUser(out []message, content any) []message {
	if c.dialect.AnswerResults && len(out) > 0 && out[len(out)-1].Role == llm.ToolResult {
		out = append(out, message{Role: llm.Assistant, Content: new("I have the results.")})
	}
	return append(out, message{Role: llm.User, Content: content})
}

func (c *Client) assistant(run []llm.Message, ids *wire.IDs) message {
	out := message{Role: llm.Assistant, Content: joinText(run)}
	for i := range run {
		var kept replay
		own := c.options.Owner().Owns(&run[i])
		if own {
			kept = readReplay(run[i].Replay.Data)
			out.Reasoning, out.Details = kept.Reasoning, kept.Details
		}
		for _, call := range run[i].Calls {
			id := call.ID // reasoning may refer to a call by its id
			if own && ids.Rule == wire.AnyID {
				ids.Keep(id)
			} else {
				id = ids.Call(id)
			}
			out.ToolCalls = append(out.ToolCalls, toolCall{id, "function", function{call.Name, wire.Arguments(&call)}, kept.Extras[call.ID]})
		}
	}
	if c.dialect.NoReasoning {
		out.Reasoning = nil
	} else if c.dialect.AlwaysReasoning && out.Reasoning == nil {
		out.Reasoning = new("")
	}
	return out
}

func readReplay(data []byte) (kept replay) {
	_ = json.Unmarshal(data, &kept) // what cannot be read is not replayed
	return kept
}

// appendResults puts images after the last result, as only a user's message can hold them.
func (c *Client) appendResults(out []message, run []llm.Message, ids *wire.IDs) []message {
	hasImages := false
	for i := range run {
		result := &run[i]
		if result.Role != llm.ToolResult {
			continue
		}
		text := &result.Text
		if result.IsError {
			text = new(wire.ResultText(result))
		}
		out = append(out, message{Role: llm.ToolResult, Content: text, ToolCallID: ids.Result(result.CallID)})
		hasImages = hasImages || len(result.Images) > 0
	}
	if hasImages {
		out = c.appendUser(out, content(new(wire.ResultImages), run))
	}
	return out
}
