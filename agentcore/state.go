package agentcore

import (
	"slices"

	"paws/llm"
)

// Status says whether a turn is under way.
type Status int

// The statuses of a conversation.
const (
	StatusIdle Status = iota
	StatusRunning
	StatusPaused
)

// State is a fold of a conversation's log. The zero State is an empty conversation.
//
// Apply changes nothing that an earlier copy can see, so a copy is a snapshot. Only
// one copy at a time may go on to apply further events.
type State struct {
	Seq    int64 // of the last event
	Status Status
	// Messages is the model's context. Each tool call in it is followed by its result, or is in Open.
	Messages []llm.Message
	// Open lists the last reply's calls that have no result yet. They run in order.
	Open []llm.ToolCall
	// Turn is the turn that is under way, or else the last one.
	Turn Turn
	// Tokens is the context's size: the provider's last count, plus an estimate of what came since.
	Tokens int64

	counted  bool          // Tokens includes the system text and the tools
	started  bool          // Open[0] may have acted
	replySeq int64         // of the reply that Open is from
	held     []llm.Message // user messages that wait for Open to empty
}

// Turn is the progress of one turn.
type Turn struct {
	Refs  []string // of the messages that it answers
	Steps int      // replies from the model
	Said  []string // what its tools have shown the user
	Ended Ended    // zero while it is under way

	start  int // index of its first message
	nudged bool
}

// Apply folds the next event into the state.
func (s *State) Apply(e Event) {
	s.Seq = e.Seq
	e.Body.apply(s)
}

// NeedsModel reports whether the next step is a model call.
func (s *State) NeedsModel() bool { return s.Status == StatusRunning && len(s.Open) == 0 }

func (s *State) add(m llm.Message) {
	s.Messages = append(s.Messages, m)
	s.Tokens += EstimateTokens(m)
}

const bytesPerToken = 4

// EstimateTokens guesses a message's size, for use until a provider has counted it.
func EstimateTokens(m llm.Message) int64 {
	const framing, perImage = 4, 1000
	size := len(m.Text)
	for _, call := range m.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	return int64(size/bytesPerToken + framing + perImage*len(m.Images))
}

func (m Message) apply(s *State) {
	if s.Status == StatusIdle {
		s.Status, s.Turn = StatusRunning, Turn{start: len(s.Messages)}
	}
	s.Turn.Refs = append(s.Turn.Refs, m.Ref)
	message := llm.Message{Role: llm.User, Text: m.Text, Images: m.Images}
	if len(s.Open) > 0 { // providers accept nothing between a call and its result
		s.held = append(s.held, message)
		return
	}
	s.add(message)
}

func (r Reply) apply(s *State) {
	s.Turn.Steps++
	if r.Text == "" && len(r.Calls) == 0 {
		return // providers refuse an empty message
	}
	s.add(llm.Message{Role: llm.Assistant, Text: r.Text, Calls: r.Calls, Replay: r.Replay})
	s.Open, s.replySeq = r.Calls, s.Seq
	if r.Tokens > 0 {
		s.Tokens, s.counted = r.Tokens, true
	}
}

func (Started) apply(s *State) { s.started = true }

func (r Result) apply(s *State) {
	if len(s.Open) == 0 {
		return
	}
	s.add(llm.Message{Role: llm.ToolResult, CallID: r.CallID, Text: r.Output.Text, Images: r.Output.Images, IsError: r.IsError})
	s.Open, s.started = s.Open[1:], false
	if r.Output.Say != "" {
		s.Turn.Said = append(s.Turn.Said, r.Output.Say)
	}
	if len(s.Open) == 0 {
		for _, message := range s.held {
			s.add(message)
		}
		s.Open, s.held = nil, nil
	}
}

func (n Nudge) apply(s *State) {
	s.Turn.nudged = true
	s.add(llm.Message{Role: llm.User, Text: "[system: " + n.Text + "]"})
}

func (Paused) apply(s *State) { s.Status, s.started = StatusPaused, false }

func (Resumed) apply(s *State) { s.Status = StatusRunning }

func (e Ended) apply(s *State) {
	s.Status, s.Turn.Ended = StatusIdle, e
	switch e.Ending {
	case Stopped: // or the model would take up the request again at the next message
		s.add(llm.Message{Role: llm.Assistant, Text: "(Stopped by the user.)"})
	case Failed:
		s.dropImages()
	}
}

// dropImages keeps a picture that the provider refuses from failing every later turn.
func (s *State) dropImages() {
	if !slices.ContainsFunc(s.Messages[s.Turn.start:], func(m llm.Message) bool { return len(m.Images) > 0 }) {
		return
	}
	s.Messages = slices.Clone(s.Messages)
	for i := s.Turn.start; i < len(s.Messages); i++ {
		if m := &s.Messages[i]; len(m.Images) > 0 {
			m.Images, m.Text = nil, m.Text+"\n[image left out after a failure]"
		}
	}
}
