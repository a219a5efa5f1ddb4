package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/internal/database"
	"paws/lanes"
	"paws/llm"
)

// modelPolicy spreads the attempts at one profile over about ten seconds.
var modelPolicy = lanes.Policy{Attempts: 5, Backoff: 500 * time.Millisecond, MaxBackoff: 8 * time.Second}

const (
	// attemptsBeforeFallback is the attempts at a profile that has another behind it.
	attemptsBeforeFallback = 2
	// maxRetryAfter is the longest pause that a provider may ask for. Beyond it, the call fails.
	maxRetryAfter = time.Minute
)

// meter makes a turn's model calls. It routes and retries them, and sees to it that every
// attempt has a committed ledger row before it is made. The last one is settled with its step.
type meter struct {
	*turn
	booked *booking
	last   llm.Profile // of the latest attempt
	// standIn tells the user that a fallback has answered.
	standIn string
}

// booking is a reserved attempt.
type booking struct {
	need
	route       []llm.Profile // the first is the one reserved
	wanted      string        // the profile that would be first if none had failed
	reservation accounting.Reservation
	outcome     *accounting.Outcome // once it has been made
}

// refusal is a call that may not be made. It reads as a notice for the user.
type refusal string

func (r refusal) Error() string { return string(r) }

// plan routes a call. It is refused if no profile may take it.
func (m *meter) plan(n need) (*booking, refusal) {
	route, denied := m.Models.route(m.Models.chosen(m.env.Chat, m.settings), n, m.origin())
	if denied != nil {
		return nil, refusal("I cannot answer: " + denied.Error())
	}
	b := &booking{need: n, route: route, wanted: route[0].Name}
	m.cooling.demote(b.route)
	return b, ""
}

// reserve writes the pending row for the first profile on a booking's route.
func (m *meter) reserve(tx *database.Tx, b booking) (refused refusal, err error) {
	b.outcome = nil
	if b.reservation, refused, err = m.openRecord(tx, b.route[0], b.need); refused == "" && err == nil {
		tx.OnCommit(func() { m.booked = &b })
	}
	return refused, err
}

// settle fills in the row of the last attempt, or removes it if that was never made.
func (m *meter) settle(tx *database.Tx) error {
	b := m.booked
	if b == nil {
		return nil
	}
	tx.OnCommit(func() { m.booked = nil })
	if b.outcome == nil {
		return m.Ledger.Release(tx, b.reservation)
	}
	return m.closeRecord(tx, b.reservation, *b.outcome)
}

// fenced commits the last attempt's row together with f, if the turn's claim still holds.
func (m *meter) fenced(ctx context.Context, f func(*database.Tx) (refusal, error)) error {
	var refused refusal
	err := m.DB.Insist(ctx, func(tx *database.Tx) (err error) {
		if err := m.claim.Renew(tx); err != nil {
			return err
		}
		if err := m.settle(tx); err != nil || f == nil {
			return err
		}
		refused, err = f(tx)
		return err
	})
	if err == nil && refused != "" {
		return refused
	}
	return err
}

