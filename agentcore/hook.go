package agentcore

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"paws/llm"
)

// Point is a moment at which hooks run.
type Point string

// The points, with what a hook does by blocking there.
const (
	OnMessage  Point = "on_message"  // the model never sees the message
	BeforeTool Point = "before_tool" // the call is not run, and no approval is asked
	AfterTool  Point = "after_tool"  // the model is not shown the output
	OnFinish   Point = "on_finish"   // the turn goes on, at most MaxSentBack times
)

// MaxSentBack is how often hooks can make one turn go on.
const MaxSentBack = 3

// Hook is a check of the host's. After a crash it may run again, unless it follows a tool.
type Hook struct {
	Name  string
	Point Point
	// Matches, if set, picks tools by their names.
	Matches func(tool string) bool
	// Run may be slow. An error lets the turn go on as if the hook had passed, unless FailClosed is set.
	Run        func(ctx context.Context, env Env, about Subject) (Verdict, error)
	FailClosed bool
}

// Subject is what a hook is asked about. Secrets in it are masked.
type Subject struct {
	Tool      string
	Arguments json.RawMessage // as the model wrote them, so not always JSON
	// Text is the message, the tool's output or the answer.
	Text     string
	IsError  bool // the tool failed
	SentBack int  // as in Turn
}

// Verdict is a hook's answer.
type Verdict struct {
	Block bool `json:"block,omitempty"`
	// Reason explains a block. Beside an error it is only kept in the log.
	Reason string `json:"reason,omitempty"`
	// Context is added, for the model, to a message or a tool's output.
	Context string `json:"context,omitempty"`
}

// HookRun is what one hook did.
type HookRun struct {
	Name string `json:"name"`
	Verdict
	Failure string `json:"failure,omitempty"`
}

// Hooked records the hooks that ran at one point. Only the last of them can have blocked.
type Hooked struct {
	Point  Point  `json:"point"`
	CallID string `json:"call_id,omitempty"`
	// Message is the Seq of the message that they saw.
	Message int64     `json:"message,omitempty"`
	Runs    []HookRun `json:"runs,omitempty"`
}

// Proposed holds the turn's answer back until the hooks for finishing have seen it.
type Proposed struct {
	Text string `json:"text,omitempty"`
}

// blockedMessage stands in the context for a message that was blocked.
const blockedMessage = "[system: a message was blocked here, and its sender has been told]"

func (p Proposed) apply(s *State) { s.proposed = &p }

func (h Hooked) apply(s *State) {
	run, blocked := h.blocker()
	switch h.Point {
	case OnMessage:
		i := s.unseen[0]
		if s.unseen, s.unseenSeqs = s.unseen[1:], s.unseenSeqs[1:]; blocked {
			s.replace(i, llm.Message{Role: llm.User, Text: blockedMessage})
		} else if added := h.context(); added != "" {
			m := s.Messages[i]
			m.Text += added
			s.replace(i, m)
		}
	case BeforeTool:
		s.vetted = true
	case AfterTool: // the Result that follows has its effect
	case OnFinish:
		answer := s.proposed.Text
		if s.proposed = nil; blocked && run.Failure == "" && s.Turn.SentBack < MaxSentBack {
			s.Turn.SentBack++
			// A tool that finishes counts its words as said.
			s.Turn.Said = slices.DeleteFunc(slices.Clone(s.Turn.Said), func(said string) bool { return said == answer })
			s.add(llm.Message{Role: llm.User, Text: "[system: your answer was not sent. Deal with this, then answer again in full. " + run.objection() + "]"})
		}
	}
}

func (s *State) replace(i int, m llm.Message) {
	s.Tokens += EstimateTokens(m) - EstimateTokens(s.Messages[i])
	s.Messages = slices.Clone(s.Messages)
	s.Messages[i] = m
}

func (s *State) needsScreening() bool { return s.screens && len(s.unseen) > 0 }

// Blocked reports whether a hook has blocked.
func (h Hooked) Blocked() bool { return len(h.Runs) > 0 && h.Runs[len(h.Runs)-1].Block }

func (h Hooked) blocker() (HookRun, bool) {
	if h.Blocked() {
		return h.Runs[len(h.Runs)-1], true
	}
	return HookRun{}, false
}

// context is what the hooks add to a text.
func (h Hooked) context() string {
	var text strings.Builder
	for _, run := range h.Runs {
		if run.Context != "" {
			fmt.Fprintf(&text, "\n[system: the hook %s adds: %s]", run.Name, run.Context)
		}
	}
	return text.String()
}

// objection says why a hook blocked.
func (r HookRun) objection() string {
	switch {
	case r.Failure != "":
		return fmt.Sprintf("The hook `%s` must pass, and it failed: %s. The owner needs to mend it.", r.Name, r.Failure)
	case r.Reason == "":
		return fmt.Sprintf("The hook `%s` blocked it, and gave no reason.", r.Name)
	}
	return fmt.Sprintf("The hook `%s` blocked it: %s", r.Name, r.Reason)
}

// Explain says what each hook did, for a user. It leaves out all that a hook printed.
func (h Hooked) Explain() (lines []string) {
	what := map[Point]string{OnMessage: "the message", BeforeTool: "a tool call", AfterTool: "a tool's output", OnFinish: "the answer"}[h.Point]
	for _, run := range h.Runs {
		did := "passed " + what
		switch {
		case run.Failure != "" && run.Block:
			did = fmt.Sprintf("failed (%s), which blocked %s", run.Failure, what)
		case run.Failure != "":
			did = fmt.Sprintf("failed on %s (%s), and was skipped", what, run.Failure)
		case run.Block:
			did = "blocked " + what
		case run.Context != "":
			did = "added to " + what
		}
		lines = append(lines, fmt.Sprintf("The hook `%s` %s.", run.Name, did))
	}
	return lines
}
