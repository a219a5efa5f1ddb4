package agentcore

import (
	"errors"
	"slices"

	"paws/agentcore/condense"
)

// maxMarks is how many turns in a row can be taken back.
const maxMarks = 10

// Mark is where a turn began.
type Mark struct {
	Start int               `json:"start"` // index of its first message
	Notes map[string]string `json:"notes,omitempty"`
}

// Undone takes the last turn out of the context. What its tools did stays done.
type Undone struct{}

// Why a draft refuses a change.
var (
	ErrBusy          = errors.New("a turn is under way")
	ErrNothingToUndo = errors.New("no turn is left that can be taken back")
)

// Undo takes back the last finished turn, unless a summary has taken in some of it.
func (d *Draft) Undo() error {
	switch {
	case d.Status != StatusIdle:
		return ErrBusy
	case len(d.marks) == 0:
		return ErrNothingToUndo
	}
	d.Add(Undone{})
	return nil
}

func (s *State) mark() {
	recent := s.marks[max(0, len(s.marks)-maxMarks+1):]
	s.marks = append(slices.Clip(recent), Mark{Start: len(s.Messages), Notes: s.Notes})
}

func (Undone) apply(s *State) {
	last := s.marks[len(s.marks)-1]
	// Clipped, so that the next message does not overwrite a snapshot's.
	s.Messages, s.Notes, s.marks = slices.Clip(s.Messages[:last.Start]), last.Notes, s.marks[:len(s.marks)-1]
	s.unseen = slices.DeleteFunc(slices.Clone(s.unseen), func(i int) bool { return i >= last.Start })
	s.unseenSeqs = s.unseenSeqs[:len(s.unseen)]
	s.Turn, s.Tokens, s.counted = Turn{}, condense.Tokens(s.Messages...), false
}