// call makes one model call, through as many attempts and profiles as that takes. It
// uses the reservation that the step before has made, if that is for the same purpose.
func (m *meter) call(ctx context.Context, n need, attempt func(llm.Profile) (llm.Response, error)) (response llm.Response, err error) {
	if m.booked == nil || m.booked.outcome != nil || m.booked.purpose != n.purpose {
		if err := m.fenced(ctx, func(tx *database.Tx) (refusal, error) {
			b, refused := m.plan(n)
			if b == nil {
				return refused, nil
			}
			return m.reserve(tx, *b)
		}); err != nil {
			return response, err
		}
	}
	for tries := 1; ; tries++ {
		b, began := m.booked, time.Now()
		m.last = b.route[0]
		response, err = attempt(m.last)
		b.outcome = &accounting.Outcome{Response: response, Err: err, Took: time.Since(began)}
		failure, failed := errors.AsType[*llm.Error](err)
		if !failed {
			if err == nil && m.last.Name != b.wanted && n.purpose == m.purpose() {
				m.standIn = fmt.Sprintf("(Answered by %s, because `%s` is failing.)", describe(m.last), b.wanted)
			}
			return response, err
		}
		m.Log.Warn("model call failed", "profile", m.last.Name, "attempt", tries, "reason", failure.Reason, "detail", failure.Detail)
		next, pause := *b, max(failure.RetryAfter, modelPolicy.Pause(tries))
		var cool *llm.Error
		switch again := failure.Class == llm.Retry && failure.RetryAfter <= maxRetryAfter; {
		case again && len(b.route) == 1 && tries < modelPolicy.Attempts:
		case again && len(b.route) > 1 && tries < attemptsBeforeFallback && pause < 2*time.Second:
		case len(b.route) == 1 || failure.Class == llm.Overflow:
			return response, err
		default:
			if failure.Class != llm.Fatal { // that may be this request's fault alone
				cool = failure
			}
			next.route, pause, tries = b.route[1:], 0, 0
		}
		if err := m.rebook(ctx, next, pause, cool); err != nil {
			return response, err
		}
	}
}

// rebook reserves another attempt. During a pause nothing is reserved, so a crash then loses no call.
// With cool, the last attempt's profile is avoided for a while.
func (m *meter) rebook(ctx context.Context, b booking, pause time.Duration, cool *llm.Error) error {
	if pause > 0 {
		if err := m.fenced(ctx, nil); err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return m.fenced(ctx, func(tx *database.Tx) (refusal, error) {
		if cool != nil {
			startCooldown(tx, m.last.Name, cool)
		}
		return m.reserve(tx, b)
	})
}

// Complete implements llm.Client for the turn's agent.
func (m *meter) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	return m.complete(ctx, request, m.needOf(&m.state, agentcore.IsSummary(ctx)))
}

func (m *meter) complete(ctx context.Context, request llm.Request, n need) (llm.Response, error) {
	var shown, suspects []sighting // the pictures of the last attempt, and of those that failed
	blind := false
	attempt := func(p llm.Profile) (llm.Response, error) {
		r := request
		p.Vision = p.Vision && !blind
		r.Messages, shown = m.pictures.fit(p, r.Messages)
		if n.purpose == m.purpose() { // no other text is for the user
			r.OnText = m.progress.onText()
		}
		response, err := p.Client.Complete(ctx, r)
		if mayBeAPicture(err) {
			suspects = append(suspects, shown...)
		}
		return response, err
	}
	response, err := m.call(ctx, n, attempt)
	if len(shown) > 0 && mayBeAPicture(err) {
		blind, n.images = true, false
		response, err = m.call(ctx, n, attempt)
	}
	if err == nil {
		m.pictures.learn(shown, suspects)
	}
	return response, err
}

// explain words a failed step for the user: the cause, then the remedy.
func (m *meter) explain(err error) string {
	if refused, ok := errors.AsType[refusal](err); ok {
		return string(refused)
	}
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		m.Log.Error("turn failed", "turn", m.id(), "error", err)
		return "I could not answer because of a fault on my side. Try again; the log has the cause."
	}
	remedy := map[llm.Class]string{
		llm.Retry:    "Try again in a little while.",
		llm.Overflow: "Start afresh with `/new`, or send something shorter.",
		llm.Quota:    "The owner needs to add credit with the provider, or to choose another profile with `/model`.",
		llm.Auth:     fmt.Sprintf("The owner needs to check the `api_key` of the profile `%s`.", m.last.Name),
		llm.Fatal:    fmt.Sprintf("Try again or start afresh with `/new`. If it goes on, the owner needs to check the profile `%s` and the log.", m.last.Name),
	}[failure.Class]
	return fmt.Sprintf("I could not get an answer from the model: %s. %s", failure.Reason, cmp.Or(failure.Remedy, remedy))
}
