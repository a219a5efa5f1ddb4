package wire

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"paws/llm"
)

// Bounds on one answer.
const (
	MaxAnswer = 8 << 20 // bytes of text, reasoning and calls together
	MaxCalls  = 256
	maxParts  = 4096
	maxName   = 256      // bytes of a response's id or model, which the ledger keeps
	maxUsage  = 16 << 10 // keeps an absurd usage object out of the ledger
)

// Owner is the model that made an answer, and alone may be given its replay.
type Owner struct{ Provider, Model string }

// Owns reports whether a message has a replay that this model made.
func (o Owner) Owns(m *llm.Message) bool {
	return m.Replay != nil && m.Replay.Provider == o.Provider && m.Replay.Model == o.Model
}

// Part is one piece of an assistant's message: text, a call, or Extra alone.
type Part struct {
	Text string
	Call *llm.ToolCall
	// Extra is what the provider attached and wants back.
	Extra json.RawMessage
}

// slot is a Part in a replay. It holds no copy of text or arguments, so that what
// is masked in a message is neither stored nor sent.
type slot struct {
	Text  int             `json:"text,omitempty"` // its length
	Call  bool            `json:"call,omitempty"`
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Parts returns a message in the order in which this model wrote it. Anyone else's, or one
// whose calls have changed, is its text and then its calls. No part is blank text.
func (o Owner) Parts(m *llm.Message) []Part {
	slots, length := o.slots(m)
	parts := make([]Part, 0, len(slots))
	text, calls := m.Text, m.Calls
	for _, s := range slots {
		part := Part{Extra: s.Extra}
		switch {
		case s.Call:
			part.Call, calls = &calls[0], calls[1:]
		case s.Text > 0:
			n := len(text) // edited text stays in one piece
			if length == len(m.Text) && s.Text < n && utf8.RuneStart(text[s.Text]) {
				n = s.Text
			}
			if part.Text, text = text[:n], text[n:]; strings.TrimSpace(part.Text) == "" {
				continue
			}
		}
		parts = append(parts, part)
	}
	return parts
}

func (o Owner) slots(m *llm.Message) (slots []slot, length int) {
	if o.Owns(m) && json.Unmarshal(m.Replay.Data, &slots) == nil {
		calls := 0
		for _, s := range slots {
			if length += s.Text; s.Call {
				calls++
			}
		}
		if calls == len(m.Calls) && (length > 0 || m.Text == "") {
			return slots, length
		}
	}
	slots = slices.Repeat([]slot{{Call: true}}, 1+len(m.Calls))
	slots[0] = slot{Text: max(1, len(m.Text))}
	return slots, len(m.Text)
}

// Answer gathers the parts of a streamed answer, within bounds.
type Answer struct {
	ID, Model string
	OnText    func(string)

	text  strings.Builder
	ended int // how much of the text is in slots
	slots []slot
	calls []llm.ToolCall
	size  int
}

// Grow counts bytes that the decoder holds against the answer's bound.
func (a *Answer) Grow(n int) error {
	if a.size += n; a.size > MaxAnswer || len(a.slots) > maxParts || len(a.calls) > MaxCalls {
		return TooLong()
	}
	return nil
}

// Write adds to the current piece of text.
func (a *Answer) Write(delta string) error {
	if err := a.Grow(len(delta)); err != nil || delta == "" {
		return err
	}
	if a.text.WriteString(delta); a.OnText != nil {
		a.OnText(delta)
	}
	return nil
}

// Written is the length of the text so far.
func (a *Answer) Written() int { return a.text.Len() }

// EndText closes the current piece of text, if there is one.
func (a *Answer) EndText(extra json.RawMessage) {
	if n := a.text.Len() - a.ended; n > 0 {
		a.slots, a.ended = append(a.slots, slot{Text: n, Extra: extra}), a.text.Len()
	}
}

// AddOpaque adds a part that only the model understands.
func (a *Answer) AddOpaque(extra json.RawMessage) error {
	a.EndText(nil)
	a.slots = append(a.slots, slot{Extra: extra})
	return a.Grow(len(extra))
}

// AddCall adds a whole call.
func (a *Answer) AddCall(call llm.ToolCall, extra json.RawMessage) (err error) {
	if a.calls, err = AppendCall(a.calls, call); err != nil {
		return err
	}
	a.EndText(nil)
	a.slots = append(a.slots, slot{Call: true, Extra: extra})
	return a.Grow(len(call.ID) + len(call.Name) + len(call.Arguments) + len(extra))
}

// AppendCall adds a call to an answer's, with an id of its own and some arguments.
func AppendCall(calls []llm.ToolCall, call llm.ToolCall) ([]llm.ToolCall, error) {
	if call.Name == "" {
		return nil, Malformed("a tool call has no name")
	}
	if call.ID == "" || slices.ContainsFunc(calls, func(other llm.ToolCall) bool { return other.ID == call.ID }) {
		call.ID = rand.Text()[:shortID]
	}
	call.Arguments = cmp.Or(strings.TrimSpace(call.Arguments), "{}")
	return append(calls, call), nil
}

// Response returns the answer, or only what accounts for it if it failed.
func (a *Answer) Response(owner Owner, usage llm.Usage, truncated bool, err error) (llm.Response, error) {
	response := Receipt(a.ID, a.Model, usage)
	if err != nil {
		return response, err
	}
	response.Message, response.Truncated = llm.Message{Role: llm.Assistant, Text: a.text.String()}, truncated
	if truncated {
		return response, nil
	}
	a.EndText(nil)
	response.Message.Calls = a.calls
	if slices.ContainsFunc(a.slots, func(s slot) bool { return s.Extra != nil }) {
		response.Message.Replay = &llm.Replay{Provider: owner.Provider, Model: owner.Model, Data: JSON(a.slots)}
	}
	return response, nil
}

// Receipt returns a response with no message, whose fields are fit for the ledger.
func Receipt(id, model string, usage llm.Usage) llm.Response {
	if len(usage.Raw) > maxUsage {
		usage.Raw = nil
	}
	return llm.Response{ID: id[:min(len(id), maxName)], Model: model[:min(len(model), maxName)], Usage: usage}
}

// Filtered is the failure of an answer that the provider chose to withhold.
func Filtered(detail string) *llm.Error {
	return &llm.Error{Class: llm.Fatal, Reason: "the provider's content filter stopped the answer", Remedy: "Try other words.", Detail: detail}
}

// BadCall is the failure of an answer in which the model garbled a tool call.
func BadCall(detail string) *llm.Error {
	return &llm.Error{Class: llm.Retry, Reason: "the model wrote a tool call that cannot be read", Detail: detail}
}
