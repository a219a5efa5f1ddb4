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
// judged as it was written. Counts are undone with tx.
func (d *Directory) Count(tx *database.Tx, p Person, sent time.Time) (Verdict, error) {
	if sent.IsZero() || sent.After(tx.Now()) {
		sent = tx.Now()
	}
	return d.messages.count(tx, "messages "+p.ID, d.Rate(p.Role), sent)
}

// generation is how many other senders must write before a meter may forget one.
const generation = 5000

// meter counts the events of the most recent senders: in memory, unless the database is shared.
type meter struct {
	mu         sync.Mutex
	young, old map[string]tally
}

type tally struct {
	Accepted []int64 `json:"accepted"` // the last ones to arrive, in Unix milliseconds
	Refused  int64   `json:"refused"`
}

func (m *meter) count(tx *database.Tx, key string, rate Rate, at time.Time) (Verdict, error) {
	if rate.Messages == 0 {
		return Within, nil
	}
	if tx.Shared() {
		return countStored(tx, key, rate, at)
	}
	before := m.get(key)
	after, verdict := before.add(rate, at.UnixMilli())
	m.put(key, after)
	tx.OnRollback(func() { m.put(key, before) })
	return verdict, nil
}

func (t tally) add(rate Rate, now int64) (tally, Verdict) {
	// Catching up goes chat by chat, so times may also run backwards.
	apart := func(then int64) bool { return max(now-then, then-now) >= rate.Per.Milliseconds() }
	recent := t.Accepted[max(0, len(t.Accepted)-rate.Messages):]
	switch {
	case len(recent) < rate.Messages || slices.ContainsFunc(recent, apart):
		return tally{slices.Concat(recent, []int64{now}), t.Refused}, Within
	case apart(t.Refused):
		return tally{recent, now}, Over
	}
	return tally{recent, now}, StillOver
}

// countStored is count where several processes must agree. Each new row clears away two that have run out.
func countStored(tx *database.Tx, key string, rate Rate, at time.Time) (Verdict, error) {
	var before tally
	found, err := tx.Get(`SELECT tally FROM people_rates WHERE key = $1`, database.Args{key}, database.JSON{Of: &before})
	if !found && err == nil {
		err = tx.Exec(`DELETE FROM people_rates WHERE key IN (SELECT key FROM people_rates WHERE expires < $1 ORDER BY expires LIMIT 2)`, database.At(tx.Now()))
	}
	if err != nil {
		return Within, err
	}
	after, verdict := before.add(rate, at.UnixMilli())
	return verdict, tx.Exec(`INSERT INTO people_rates (key, tally, expires) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET tally = excluded.tally, expires = excluded.expires`, key, database.JSON{Of: after}, database.At(tx.Now().Add(rate.Per)))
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
