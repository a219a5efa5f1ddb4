package chats

import (
	"database/sql"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"paws/agentcore"
	"paws/internal/database"
)

// cacheTokens bounds the states that are kept in memory, at about four bytes a token.
const cacheTokens = 1 << 20

// Log stores the events of all conversations, and keeps the states of recent ones in
// memory. The stored events decide: a kept state is used only if it is up to date.
type Log struct {
	mu     sync.Mutex
	states *simplelru.LRU[int64, agentcore.State]
	tokens int64
}

// NewLog returns a log with nothing in memory.
func NewLog() *Log {
	l := &Log{}
	// The only error is for a size below 1.
	l.states, _ = simplelru.NewLRU(math.MaxInt, func(_ int64, s agentcore.State) { l.tokens -= weight(s) })
	return l
}

// weight adds what an entry costs besides its text.
func weight(s agentcore.State) int64 { return s.Tokens + 32*int64(len(s.Messages)) + 100 }

// Append stores a draft's events. It fails if the draft did not start from the last stored one.
func (l *Log) Append(tx *database.Tx, conversation int64, d *agentcore.Draft) error {
	for _, e := range d.Events {
		if err := tx.Exec(`INSERT INTO events (conversation, seq, time, kind, body) VALUES ($1, $2, $3, $4, $5)`,
			conversation, e.Seq, database.At(e.Time), e.Body.Kind(), database.JSON{Of: e.Body}); err != nil {
			return err
		}
		if c, ok := e.Body.(agentcore.Configured); ok && c.Setup != nil {
			if err := keepSetup(tx, c); err != nil {
				return err
			}
		}
	}
	state := d.State
	tx.OnCommit(func() { l.keep(conversation, state) })
	return nil
}

func keepSetup(tx *database.Tx, c agentcore.Configured) error {
	// Nearly always it is there, and need not be encoded.
	if found, err := tx.Get(`SELECT 1 FROM agent_setups WHERE digest = $1`, database.Args{c.Digest}, new(int)); found || err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO agent_setups (digest, body) VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING`, c.Digest, database.JSON{Of: c.Setup})
}

// ReadSetup returns the setup that State.Setup names. With that state it gives the exact request.
func ReadSetup(r database.Reader, digest string) (setup agentcore.Setup, found bool, err error) {
	found, err = r.Get(`SELECT body FROM agent_setups WHERE digest = $1`, database.Args{digest}, database.JSON{Of: &setup})
	return setup, found, err
}

func (l *Log) keep(conversation int64, s agentcore.State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.states.Remove(conversation)
	l.states.Add(conversation, s)
	for l.tokens += weight(s); l.tokens > cacheTokens && l.states.Len() > 1; {
		l.states.RemoveOldest()
	}
}

// Kept returns a conversation's state if that takes no reading of its events. Only
// the holder of the conversation's lane may apply events to it.
func (l *Log) Kept(r database.Reader, conversation int64) (s agentcore.State, ok bool, err error) {
	var last int64
	if _, err := r.Get(`SELECT coalesce(max(seq), 0) FROM events WHERE conversation = $1`, database.Args{conversation}, &last); err != nil {
		return s, false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s, _ = l.states.Get(conversation)
	return s, s.Seq == last, nil
}

// Load folds a conversation's stored events, from its last checkpoint on.
func Load(r database.Reader, conversation int64) (agentcore.State, error) {
	return LoadAt(r, conversation, math.MaxInt64)
}

// LoadAt returns the state as it was just after the event with the given sequence number.
func LoadAt(r database.Reader, conversation, seq int64) (s agentcore.State, err error) {
	// This walks the primary key backwards, over only those events that are folded next.
	from := int64(1)
	if _, err := r.Get(`SELECT seq FROM events WHERE conversation = $1 AND seq <= $2 AND kind = $3 ORDER BY seq DESC LIMIT 1`,
		database.Args{conversation, seq, agentcore.Condensed{}.Kind()}, &from); err != nil {
		return s, err
	}
	err = eventsBetween(r, conversation, from, seq, func(e agentcore.Event) error {
		s.Apply(e)
		return nil
	})
	return s, err
}

// Events gives a conversation's events to each, in order, starting with the given sequence number.
func Events(r database.Reader, conversation, from int64, each func(agentcore.Event) error) error {
	return eventsBetween(r, conversation, from, math.MaxInt64, each)
}

func eventsBetween(r database.Reader, conversation, from, to int64, each func(agentcore.Event) error) error {
	return r.Each(`SELECT seq, time, kind, body FROM events WHERE conversation = $1 AND seq >= $2 AND seq <= $3 ORDER BY seq`,
		database.Args{conversation, from, to}, func(row database.Scanner) (err error) {
			var e agentcore.Event
			var kind string
			var body sql.RawBytes
			if err := row.Scan(&e.Seq, database.Millis{Time: &e.Time}, &kind, &body); err != nil {
				return err
			}
			if e.Body, err = agentcore.DecodeBody(kind, body); err != nil {
				return err
			}
			return each(e)
		})
}

// TurnEvents returns the events of the turn that ends with the given sequence number, or of the one under way if that is -1.
func TurnEvents(r database.Reader, conversation, last int64) (events []agentcore.Event, err error) {
	if last < 0 {
		last = math.MaxInt64
	}
	var before int64
	if _, err := r.Get(`SELECT seq FROM events WHERE conversation = $1 AND seq < $2 AND kind = $3 ORDER BY seq DESC LIMIT 1`,
		database.Args{conversation, last, agentcore.Ended{}.Kind()}, &before); err != nil {
		return nil, err
	}
	err = eventsBetween(r, conversation, before+1, last, func(e agentcore.Event) error {
		events = append(events, e)
		return nil
	})
	return events, err
}
