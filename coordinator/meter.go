package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"paws/accounting"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
	"paws/llm"
)

// modelPolicy spreads the attempts at one model call over about ten seconds.
var modelPolicy = lanes.Policy{Attempts: 5, Backoff: 500 * time.Millisecond, MaxBackoff: 8 * time.Second}

// maxRetryAfter is the longest pause that a provider may ask for. Beyond it the user is told instead.
const maxRetryAfter = time.Minute

// meter is a turn's llm.Client. It retries, and it sees to it that every attempt has
// a committed ledger row before it is made. The last attempt is settled with its step.
type meter struct {
	*turn
	profile  llm.Profile
	reserved *accounting.Reservation
	outcome  *accounting.Outcome // of the reserved call, once it has been made
}

// reserveAhead reserves the next call in the transaction of the step before it.
func (m *meter) reserveAhead(tx *database.Tx, inputTokens int64) error {
	settings, err := chats.ReadSettings(tx, m.env.Chat)
	if err != nil {
		return err
	}
	profile := m.Coordinator.profile(settings)
	reservation, err := m.Ledger.Reserve(tx, accounting.Call{
		Person: m.person.ID, Chat: m.env.Chat, Conversation: m.Conversation, Turn: m.id(), Purpose: accounting.PurposeTurn,
		Profile: profile.Name, Provider: profile.Provider, Model: profile.Model, InputEstimate: inputTokens,
	})
	if err == nil {
		tx.OnCommit(func() { m.profile, m.reserved = profile, &reservation })
	}
	return err
}

// settle fills in the row of the last call, or removes it if the call was never made.
func (m *meter) settle(tx *database.Tx) error {
	if m.reserved == nil {
		return nil
	}
	tx.OnCommit(func() { m.reserved, m.outcome = nil, nil })
	if m.outcome == nil {
		return m.Ledger.Release(tx, *m.reserved)
	}
	return m.Ledger.Settle(tx, *m.reserved, *m.outcome)
}

// fenced commits f if the turn's claim still holds.
func (m *meter) fenced(ctx context.Context, f func(*database.Tx) error) error {
	return m.DB.Insist(ctx, func(tx *database.Tx) error {
		if err := m.claim.Renew(tx); err != nil {
			return err
		}
		return f(tx)
	})
}

// Complete implements llm.Client.
func (m *meter) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := m.attempt(ctx, request)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok {
			return response, err
		}
		m.Log.Warn("model call failed", "profile", m.profile.Name, "attempt", attempt, "reason", failure.Reason, "detail", failure.Detail)
		if failure.Class != llm.Retry || attempt == modelPolicy.Attempts || failure.RetryAfter > maxRetryAfter {
			return response, err
		}
		if err := m.fenced(ctx, m.settle); err != nil {
			return response, err
		}
		if err := sleep(ctx, max(failure.RetryAfter, modelPolicy.Pause(attempt))); err != nil {
			return response, err
		}
		if err := m.fenced(ctx, func(tx *database.Tx) error { return m.reserveAhead(tx, m.agent.InputTokens(&m.state)) }); err != nil {
			return response, err
		}
	}
}

func (m *meter) attempt(ctx context.Context, request llm.Request) (llm.Response, error) {
	if live, ok := m.bridge.(bridges.Live); ok {
		var text strings.Builder
		request.OnText = func(delta string) {
			text.WriteString(delta)
			live.Stream(m.Message.Chat, m.Secrets.MaskPartial(text.String()))
		}
	}
	began := time.Now()
	response, err := m.profile.Client.Complete(ctx, request)
	m.outcome = &accounting.Outcome{Response: response, Err: err, Took: time.Since(began)}
	return response, err
}

// explain words a failed step for the user: the cause, then the remedy.
func (m *meter) explain(err error) string {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		m.Log.Error("turn failed", "turn", m.id(), "error", err)
		return "I could not answer because of a fault on my side. Try again; the log has the cause."
	}
	remedy := map[llm.Class]string{
		llm.Retry:    "Try again in a little while.",
		llm.Overflow: "Start afresh with `/new`, or send something shorter.",
		llm.Quota:    "The owner needs to add credit with the provider, or to choose another profile with `/model`.",
		llm.Auth:     fmt.Sprintf("The owner needs to check the `api_key` of the profile `%s`.", m.profile.Name),
		llm.Fatal:    fmt.Sprintf("Try again or start afresh with `/new`. If it goes on, the owner needs to check the profile `%s` and the log.", m.profile.Name),
	}[failure.Class]
	return fmt.Sprintf("I could not get an answer from the model: %s. %s", failure.Reason, cmp.Or(failure.Remedy, remedy))
}
