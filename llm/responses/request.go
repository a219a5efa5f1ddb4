package responses

import (
	"cmp"
	"encoding/json"

	"paws/llm"
	"paws/llm/wire"
)

// minOutput is the lowest cap that the API takes.
const minOutput = 16

type (
	requestBody struct {
		Model        string    `json:"model"`
		Instructions string    `json:"instructions,omitempty"`
		Input        []any     `json:"input"`
		Tools        []tool    `json:"tools,omitempty"`
		Stream       bool      `json:"stream"`
		Store        bool      `json:"store"`
		Include      []string  `json:"include,omitempty"`
		Reasoning    reasoning `json:"reasoning,omitzero"`
		MaxOutput    int       `json:"max_output_tokens,omitempty"`
		CacheKey     string    `json:"prompt_cache_key,omitempty"`
	}
	reasoning struct {
		Effort string `json:"effort"`
	}
	tool struct {
		Type        string          `json:"type"`
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
		Strict      *bool           `json:"strict,omitempty"` // left out, it would make optional arguments required
		Tools       []tool          `json:"tools,omitempty"`
	}
	// label is what an output item carries besides its content.
	label struct {
		ID        string `json:"id,omitempty"`
		Phase     string `json:"phase,omitempty"`
		Namespace string `json:"namespace,omitempty"`
	}
	messageItem struct {
		Type string `json:"type"`
		label
		Role    llm.Role  `json:"role"`
		Status  string    `json:"status,omitempty"`
		Content []content `json:"content"`
	}
	content struct {
		Type        string     `json:"type"`
		Text        string     `json:"text,omitempty"`
		Annotations []struct{} `json:"annotations,omitzero"`
		ImageURL    string     `json:"image_url,omitempty"`
		Detail      string     `json:"detail,omitempty"`
	}
	callItem struct {
		Type string `json:"type"`
		label
		CallID    string `json:"call_id"`
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
	resultItem struct {
		Type   string `json:"type"`
		CallID string `json:"call_id"`
		Output any    `json:"output"` // string or []content
	}
)

func (c *Client) encode(request llm.Request) *requestBody {
	body := &requestBody{Model: c.options.Model, Stream: true, CacheKey: request.CacheKey, Input: make([]any, 0, len(request.Messages)+1)}
	if limit := cmp.Or(request.MaxOutput, c.options.MaxOutput); limit > 0 {
		body.MaxOutput = max(limit, minOutput)
	}
	if !c.options.NoReasoning {
		body.Include, body.Reasoning.Effort = []string{"reasoning.encrypted_content"}, c.options.Effort
	}
	for _, t := range request.Tools {
		body.Tools = append(body.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: wire.Schema(&t), Strict: new(false)})
	}
	if request.System != "" {
		body.Input = append(body.Input, messageItem{Type: "message", Role: "developer", Content: contents(request.System, nil)})
	}
	ids := wire.IDs{Rule: wire.WordID}
	for i := range request.Messages {
		switch m := &request.Messages[i]; m.Role {
		case llm.Assistant:
			body.Input = appendAssistant(body.Input, c.options.Owner().Parts(m), &ids)
		case llm.ToolResult:
			result := resultItem{Type: "function_call_output", CallID: ids.Result(m.CallID), Output: wire.ResultText(m)}
			if len(m.Images) > 0 {
				result.Output = contents(wire.ResultText(m), m.Images)
			}
			body.Input = append(body.Input, result)
		default:
			body.Input = append(body.Input, messageItem{Type: "message", Role: llm.User, Content: contents(m.Text, m.Images)})
		}
	}
	return body
}

func contents(text string, images []llm.Image) (out []content) {
	text, pictures := wire.Pictures(text, images)
	if text != "" || len(pictures) == 0 {
		out = append(out, content{Type: "input_text", Text: cmp.Or(text, wire.Filler)})
	}
	for _, picture := range pictures {
		out = append(out, content{Type: "input_image", ImageURL: picture.URL, Detail: "auto"})
	}
	return out
}

// appendAssistant sends reasoning only with an item after it, and an item's id only after
// reasoning, since the server refuses either half of that pair alone.
func appendAssistant(input []any, parts []wire.Part, ids *wire.IDs) []any {
	whole, reasoned := len(input), false
	for _, part := range parts {
		if part.Call == nil && part.Text == "" {
			input, reasoned = append(input, part.Extra), true
			continue
		}
		var l label
		if _ = json.Unmarshal(part.Extra, &l); !reasoned { // another model's message has no label
			l.ID = ""
		}
		if call := part.Call; call != nil {
			input = append(input, callItem{"function_call", l, ids.Call(call.ID), call.Name, wire.Arguments(call)})
		} else {
			text := content{Type: "output_text", Text: part.Text, Annotations: []struct{}{}}
			input = append(input, messageItem{"message", l, llm.Assistant, "completed", []content{text}})
		}
		whole = len(input)
	}
	return input[:whole]
}
