package agentcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"paws/agentcore/condense"
	"paws/llm"
)

// DefaultContextWindow is the size in tokens that is assumed of a model's context.
const DefaultContextWindow = 100_000

const (
	// maxOverflows bounds the refusals for size between two replies. Each halves the window.
	maxOverflows = 5
	// A summary has between so many tokens.
	minSummary, maxSummary = 256, 2000
)

// CondenseAsked starts a turn that only condenses.
type CondenseAsked struct {
	Ref string `json:"ref,omitempty"`
}

// Overflowed records that the provider refused a request for its size.
type Overflowed struct {
	// Window is the size that the next attempt aims to fit.
	Window int64 `json:"window"`
}

// Trimmed cuts each text in Messages[From:To] to Limit bytes. The log keeps them whole.
type Trimmed struct {
	From  int `json:"from"`
	To    int `json:"to"`
	Limit int `json:"limit"`
}

// Condensed replaces the context with a summary and its recent end. It is a checkpoint:
// it holds the whole state, so a fold may start from it.
type Condensed struct {
	Messages []llm.Message     `json:"messages"`
	Turn     Turn              `json:"turn"`
	Notes    map[string]string `json:"notes,omitempty"`
	Setup    string            `json:"setup,omitempty"`
	Screens  bool              `json:"screens,omitempty"`
	Marks    []Mark            `json:"marks,omitempty"`
}

func (c CondenseAsked) apply(s *State) {
	s.Status, s.Turn = StatusRunning, Turn{Refs: []string{c.Ref}, CondenseAsked: true}
}

func (o Overflowed) apply(s *State) {
	s.Turn.Window, s.Turn.Overflows, s.Turn.Condensed = o.Window, s.Turn.Overflows+1, false
}

func (t Trimmed) apply(s *State) {
	s.Messages = slices.Clone(s.Messages)
	part := s.Messages[t.From:t.To]
	s.Tokens -= condense.Tokens(part...)
	condense.Trim(part, t.Limit)
	s.Tokens += condense.Tokens(part...)
	condense.DropReplay(s.Messages[t.From:])
}

func (c Condensed) apply(s *State) {
	turn := c.Turn // clipped, so that no append reaches into the event
	turn.Refs, turn.Said, turn.Requests = slices.Clip(turn.Refs), slices.Clip(turn.Said), slices.Clip(turn.Requests)
	*s = State{
		Seq: s.Seq, Status: StatusRunning, Messages: slices.Clip(c.Messages), Turn: turn,
		Tokens: condense.Tokens(c.Messages...), Notes: c.Notes, Setup: c.Setup, screens: c.Screens, marks: c.Marks,
	}
}

// Condense starts a turn that only condenses, and posts a line on what it did.
// Ref is as in Message. Resume and Step then drive it like any other turn.
func (d *Draft) Condense(ref string) error {
	if d.Status != StatusIdle {
		return ErrBusy
	}
	d.Add(CondenseAsked{Ref: ref})
	return nil
}

type summaryKey struct{}

// IsSummary reports whether a model call is for a summary, whose text is not for the user.
func IsSummary(ctx context.Context) bool { return ctx.Value(summaryKey{}) != nil }

// WillCondense reports whether the next step asks the model for a summary.
func (a *Agent) WillCondense(s *State) bool {
	_, ok := a.plan(s)
	return ok
}

func (a *Agent) window() int64 { return cmp.Or(a.ContextWindow, DefaultContextWindow) }

// guessedWindow is the window in the units of our own guesses, which may run below the provider's counts.
func (a *Agent) guessedWindow(s *State) int64 {
	window, guess := a.window(), a.fixedTokens()+condense.Tokens(s.Messages...)
	if counted := a.InputTokens(s); counted > guess {
		window = max(window/2, window*guess/counted)
	}
	return min(window, cmp.Or(s.Turn.Window, window))
}

// mustCondense reports whether the turn cannot go on as the context is.
func (t *Turn) mustCondense() bool { return !t.Condensed && (t.CondenseAsked || t.Overflows > 0) }

func (a *Agent) plan(s *State) (p condense.Plan, ok bool) {
	forced := s.Turn.mustCondense()
	if !s.NeedsModel() || s.Turn.Condensed || (!forced && a.InputTokens(s) <= a.window()*4/5) {
		return p, false
	}
	p = condense.Divide(s.Messages, s.Turn.Requests, a.guessedWindow(s)*4/5-a.fixedTokens())
	older := condense.Tokens(p.Older...)
	if len(p.Older) == 0 || (len(p.Older) == 1 && condense.IsSummary(p.Older[0]) && older < 2*minSummary) {
		return p, false
	}
	// A call that frees little would be made again at every step.
	return p, forced || older >= max(2*minSummary, condense.Tokens(s.Messages...)/10)
}

