// Package lanes keeps durable, ordered queues of work.
//
// A queue has many lanes. In each lane only the oldest open item, its head, can be
// claimed, so a lane's items are worked one at a time and in order. Heads are claimed
// in the order in which they fell due, so a busy lane cannot starve the others.
//
//	waiting ─▶ ready ◀─▶ claimed ─▶ done
//	   │         ▲           └────▶ set aside
//	   │         └── Requeue ──────────┘
//	   └─▶ done (joined to the head)
//
// A claim carries a generation and a lease. Once the lease ends the item may be
// claimed again, and from then on every use of the old claim fails with ErrFenced.
// An attempt is counted when it is claimed, so one that ends in a crash counts too.
//
// Every change takes part in the caller's transaction. A key is accepted once in
// each queue, for as long as its item is kept.
package lanes

import (
	"embed"
	"errors"
	"math/rand/v2"
	"time"

	"paws/internal/database"
)

//go:embed schema
var migrations embed.FS

// Schema is this package's tables.
var Schema = database.Schema{Name: "lanes", Files: migrations}

// ErrFenced means that a claim has been settled, or taken over by a later one.
var ErrFenced = errors.New("the claim is no longer held")

// State is where an item stands.
type State string

// The states of an item. The first three are open, the others settled.
const (
	Waiting  State = "waiting" // behind its lane's head
	Ready    State = "ready"   // the head, to be claimed when it is due
	Claimed  State = "claimed"
	Done     State = "done"
	SetAside State = "set_aside" // given up on, until someone requeues it
)

// Work is what a caller puts in a queue.
type Work struct {
	Lane string
	Key  string
	// Sender is whom the work is for, if Backlog, Join and Interrupt should tell.
	Sender  string
	Payload string
}

// Item is work as it is stored.
type Item struct {
	Work
	ID       int64
	Queue    string
	State    State
	Attempts int
	// Doubt is the start of the first attempt whose outcome is unknown, or zero.
	Doubt time.Time
	// Interrupted is set when someone has asked for the work to stop.
	Interrupted bool
	// Note is the outcome of a settled item, or the last error of an open one.
	Note             string
	Created, Claimed time.Time
	Due, Settled     time.Time
	generation       int64
}

const itemColumns = `id, queue, lane, key, sender, payload, state, attempts, doubt, interrupted, note,
	created, claimed, due, settled, generation`

func (i *Item) fields() []any {
	return []any{
		&i.ID, &i.Queue, &i.Lane, &i.Key, &i.Sender, &i.Payload, &i.State, &i.Attempts,
		database.Millis{Time: &i.Doubt}, &i.Interrupted, &i.Note, database.Millis{Time: &i.Created},
		database.Millis{Time: &i.Claimed}, database.Millis{Time: &i.Due}, database.Millis{Time: &i.Settled}, &i.generation,
	}
}

// Policy says how a queue retries.
type Policy struct {
	Lease    time.Duration
	Attempts int
	// The pause after a failure starts at Backoff and doubles up to MaxBackoff.
	Backoff, MaxBackoff time.Duration
}

// Pause returns how long to wait after the given number of failures. It is jittered
// upwards by as much as half, so that lanes that failed together do not retry together.
func (p Policy) Pause(failures int) time.Duration {
	pause := p.Backoff
	for ; failures > 1 && pause < p.MaxBackoff; failures-- {
		pause *= 2
	}
	pause = min(pause, p.MaxBackoff)
	return pause + rand.N(pause/2+1)
}
