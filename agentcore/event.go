package agentcore

import (
	"encoding/json"
	"fmt"
	"time"

	"paws/llm"
)

// Event is one entry in a conversation's log. It never changes.
type Event struct {
	Seq  int64 // counts from 1, with no gaps
	Time time.Time
	Body Body
}

// Body is what happened. It is one of the types in this package, and is stored as its kind and its JSON.
type Body interface {
	Kind() string
	apply(*State)
}

// Message is a user's input. It starts a turn, or joins the one that is under way.
type Message struct {
	// Ref is the caller's id for the message.
	Ref    string      `json:"ref,omitempty"`
	Text   string      `json:"text"`
	Images []llm.Image `json:"images,omitempty"`
}

// Reply is the model's output for one step.
type Reply struct {
	Text   string         `json:"text,omitempty"`
	Calls  []llm.ToolCall `json:"calls,omitempty"`
	Replay *llm.Replay    `json:"replay,omitempty"`
	// Tokens is the size of the context with this reply, if the provider reported it.
	Tokens int64 `json:"tokens,omitempty"`
}

// Started is committed before a tool that acts is run. With no Result after it, the tool may have acted.
type Started struct {
	CallID string `json:"call_id"`
}

// Result closes a tool call.
type Result struct {
	CallID  string `json:"call_id"`
	Output  Output `json:"output"`
	IsError bool   `json:"is_error,omitempty"`
	// Tool is set if the output has a note, and says whose that is.
	Tool string `json:"tool,omitempty"`
}

// Nudge is a correction that the agent gives to the model.
type Nudge struct {
	Text string `json:"text"`
	Loop bool   `json:"loop,omitempty"` // it is about a loop, not an empty reply
}

// Paused sets a turn aside between two steps. No tool is running.
type Paused struct{}

// Resumed takes up a paused turn.
type Resumed struct{}

// Ended closes a turn.
type Ended struct {
	Ending Ending `json:"ending"`
	// Reason is for the user, and is set unless the turn was answered or stopped.
	Reason string `json:"reason,omitempty"`
}

// Ending says how a turn ended.
type Ending string

// The ways in which a turn ends.
const (
	Answered Ending = "answered"
	Stopped  Ending = "stopped"
	Failed   Ending = "failed"
)

// Kind implements Body.
func (Message) Kind() string { return "message" }

// Kind implements Body.
func (Reply) Kind() string { return "reply" }

// Kind implements Body.
func (Started) Kind() string { return "started" }

// Kind implements Body.
func (Result) Kind() string { return "result" }

// Kind implements Body.
func (Nudge) Kind() string { return "nudge" }

// Kind implements Body.
func (Paused) Kind() string { return "paused" }

// Kind implements Body.
func (Resumed) Kind() string { return "resumed" }

// Kind implements Body.
func (Ended) Kind() string { return "ended" }

// Kind implements Body.
func (Asked) Kind() string { return "asked" }

// Kind implements Body.
func (Decided) Kind() string { return "decided" }

// Kind implements Body.
func (CondenseAsked) Kind() string { return "condense_asked" }

// Kind implements Body.
func (Overflowed) Kind() string { return "overflowed" }

// Kind implements Body.
func (Trimmed) Kind() string { return "trimmed" }

// Kind implements Body.
func (Condensed) Kind() string { return "condensed" }

// Kind implements Body.
func (Configured) Kind() string { return "configured" }

// Kind implements Body.
func (Undone) Kind() string { return "undone" }

// Kind implements Body.
func (Proposed) Kind() string { return "proposed" }

// Kind implements Body.
func (Hooked) Kind() string { return "hooked" }

// DecodeBody reads a stored body.
func DecodeBody(kind string, data []byte) (Body, error) {
	switch kind {
	case Message{}.Kind():
		return decode[Message](data)
	case Reply{}.Kind():
		return decode[Reply](data)
	case Started{}.Kind():
		return decode[Started](data)
	case Result{}.Kind():
		return decode[Result](data)
	case Nudge{}.Kind():
		return decode[Nudge](data)
	case Paused{}.Kind():
		return decode[Paused](data)
	case Resumed{}.Kind():
		return decode[Resumed](data)
	case Ended{}.Kind():
		return decode[Ended](data)
	case Asked{}.Kind():
		return decode[Asked](data)
	case Decided{}.Kind():
		return decode[Decided](data)
	case CondenseAsked{}.Kind():
		return decode[CondenseAsked](data)
	case Overflowed{}.Kind():
		return decode[Overflowed](data)
	case Trimmed{}.Kind():
		return decode[Trimmed](data)
	case Condensed{}.Kind():
		return decode[Condensed](data)
	case Configured{}.Kind():
		return decode[Configured](data)
	case Undone{}.Kind():
		return decode[Undone](data)
	case Proposed{}.Kind():
		return decode[Proposed](data)
	case Hooked{}.Kind():
		return decode[Hooked](data)
	}
	return nil, fmt.Errorf("unknown kind of event %q", kind)
}

func decode[B Body](data []byte) (Body, error) {
	var body B
	if err := json.Unmarshal(data, &body); err != nil {
		return nil, fmt.Errorf("read a %s event: %w", body.Kind(), err)
	}
	return body, nil
}
