package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

// unsigned is Google's stand-in for the signature of a call that another model made.
const unsigned = "skip_thought_signature_validator"

type (
	requestBody struct {
		System   *content  `json:"systemInstruction,omitempty"`
		Tools    []toolSet `json:"tools,omitempty"`
		Contents []content `json:"contents"`
		Config   config    `json:"generationConfig,omitzero"`
	}
	config struct {
		MaxOutput int      `json:"maxOutputTokens,omitempty"`
		Thinking  thinking `json:"thinkingConfig,omitzero"`
	}
	thinking struct {
		Level  string `json:"thinkingLevel,omitempty"`
		Budget *int   `json:"thinkingBudget,omitempty"`
	}
	toolSet struct {
		Functions []function `json:"functionDeclarations"`
	}
	function struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		// The field "parameters" would take only a subset of JSON Schema.
		Schema json.RawMessage `json:"parametersJsonSchema"`
	}
	content struct {
		Role  string `json:"role,omitempty"`
		Parts []part `json:"parts"`
	}
	part struct {
		Text      *string `json:"text,omitempty"`
		Thought   bool    `json:"thought,omitempty"`
		Signature string  `json:"thoughtSignature,omitempty"`
		Image     *blob   `json:"inlineData,omitempty"`
		Call      *call   `json:"functionCall,omitempty"`
		Result    *result `json:"functionResponse,omitempty"`
	}
	blob struct {
		MIME string `json:"mimeType"`
		Data string `json:"data"`
	}
	call struct {
		ID   string          `json:"id,omitempty"`
		Name string          `json:"name"`
		Args json.RawMessage `json:"args,omitempty"`
	}
	result struct {
		ID       string            `json:"id,omitempty"`
		Name     string            `json:"name"`
		Response map[string]string `json:"response"`
	}
)

// extra is what a part came with. A call's id goes back only if the model gave it one.
type extra struct {
	Signature string `json:"signature,omitempty"`
	ID        string `json:"id,omitempty"`
	Thought   string `json:"thought,omitempty"`
}

func (c *Client) encode(request llm.Request) *requestBody {
	body := &requestBody{Contents: c.contents(request.Messages), Config: config{cmp.Or(request.MaxOutput, c.options.MaxOutput), c.thinking()}}
	if request.System != "" {
		body.System = &content{Parts: []part{{Text: &request.System}}}
	}
	var functions []function
	for _, t := range request.Tools {
		functions = append(functions, function{t.Name, t.Description, wire.Schema(&t)})
	}
	if functions != nil {
		body.Tools = []toolSet{{functions}}
	}
	return body
}

func (c *Client) thinking() thinking {
	switch effort := c.options.Effort; {
	case effort == "":
		return thinking{}
	case c.options.Budgeted:
		return thinking{Budget: new(wire.Budget(effort))}
	case effort == "none":
		return thinking{Level: "MINIMAL"}
	case effort == "xhigh", effort == "max":
		return thinking{Level: "HIGH"}
	default:
		return thinking{Level: strings.ToUpper(effort)}
	}
}

// contents keeps the results of one step together and alone, as the API counts them against
// its calls. Their images follow in a turn of their own.
func (c *Client) contents(history []llm.Message) []content {
	out := make([]content, 0, len(history))
	add := func(role string, parts []part) {
		if len(parts) == 0 {
			return
		}
		if len(out) == 0 && role == "model" {
			out = append(out, content{"user", userParts("", nil)})
		}
		if n := len(out) - 1; n >= 0 && out[n].Role == role && (out[n].Parts[0].Result == nil) == (parts[0].Result == nil) {
			out[n].Parts = append(out[n].Parts, parts...)
		} else {
			out = append(out, content{role, parts})
		}
	}
	calls := map[string]*call{}
	var images []llm.Image
	for i := range history {
		switch m := &history[i]; m.Role {
		case llm.Assistant:
			add("model", modelParts(c.options.Owner().Parts(m), calls))
		case llm.ToolResult:
			asked, key := cmp.Or(calls[m.CallID], &call{Name: "unknown"}), "output"
			if m.IsError {
				key = "error"
			}
			add("user", []part{{Result: &result{asked.ID, asked.Name, map[string]string{key: m.Text}}}})
			if images = append(images, m.Images...); len(images) > 0 && (i+1 == len(history) || history[i+1].Role != llm.ToolResult) {
				add("user", userParts(wire.ResultImages, images))
				images = nil
			}
		default:
			add("user", userParts(m.Text, m.Images))
		}
	}
	return out
}

func userParts(text string, images []llm.Image) (out []part) {
	text, pictures := wire.Pictures(text, images)
	if text != "" || len(pictures) == 0 {
		out = append(out, part{Text: new(cmp.Or(text, wire.Filler))})
	}
	for _, picture := range pictures {
		if picture.MIME == "image/gif" {
			out = append(out, part{Text: new(wire.UnfitImage)})
		} else {
			out = append(out, part{Image: &blob{picture.MIME, picture.Base64()}})
		}
	}
	return out
}

// modelParts files each call under our id for it. Only the first call of a step has to be signed.
func modelParts(parts []wire.Part, calls map[string]*call) (out []part) {
	called, said := false, false
	for _, p := range parts {
		var kept extra
		_ = json.Unmarshal(p.Extra, &kept) // most parts have none
		next := part{Signature: kept.Signature}
		if p.Call == nil {
			next.Text, next.Thought = new(p.Text+kept.Thought), kept.Thought != ""
			said = said || p.Text != ""
		} else {
			next.Call = &call{kept.ID, p.Call.Name, json.RawMessage(wire.Arguments(p.Call))}
			if calls[p.Call.ID] = next.Call; !called {
				next.Signature, called = cmp.Or(next.Signature, unsigned), true
			}
		}
		out = append(out, next)
	}
	if !called && !said {
		return nil
	}
	return out
}
