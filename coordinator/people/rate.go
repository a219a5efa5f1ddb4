package people

import (
	"slices"
	"sync"
	"time"

	"paws/internal/database"
)

// Rate is a number of messages in any stretch of time. The zero Rate is no limit.
type Rate struct {
	Messages int
	Per      time.Duration
}

// Verdict is what a rate limit says of one message.
type Verdict int

// The verdicts.
const (
	Within    Verdict = iota
	Over              // the sender should be told
	StillOver         // they have been told
)

// Rate returns the limit for a role.
func (d *Directory) Rate(role Role) Rate {
	return [...]Rate{Stranger: d.rules.GuestRate, Guest: d.rules.GuestRate, Member: d.rules.MemberRate, Owner: {}}[role]
}

// Count judges a message by when it was sent, so a backlog that arrives at once is
// judged as it was written. Counts are kept in memory, and undone with tx.
func (d *Directory) Count(tx *database.Tx, p Person, sent time.Time) Verdict {
	if sent.IsZero() || sent.After(tx.Now()) {
		sent = tx.Now()
	}
	return d.messages.count(tx, p.ID, d.Rate(p.Role), sent)
}

// generation is how many other senders must write before a meter may forget one.
const generation = 5000

// meter counts the events of the most recent senders.
type meter struct {
	mu         sync.Mutex
	young, old map[string]tally
}

type tally struct {
	accepted []int64 // the last ones to arrive, in Unix milliseconds
	refused  int64
}

func (m *meter) count(tx *database.Tx, key string, rate Rate, at time.Time) Verdict {
	if rate.Messages == 0 {
		return Within
	}
	before, now := m.get(key), at.UnixMilli()
	tx.OnRollback(func() { m.put(key, before) })
	// Catching up goes chat by chat, so times may also run backwards.
	apart := func(then int64) bool { return max(now-then, then-now) >= rate.Per.Milliseconds() }
	recent := before.accepted[max(0, len(before.accepted)-rate.Messages):]
	if len(recent) < rate.Messages || slices.ContainsFunc(recent, apart) {
		m.put(key, tally{accepted: slices.Concat(recent, []int64{now}), refused: before.refused})
		return Within
	}
	m.put(key, tally{accepted: recent, refused: now})
	if apart(before.refused) {
		return Over
	}
	return StillOver
}

func (m *meter) get(key string) tally {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t, ok := m.young[key]; ok {
		return t
	}
	return m.old[key]
}

func (m *meter) put(key string, t tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) >= generation {
		m.old, m.young = m.young, map[string]tally{}
	}
	m.young[key] = t
}
