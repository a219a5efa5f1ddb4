package agentcore

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Confirm says which calls need approval.
type Confirm string

// The modes of confirmation.
const (
	ConfirmNever Confirm = "never"
	ConfirmRisky Confirm = "risky" // those of high risk
	// ConfirmAlways spares only the Instant tools that assess nothing, such as the one that answers,
	// and the reading of a tool's description.
	ConfirmAlways Confirm = "always"
)

// Policy is an agent's rule for approvals. The zero Policy confirms risky calls.
type Policy struct {
	Confirm Confirm `json:"confirm,omitempty"`
	// AllAssessed has every call to a tool that assesses need approval, whatever Confirm
	// says. It is for chats where other people's words are in the context.
	AllAssessed bool `json:"all_assessed,omitempty"`
}

// Risk is how much harm a call could do.
type Risk int

// The levels of risk.
const (
	RiskLow Risk = iota
	RiskMedium
	RiskHigh
)

// Assessment is a tool's view of a call that it has yet to run.
type Assessment struct {
	Risk   Risk
	Reason string // a clause for the user, such as "it pushes to a remote repository"
	// Action is all that the call will do. If it is empty, the arguments are shown.
	Action string
}

// MaxAction is the most characters that are shown for approval, so that one chat message holds them.
const MaxAction = 1500

// Approval is a question about one call. Its texts hold no hidden character and no code fence.
type Approval struct {
	ID     string    `json:"id"`
	CallID string    `json:"call_id"`
	Tool   string    `json:"tool"`
	Action string    `json:"action"` // to be shown in a code block
	Reason string    `json:"reason"`
	Asked  time.Time `json:"asked"`
}

// Asked has the turn wait for a decision on its first open call.
type Asked struct{ Approval }

// Decided answers an Asked. The turn is then paused.
type Decided struct {
	ID       string `json:"id"`
	Approved bool   `json:"approved"`
	By       string `json:"by,omitempty"` // empty if it expired
	Reason   string `json:"reason,omitempty"`
}

func (e Asked) apply(s *State) {
	s.Status, s.Approval, s.approved, s.started = StatusWaiting, &e.Approval, nil, false
}

func (e Decided) apply(s *State) {
	if e.Approved {
		s.approved = s.Approval
	}
	s.Status, s.Approval = StatusPaused, nil
}

// ErrNoApproval means that no approval with the given id is waiting.
var ErrNoApproval = errors.New("no such approval is waiting")

// Decide records the decision on the approval that is waiting; Resume then goes on.
// The caller checks who may decide. A refusal by nobody is an expiry.
func (d *Draft) Decide(id string, approved bool, by, reason string) error {
	if d.Approval == nil || !strings.EqualFold(d.Approval.ID, id) {
		return ErrNoApproval
	}
	reason = strings.ToValidUTF8(reason, "\uFFFD")
	d.Add(Decided{ID: d.Approval.ID, Approved: approved, By: by, Reason: reason})
	if approved {
		return nil
	}
	text := "Not run: the user refused it."
	if by == "" {
		text = "Not run: the request for approval expired."
	}
	if reason != "" {
		text += " Reason: " + reason
	}
	d.fail(text + "\nDo not try it another way unless the user asks.")
	d.dropOpen("Not run: an earlier call in this batch was not approved.")
	return nil
}

// question returns the approval that a call still needs, if any. An error refuses the call.
func (a *Agent) question(s *State, env Env, in invocation) (*Approval, error) {
	assesses, describes := in.Assess != nil, in.Spec.Name == ""
	why := "the config asks for that on every call"
	lasting := false
	if a.Policy.AllAssessed {
		why = "other people's words may be steering me here"
		if in.Lasting != nil {
			reason := in.Lasting(env, in.arguments)
			why, lasting = cmp.Or(reason, why), reason != ""
		}
	}
	always := lasting || (assesses && a.Policy.AllAssessed) || (a.Policy.Confirm == ConfirmAlways && !describes && (assesses || in.Effect != Instant))
	if !always && (!assesses || a.Policy.Confirm == ConfirmNever) {
		return nil, nil
	}
	found, err := in.assess(env)
	if err != nil || (!always && found.Risk < RiskHigh) {
		return nil, err
	}
	action := Visible(a.clean(cmp.Or(found.Action, string(in.arguments))))
	if utf8.RuneCountInString(action) > MaxAction {
		return nil, fmt.Errorf("not run: this needs approval, and is too long to show whole (over %d characters). Do it in smaller steps", MaxAction)
	}
	if s.approved != nil && s.approved.Tool == in.Spec.Name && s.approved.Action == action {
		return nil, nil
	}
	reason := Visible(a.clean(cmp.Or(found.Reason, why)))
	return &Approval{
		ID: strings.ToLower(rand.Text()[:8]), CallID: s.Open[0].ID, Tool: in.Spec.Name, Action: action,
		Reason: strings.ReplaceAll(reason, "\n", " "), Asked: time.Now().UTC().Truncate(time.Millisecond),
	}, nil
}

// Visible spells out, as in <U+202E>, each character that could hide or reorder text,
// or close the code block that it is shown in.
func Visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || (unicode.IsPrint(r) && r != '\u2800' &&
			!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		}
	}
	return strings.ReplaceAll(shown.String(), "```", "``<U+0060>")
}
