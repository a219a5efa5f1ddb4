package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"paws/llm"
	"paws/llm/wire"
)

type (
	// chunk is one event of a stream, or a whole answer.
	chunk struct {
		ID      looseText       `json:"id"`
		Model   looseText       `json:"model"`
		Object  looseText       `json:"object"`
		Choices []choice        `json:"choices"`
		Usage   json.RawMessage `json:"usage"`
		Error   json.RawMessage `json:"error"`
		Groq    json.RawMessage `json:"x_groq"`
		Timings json.RawMessage `json:"timings"`
	}
	choice struct {
		Delta        delta           `json:"delta"`
		Message      *delta          `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	}
	delta struct {
		Content   looseText       `json:"content"`
		Refusal   looseText       `json:"refusal"`
		Reasoning *looseText      `json:"reasoning_content"`
		Details   json.RawMessage `json:"reasoning_details"`
		ToolCalls []callDelta     `json:"tool_calls"`
	}
)

// looseText is a string, or the text among a list of parts. Any other value is empty.
type looseText string

// UnmarshalJSON implements json.Unmarshaler.
func (t *looseText) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '"' && bytes.IndexByte(data, '\\') < 0:
		*t = looseText(strings.ToValidUTF8(string(data[1:len(data)-1]), "\uFFFD"))
	case data[0] == '"':
		return json.Unmarshal(data, (*string)(t))
	case data[0] == '[':
		var parts []part
		_ = json.Unmarshal(data, &parts) // parts of other shapes hold no text
		var text strings.Builder
		for _, p := range parts {
			if p.Type == "text" {
				text.WriteString(p.Text)
			}
		}
		*t = looseText(text.String())
	}
	return nil
}

// answer gathers the chunks of one call. It is a wire.Decoder.
type answer struct {
	id, model string
	text      visibleText
	reasoning *strings.Builder
	details   details
	calls     calls
	size      int
	usage     usageReport

	begun  bool   // a choice has arrived
	finish string // the finish reason
	done   bool   // the server has marked the end

	chunk  chunk // reused, to spare allocations
	choice [1]choice
}

// Event implements wire.Decoder.
func (a *answer) Event(name string, data []byte) (last bool, err error) {
	switch {
	case name == "error":
		return false, wire.ClassifyEvent(data)
	case name == "ping":
		return false, nil
	case string(bytes.TrimSpace(data)) == "[DONE]":
		a.done = true
		return true, nil
	default:
		return false, a.add(data, false)
	}
}

// Whole implements wire.Decoder.
func (a *answer) Whole(data []byte) error {
	a.done = true
	return a.add(data, true)
}

func (a *answer) add(data []byte, whole bool) error {
	a.choice = [1]choice{}
	a.chunk = chunk{Choices: a.choice[:0]}
	c := &a.chunk
	if err := json.Unmarshal(data, c); err != nil {
		return wire.Malformed(err.Error())
	}
	a.id, a.model = cmp.Or(a.id, string(c.ID)), cmp.Or(a.model, string(c.Model))
	a.usage.update(c)
	if wire.Present(c.Error) || c.Object == "error" {
		a.finish = "error"
		return wire.ClassifyEvent(data)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	first := &c.Choices[0] // no more are asked for
	a.finish = cmp.Or(first.FinishReason, a.finish)
	if wire.Present(first.Error) {
		a.finish = "error"
		return wire.ClassifyEvent(first.Error)
	}
	if !whole {
		return a.addDelta(&first.Delta, false)
	}
	if first.Message == nil {
		return wire.Malformed("the choice has no message")
	}
	return a.addDelta(first.Message, true)
}

func (a *answer) addDelta(d *delta, whole bool) error {
	a.begun = true
	a.size += len(d.Content) + len(d.Refusal) + a.details.add(d.Details)
	if d.Reasoning != nil {
		if a.reasoning == nil {
			a.reasoning = new(strings.Builder)
		}
		a.size += len(*d.Reasoning)
		a.reasoning.WriteString(string(*d.Reasoning))
	}
	for i := range d.ToolCalls {
		if whole {
			d.ToolCalls[i].Index = new(i)
		}
		if a.size += a.calls.add(&d.ToolCalls[i]); len(a.calls) > wire.MaxCalls {
			return wire.TooLong()
		}
	}
	if a.size > wire.MaxAnswer {
		return wire.TooLong()
	}
	a.text.write(string(d.Content + d.Refusal))
	return nil
}

// result judges the answer, given how reading it ended.
func (a *answer) result(owner wire.Owner, err error) (llm.Response, error) {
	response := wire.Receipt(a.id, a.model, a.usage.normalise())
	if !a.done && a.finish == "" {
		response.Usage = wire.Unfinished(response.Usage)
	}
	if err == nil {
		err = a.checkEnd()
	}
	if err != nil {
		return response, err
	}
	message := llm.Message{Role: llm.Assistant}
	if response.Truncated = a.finish == "length" || a.finish == "model_length"; !response.Truncated && len(a.calls) > 0 {
		kept := replay{Details: a.details.finish()}
		if message.Calls, kept.Extras, err = a.calls.finish(); err != nil {
			return response, err
		}
		if a.reasoning != nil {
			kept.Reasoning = new(a.reasoning.String())
		}
		message.Replay = kept.wrap(owner)
	}
	message.Text = a.text.finish()
	response.Message = message
	return response, nil
}

// checkEnd takes either a finish reason or [DONE] as the end, since some servers send only one.
func (a *answer) checkEnd() error {
	switch {
	case a.finish == "error", a.finish == "abort", a.finish == "insufficient_system_resource":
		return wire.Cut("finish reason " + a.finish)
	case a.finish == "content_filter":
		return wire.Filtered("")
	case a.finish != "":
		return nil
	case !a.done:
		return wire.Cut("the stream closed without a finish reason")
	case !a.begun:
		return wire.Malformed("the answer has no choices")
	case !a.calls.complete():
		return wire.Cut("the stream ended inside a tool call")
	default:
		return nil
	}
}

func (r replay) wrap(owner wire.Owner) *llm.Replay {
	if r.Reasoning == nil && r.Extras == nil && r.Details == nil {
		return nil
	}
	return &llm.Replay{Provider: owner.Provider, Model: owner.Model, Data: wire.JSON(r)}
}
