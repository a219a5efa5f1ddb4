package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

const (
	defaultOutput = 8192
	minBudget     = 1024
)

type (
	requestBody struct {
		Model     string       `json:"model"`
		MaxTokens int          `json:"max_tokens"`
		Stream    bool         `json:"stream"`
		Thinking  thinking     `json:"thinking,omitzero"`
		Output    outputConfig `json:"output_config,omitzero"`
		Tools     []tool       `json:"tools,omitempty"`
		System    []*block     `json:"system,omitempty"`
		Messages  []message    `json:"messages"`
	}
	thinking struct {
		Type   string `json:"type"`
		Budget int    `json:"budget_tokens,omitempty"`
	}
	outputConfig struct {
		Effort string `json:"effort"`
	}
	marker struct {
		Type string `json:"type"`
	}
	tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
		Cache       marker          `json:"cache_control,omitzero"`
	}
	message struct {
		Role    llm.Role `json:"role"`
		Content []any    `json:"content"` // *block, or thinking as json.RawMessage
	}
	block struct {
		Type    string          `json:"type"`
		Text    string          `json:"text,omitempty"`
		Source  source          `json:"source,omitzero"`
		ID      string          `json:"id,omitempty"`
		Name    string          `json:"name,omitempty"`
		Input   json.RawMessage `json:"input,omitempty"`
		CallID  string          `json:"tool_use_id,omitempty"`
		Content []any           `json:"content,omitempty"`
		IsError bool            `json:"is_error,omitempty"`
		Cache   marker          `json:"cache_control,omitzero"`
	}
	source struct {
		Type string `json:"type"`
		MIME string `json:"media_type"`
		Data string `json:"data"`
	}
)

func (c *Client) encode(request llm.Request) *requestBody {
	body := &requestBody{
		Model: c.options.Model, MaxTokens: cmp.Or(request.MaxOutput, c.options.MaxOutput, defaultOutput), Stream: true,
		Messages: c.messages(request.Messages),
	}
	for _, t := range request.Tools {
		body.Tools = append(body.Tools, tool{Name: t.Name, Description: t.Description, Schema: wire.Schema(&t)})
	}
	if strings.TrimSpace(request.System) != "" {
		body.System = []*block{{Type: "text", Text: request.System}}
	}
	body.markCache()
	switch effort := c.options.Effort; {
	case effort == "":
	case effort == "none":
		body.Thinking.Type = "disabled"
	case !c.options.Budgeted:
		body.Thinking.Type, body.Output.Effort = "adaptive", strings.Replace(effort, "minimal", "low", 1)
	default:
		if budget := min(wire.Budget(effort), body.MaxTokens*3/4); budget >= minBudget && body.mayThink() {
			body.Thinking = thinking{"enabled", budget}
		}
	}
	return body
}

// markCache marks the part that chats share, the end of this request, and the end of the one
// before, which the server would not find by itself behind more than 20 blocks.
func (b *requestBody) markCache() {
	ephemeral := marker{"ephemeral"}
	if len(b.System) > 0 {
		b.System[0].Cache = ephemeral
	} else if len(b.Tools) > 0 {
		b.Tools[len(b.Tools)-1].Cache = ephemeral
	}
	marked := 0
	for _, m := range slices.Backward(b.Messages) {
		if last, ok := m.Content[len(m.Content)-1].(*block); ok && m.Role == llm.User {
			if last.Cache, marked = ephemeral, marked+1; marked == 2 {
				return
			}
		}
	}
}

// mayThink is false inside a turn of tool calls that did not begin with thinking, where
// older models refuse to start.
func (b *requestBody) mayThink() bool {
	thought := true
	for _, m := range slices.Backward(b.Messages) {
		first, plain := m.Content[0].(*block)
		if m.Role == llm.Assistant {
			thought = !plain
		} else if first.Type != "tool_result" {
			break
		}
	}
	return thought
}

// messages makes the roles alternate, from the user's on.
func (c *Client) messages(history []llm.Message) []message {
	out := make([]message, 0, len(history))
	ids := wire.IDs{Rule: wire.WordID}
	for i := range history {
		next := message{Role: llm.User}
		switch m := &history[i]; m.Role {
		case llm.Assistant:
			next = message{llm.Assistant, assistant(c.options.Owner().Parts(m), &ids)}
		case llm.ToolResult:
			next.Content = []any{result(m, ids.Result(m.CallID))}
		default:
			next.Content = contents(m)
		}
		switch {
		case len(next.Content) == 0:
		case len(out) > 0 && out[len(out)-1].Role == next.Role:
			out[len(out)-1].Content = append(out[len(out)-1].Content, next.Content...)
		case len(out) == 0 && next.Role == llm.Assistant:
			out = append(out, message{llm.User, contents(&llm.Message{})}, next)
		default:
			out = append(out, next)
		}
	}
	return out
}

// contents is never empty, and holds no blank text.
func contents(m *llm.Message) (out []any) {
	text, pictures := wire.Pictures(m.Text, m.Images)
	if strings.TrimSpace(text) != "" {
		out = append(out, &block{Type: "text", Text: text})
	} else if len(pictures) == 0 {
		out = append(out, &block{Type: "text", Text: wire.Filler})
	}
	for _, picture := range pictures {
		data := picture.Base64()
		if len(data) > maxImage {
			out = append(out, &block{Type: "text", Text: wire.UnfitImage})
			continue
		}
		out = append(out, &block{Type: "image", Source: source{"base64", picture.MIME, data}})
	}
	return out
}

// maxImage is the API's limit, in bytes of base64.
const maxImage = 5 << 20

func result(m *llm.Message, id string) *block {
	if m.IsError && len(m.Images) > 0 { // a result that is flagged may hold only text
		return &block{Type: "tool_result", CallID: id, Content: contents(&llm.Message{Text: wire.ResultText(m), Images: m.Images})}
	}
	return &block{Type: "tool_result", CallID: id, Content: contents(m), IsError: m.IsError}
}

// assistant leaves out thinking that nothing follows, which the API refuses.
func assistant(parts []wire.Part, ids *wire.IDs) (out []any) {
	whole := 0
	for _, part := range parts {
		switch call := part.Call; {
		case call != nil:
			out = append(out, &block{Type: "tool_use", ID: ids.Call(call.ID), Name: call.Name, Input: json.RawMessage(wire.Arguments(call))})
		case part.Text != "":
			out = append(out, &block{Type: "text", Text: part.Text})
		default:
			out = append(out, part.Extra)
			continue
		}
		whole = len(out)
	}
	return out[:whole]
}
