package agentcore

import (
	"slices"
	"strings"
	"time"
)

// Draft is a state together with the events that lead to it and are not yet
// committed. Its events and its posts must be committed as one.
type Draft struct {
	State
	Events []Event
	// Posts is what the events show the user, in order.
	Posts []Post
}

// Post is something to show the user.
type Post struct {
	Text string // Markdown
	File *File
}

// Add appends events to the draft.
func (d *Draft) Add(bodies ...Body) {
	for _, body := range bodies {
		event := Event{Seq: d.Seq + 1, Time: time.Now(), Body: body}
		d.Apply(event)
		d.Events = append(d.Events, event)
	}
}

// Pause sets a running turn aside. It must not be called while a step runs.
func (d *Draft) Pause() {
	if d.Status == StatusRunning {
		d.Add(Paused{})
	}
}

// End closes the turn, if one is under way, and leaves a context that any provider accepts.
func (d *Draft) End(ending Ending, reason string) {
	if d.Status == StatusIdle {
		return
	}
	d.closeStarted()
	d.dropOpen("Not run: the turn ended first.")
	d.Add(Ended{Ending: ending, Reason: reason})
}

// closeStarted gives a result to a call that was begun and never came back.
func (d *Draft) closeStarted() {
	if d.started {
		d.fail("Interrupted: the outcome is unknown. It may or may not have taken effect; " +
			"check before you repeat it, and tell the user.")
	}
}

// dropOpen closes every open call with an error.
func (d *Draft) dropOpen(text string) {
	for len(d.Open) > 0 {
		d.fail(text)
	}
}

// fail closes the first open call with an error.
func (d *Draft) fail(text string) {
	d.Add(Result{CallID: d.Open[0].ID, Output: Output{Text: text}, IsError: true})
}

// answer ends the turn with its last word, unless the user has had those words already.
func (d *Draft) answer(text string, said []string) {
	d.post(unsaid(text, said))
	d.End(Answered, "")
}

func (d *Draft) post(text string) {
	if text = strings.TrimSpace(text); text != "" {
		d.Posts = append(d.Posts, Post{Text: text})
	}
}

// unsaid returns text, or "" if the user has had those words.
func unsaid(text string, said []string) string {
	if slices.ContainsFunc(said, func(s string) bool { return sameWords(s, text) }) {
		return ""
	}
	return text
}

func sameWords(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
