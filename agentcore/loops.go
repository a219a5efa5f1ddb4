package agentcore

import (
	"hash/fnv"
	"io"
	"slices"

	"paws/agentcore/condense"
	"paws/llm"
)

// So many rounds in a row make a loop.
const failingRounds, repeatedRounds, alternatingRounds = 3, 4, 6

// Round is the fingerprint of one reply's calls and of their results.
type Round struct {
	Calls   uint64 `json:"calls"`
	Results uint64 `json:"results"`
	Failed  bool   `json:"failed,omitempty"` // every one of them
}

// closeRound notes the calls that have just had their last result.
func (s *State) closeRound() {
	from, to := condense.LastResults(s.Messages)
	calls, results, failed := fnv.New64a(), fnv.New64a(), true
	for _, call := range s.Messages[from-1].Calls {
		_, _ = io.WriteString(calls, call.Name+call.Arguments) // a hash never fails
	}
	for _, m := range s.Messages[from:to] {
		_, _ = io.WriteString(results, m.Text)
		for _, image := range m.Images {
			_, _ = io.WriteString(results, image.Path)
		}
		failed = failed && m.IsError
	}
	recent := s.Turn.Rounds[max(0, len(s.Turn.Rounds)-alternatingRounds+1):]
	s.Turn.Rounds = append(slices.Clip(recent), Round{Calls: calls.Sum64(), Results: results.Sum64(), Failed: failed})
}

// loop describes the loop that the last rounds form, if they do. Results count, so
// waiting on something whose output changes is none.
func loop(rounds []Round) string {
	recurs := func(n, period int, same func(a, b Round) bool) bool {
		for i := len(rounds) - n; i >= 0 && same(rounds[i], rounds[i+period]); i++ {
			if i+period == len(rounds)-1 {
				return true
			}
		}
		return false
	}
	equal := func(a, b Round) bool { return a == b }
	switch {
	case recurs(failingRounds, 1, func(a, b Round) bool { return a.Calls == b.Calls && a.Failed && b.Failed }):
		return "repeating a call that fails"
	case recurs(repeatedRounds, 1, equal):
		return "repeating a call with the same result"
	case recurs(alternatingRounds, 2, equal):
		return "alternating between two calls with the same results"
	}
	return ""
}

// breakLoop warns the model of a loop once, and ends the turn at the next.
func (d *Draft) breakLoop() {
	what := loop(d.Turn.Rounds)
	switch {
	case what == "" || d.Messages[len(d.Messages)-1].Role != llm.ToolResult:
	case d.Turn.Warned:
		d.End(Failed, "I stopped because I kept "+what+". Tell me what to try instead.")
	default:
		d.Add(Nudge{Text: "you keep " + what + ". Try something else, or tell the user what is in the way", Loop: true})
	}
}
