package agentcore

import (
	"maps"
	"slices"

	"paws/agentcore/condense"
	"paws/llm"
)

// Status says whether a turn is under way.
type Status int

// The statuses of a conversation.
const (
	StatusIdle Status = iota
	StatusRunning
	StatusPaused
	StatusWaiting // for a decision on State.Approval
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
	// Approval is set while the turn waits for a decision on Open[0].
	Approval *Approval
	// Notes is what tools keep in the conversation, by their names. It is replaced, never written to.
	Notes map[string]string
	// Setup is the digest in the last Configured event.
	Setup string

	approved *Approval     // of Open[0]
	marks    []Mark        // of the turns that can be taken back
	counted  bool          // Tokens includes the system text and the tools
	started  bool          // Open[0] may have acted
	replySeq int64         // of the reply that Open is from
	held     []llm.Message // user messages that wait for Open to empty

	screens    bool      // hooks see each message before the model does
	unseen     []int     // where the messages are that neither has seen
	unseenSeqs []int64   // their events, and then those of the held ones
	vetted     bool      // hooks have passed Open[0]
	proposed   *Proposed // an answer that hooks have yet to see
}

// Turn is the progress of one turn.
type Turn struct {
	Refs  []string `json:"refs,omitempty"`  // of the messages that it answers
	Steps int      `json:"steps,omitempty"` // replies from the model
	Said  []string `json:"said,omitempty"`  // what its tools have shown the user
	Ended Ended    `json:"ended,omitzero"`  // zero while it is under way

	Requests []int   `json:"requests,omitempty"`  // where its users' messages are in the context
	Nudged   bool    `json:"nudged,omitempty"`    // about an empty reply
	Rounds   []Round `json:"rounds,omitempty"`    // the last few since the user spoke
	Warned   bool    `json:"warned,omitempty"`    // about a loop, since the user spoke
	SentBack int     `json:"sent_back,omitempty"` // answers that hooks have blocked

	CondenseAsked bool  `json:"condense_asked,omitempty"` // and not yet done
	Condensed     bool  `json:"condensed,omitempty"`      // and the model has not been tried since
	Overflows     int   `json:"overflows,omitempty"`      // since the last reply
	Window        int64 `json:"window,omitempty"`         // from the last of those
}

// Apply folds the next event into the state.
func (s *State) Apply(e Event) {
	s.Seq = e.Seq
	e.Body.apply(s)
}

// NeedsModel reports whether the next step is a model call.
func (s *State) NeedsModel() bool {
	return s.Status == StatusRunning && len(s.Open) == 0 && s.proposed == nil && !s.needsScreening()
}

func (s *State) add(m llm.Message) {
	s.Messages = append(s.Messages, m)
	s.Tokens += EstimateTokens(m)
}

// EstimateTokens guesses a message's size, for use until a provider has counted it.
func EstimateTokens(m llm.Message) int64 { return condense.Tokens(m) }

func (m Message) apply(s *State) {
	if s.Status == StatusIdle {
		s.Status, s.Turn = StatusRunning, Turn{}
	}
	s.Turn.Refs, s.unseenSeqs = append(s.Turn.Refs, m.Ref), append(slices.Clip(s.unseenSeqs), s.Seq)
	message := llm.Message{Role: llm.User, Text: m.Text, Images: m.Images}
	if len(s.Open) > 0 { // providers accept nothing between a call and its result
		s.held = append(s.held, message)
		return
	}
	s.addRequest(message)
}

func (s *State) addRequest(m llm.Message) {
	if len(s.Turn.Requests) == 0 {
		s.mark()
	}
	s.Turn.Requests = append(s.Turn.Requests, len(s.Messages))
	s.Turn.Rounds, s.Turn.Warned = nil, false
	s.unseen = append(slices.Clip(s.unseen), len(s.Messages))
	s.add(m)
}

func (r Reply) apply(s *State) {
	s.Turn.Steps++
	s.unseen, s.unseenSeqs = nil, nil
	s.Turn.CondenseAsked, s.Turn.Condensed, s.Turn.Overflows, s.Turn.Window = false, false, 0, 0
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
	s.Open, s.started, s.vetted, s.Approval, s.approved = s.Open[1:], false, false, nil, nil
	if r.Output.Note != "" {
		notes := make(map[string]string, len(s.Notes)+1)
		maps.Copy(notes, s.Notes)
		notes[r.Tool] = r.Output.Note
		s.Notes = notes
	}
	if r.Output.Say != "" {
		s.Turn.Said = append(s.Turn.Said, r.Output.Say)
	}
	if len(s.Open) == 0 {
		s.closeRound()
		for _, message := range s.held {
			s.addRequest(message)
		}
		s.Open, s.held = nil, nil
	}
}

func (n Nudge) apply(s *State) {
	s.Turn.Nudged, s.Turn.Warned = s.Turn.Nudged || !n.Loop, s.Turn.Warned || n.Loop
	s.add(llm.Message{Role: llm.User, Text: "[system: " + n.Text + "]"})
}

func (Paused) apply(s *State) { s.Status, s.started = StatusPaused, false }

func (Resumed) apply(s *State) { s.Status = StatusRunning }

func (e Ended) apply(s *State) {
	s.Status, s.Turn.Ended, s.proposed = StatusIdle, e, nil
	if len(s.Turn.Requests) == 0 { // it only condensed
		return
	}
	switch e.Ending {
	case Stopped: // or the model would take up the request again at the next message
		s.add(llm.Message{Role: llm.Assistant, Text: "(Stopped by the user.)"})
	case Failed:
		s.dropImages()
	}
}

// dropImages keeps a picture that the provider refuses from failing every later turn.
func (s *State) dropImages() {
	start := s.Turn.Requests[0]
	if !slices.ContainsFunc(s.Messages[start:], func(m llm.Message) bool { return len(m.Images) > 0 }) {
		return
	}
	s.Messages = slices.Clone(s.Messages)
	for i := start; i < len(s.Messages); i++ {
		s.Messages[i] = condense.WithoutImages(s.Messages[i], "image left out after a failure")
	}
	condense.DropReplay(s.Messages[start:])
}
