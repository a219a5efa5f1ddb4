package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

type (
	// event is one event of a stream, or a whole answer.
	event struct {
		reply
		Type    string `json:"type"`
		Message reply  `json:"message"`
		Block   piece  `json:"content_block"`
		Delta   piece  `json:"delta"`
	}
	reply struct {
		ID      string          `json:"id"`
		Model   string          `json:"model"`
		Content []piece         `json:"content"`
		Stop    string          `json:"stop_reason"`
		Usage   json.RawMessage `json:"usage"`
	}
	// piece is the start of a block, or more of it.
	piece struct {
		Type      string          `json:"type"`
		Text      string          `json:"text"`
		Thinking  string          `json:"thinking"`
		Signature string          `json:"signature"`
		Data      string          `json:"data"`
		ID        string          `json:"id"`
		Name      string          `json:"name"`
		Input     json.RawMessage `json:"input"`
		JSON      string          `json:"partial_json"`
		Stop      string          `json:"stop_reason"`
	}
)

// answer gathers the events of one call. It is a wire.Decoder.
type answer struct {
	wire.Answer
	usage usageReport
	stop  string

	open            *piece          // the block that is arriving
	body, signature strings.Builder // its thinking or arguments, and its signature
}

// Event implements wire.Decoder.
func (a *answer) Event(name string, data []byte) (last bool, err error) {
	var e event
	if err := json.Unmarshal(data, &e); name == "error" || e.Type == "error" {
		return false, wire.ClassifyEvent(data)
	} else if err != nil {
		return false, wire.Malformed(err.Error())
	}
	switch cmp.Or(e.Type, name) {
	case "message":
		return true, a.addWhole(&e.reply)
	case "message_start":
		a.ID, a.Model = e.Message.ID, e.Message.Model
		a.usage.overlay(e.Message.Usage)
	case "content_block_start":
		return false, a.begin(e.Block)
	case "content_block_delta":
		return false, a.extend(&e.Delta)
	case "content_block_stop":
		return false, a.end()
	case "message_delta":
		a.stop = cmp.Or(e.Delta.Stop, a.stop)
		a.usage.overlay(e.Usage)
		return false, a.Grow(len(e.Usage))
	case "message_stop":
		return true, nil
	}
	return false, nil
}

// Whole implements wire.Decoder.
func (a *answer) Whole(data []byte) error {
	_, err := a.Event("message", data)
	return err
}

func (a *answer) addWhole(r *reply) error {
	a.ID, a.Model, a.stop = r.ID, r.Model, r.Stop
	a.usage.overlay(r.Usage)
	for _, p := range r.Content {
		if err := cmp.Or(a.begin(p), a.end()); err != nil {
			return err
		}
	}
	return nil
}

func (a *answer) begin(p piece) error {
	if a.open != nil {
		return wire.Malformed("a block began inside another")
	}
	a.open = &p
	a.body.Reset()
	a.signature.Reset()
	return a.extend(&p)
}

func (a *answer) extend(p *piece) error {
	if a.open == nil {
		return wire.Malformed("a delta belongs to no block")
	}
	if a.open.Type == "text" {
		return a.Write(p.Text)
	}
	a.body.WriteString(p.Thinking + p.JSON)
	a.signature.WriteString(p.Signature)
	return a.Grow(len(p.Thinking) + len(p.JSON) + len(p.Signature))
}

func (a *answer) end() error {
	p := a.open
	if a.open = nil; p == nil {
		return nil
	}
	switch p.Type {
	case "text":
		a.EndText(nil)
	case "tool_use":
		input := strings.ToValidUTF8(string(p.Input), "\uFFFD")
		return a.AddCall(llm.ToolCall{ID: p.ID, Name: p.Name, Arguments: cmp.Or(a.body.String(), input)}, nil)
	case "thinking":
		return a.AddOpaque(wire.JSON(map[string]string{"type": p.Type, "thinking": a.body.String(), "signature": a.signature.String()}))
	case "redacted_thinking":
		return a.AddOpaque(wire.JSON(map[string]string{"type": p.Type, "data": p.Data}))
	}
	return nil
}

func (a *answer) result(owner wire.Owner, err error) (llm.Response, error) {
	usage := a.usage.normalise()
	if a.stop == "" {
		usage = wire.Unfinished(usage)
	}
	truncated := a.stop == "max_tokens"
	switch {
	case err != nil, truncated:
	case a.stop == "refusal":
		err = wire.Filtered("stop reason refusal")
	case a.stop == "model_context_window_exceeded":
		err = &llm.Error{Class: llm.Overflow, Reason: "the conversation is too long for the model"}
	case a.stop == "" || a.open != nil:
		err = wire.Cut("the stream closed before the answer's end")
	}
	return a.Response(owner, usage, truncated, err)
}