// fit does what needs no model to bring the context within the window, or ends the turn.
func (a *Agent) fit(d *Draft) {
	window := min(a.window(), cmp.Or(d.Turn.Window, a.window()))
	from, to := condense.LastResults(d.Messages)
	limit := condense.Share(d.Messages[from:to], window/3)
	if limit > 0 {
		d.Add(Trimmed{From: from, To: to, Limit: limit})
	}
	requests := d.Turn.Requests
	switch {
	case len(requests) > 0 && a.fixedTokens()+condense.Tokens(d.Messages[requests[len(requests)-1]]) > a.window()*9/10:
		d.tooLarge()
	case d.Turn.Overflows >= maxOverflows:
		d.checkpoint(condense.Plan{Cut: len(d.Messages)}, "It could not be summarised, and is no longer available.")
		d.End(Failed, "The model kept refusing this conversation as too long, so I have cleared my context; the log is kept. "+
			"Ask again. The owner should check the profile's `context_window`.")
	case !d.Turn.mustCondense() || a.WillCondense(&d.State):
	case len(requests) == 0:
		d.answer("There is nothing to condense yet.", nil)
	case d.Turn.Overflows > 0 && d.Messages[len(d.Messages)-1].Role != llm.ToolResult:
		d.tooLarge()
	}
}

// tooLarge ends the turn, and cuts its unanswered requests so that they do not fail the next one too.
func (d *Draft) tooLarge() {
	from, _ := condense.LastResults(d.Messages)
	for _, i := range d.Turn.Requests {
		if i >= from || i == d.Turn.Requests[len(d.Turn.Requests)-1] {
			d.Add(Trimmed{From: i, To: i + 1, Limit: 2 * condense.MinText})
		}
	}
	d.End(Failed, "That does not fit in the model's context window. Send something shorter or attach it as a file, or start afresh with `/new`.")
}

// overflowed reports whether err is a refusal for size, and records it if so.
func (a *Agent) overflowed(d *Draft, request llm.Request, err error) bool {
	if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Class != llm.Overflow {
		return false
	}
	size := a.fixedTokens() + condense.Tokens(request.Messages...)
	d.Add(Overflowed{Window: max(1, min(size*2/3, cmp.Or(d.Turn.Window/2, a.window())))})
	return true
}

// summarise is the step that condenses.
func (a *Agent) summarise(ctx context.Context, d *Draft, p condense.Plan, model llm.Client) error {
	window, before := a.guessedWindow(&d.State), a.InputTokens(&d.State)
	size := max(minSummary, min(maxSummary, window/10, condense.Tokens(p.Older...)/2))
	request := condense.Request(p.Older, max(window, 4*minSummary), size)
	response, err := model.Complete(context.WithValue(ctx, summaryKey{}, true), request)
	if a.overflowed(d, request, err) {
		return nil
	} else if err != nil {
		return err
	}
	summary := a.clean(strings.TrimSpace(response.Message.Text))
	if summary == "" { // asking again might never end
		summary = "No summary was written. Excerpts:\n" + condense.Transcript(p.Older, size)
	}
	asked := d.Turn.CondenseAsked
	d.checkpoint(p, condense.Clip(summary, int(size)*condense.BytesPerToken))
	if asked {
		d.Posts = append(d.Posts, Post{Text: fmt.Sprintf(
			"Condensed %d messages into a summary: the context went from about %d to about %d tokens. The full log is kept.",
			len(p.Older), before, a.InputTokens(&d.State))})
		if len(d.Turn.Requests) == 0 { // or else a message has joined
			d.End(Answered, "")
		}
	}
	return nil
}

func (d *Draft) checkpoint(p condense.Plan, summary string) {
	parts := []string{summary}
	for _, tool := range slices.Sorted(maps.Keys(d.Notes)) {
		parts = append(parts, "Current state of "+tool+":\n"+d.Notes[tool])
	}
	c := Condensed{
		Messages: append([]llm.Message{condense.Summary(strings.Join(parts, "\n\n"))}, p.Kept...),
		Turn:     d.Turn, Notes: d.Notes, Setup: d.Setup, Screens: d.screens,
	}
	c.Turn.Requests, c.Turn.Condensed, c.Turn.CondenseAsked = nil, true, false
	for _, i := range d.Turn.Requests {
		if at := slices.Index(p.From, i); at >= 0 {
			c.Turn.Requests = append(c.Turn.Requests, 1+at)
		}
	}
	for _, mark := range d.marks { // a turn that is partly in the summary cannot be taken back
		if at := slices.Index(p.From, mark.Start); at >= 0 && len(p.From)-at == len(d.Messages)-mark.Start {
			c.Marks = append(c.Marks, Mark{Start: 1 + at, Notes: mark.Notes})
		}
	}
	d.Add(c)
}
