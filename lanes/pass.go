package lanes

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"paws/internal/database"
)

// maxOffers bounds the items that wait for a worker's next sweep. The others come back when their patience ends.
const maxOffers = 1024

// offer is an item that was passed on, as long as nobody has claimed it since.
type offer struct {
	queue          *Queue
	id, generation int64
}

// Pass is Postpone for work that another process would do better. A worker that answers
// to the given name may claim it at once, and any worker may when patience has run out.
func (c *Claim) Pass(tx *database.Tx, to, cause string, patience time.Duration) error {
	tx.Publish(c.queue.passTopic(), fmt.Sprintf("%d %d %s", c.ID, c.generation, to))
	return c.Postpone(tx, cause, patience)
}

func (q *Queue) passTopic() string { return "pass " + q.name }

// Accept has the worker take what is passed, in a queue that it handles, to a name that it answers to.
// Answers must not block.
func (w *Worker) Accept(q *Queue, answers func(name string) bool) {
	w.db.Subscribe(q.passTopic(), func(payload string) {
		parts := strings.SplitN(payload, " ", 3)
		if len(parts) < 3 || !answers(parts[2]) {
			return
		}
		o := offer{queue: q}
		o.id, _ = strconv.ParseInt(parts[0], 10, 64) // no item has the id 0
		o.generation, _ = strconv.ParseInt(parts[1], 10, 64)
		w.locked(func() {
			if len(w.offers) < maxOffers {
				w.offers, w.next[q] = append(w.offers, o), time.UnixMilli(1)
			}
		})
	})
}

// takeOffers claims what was passed to this worker, as far as it has room.
func (w *Worker) takeOffers(tx *database.Tx) error {
	for {
		var o offer
		w.locked(func() {
			if len(w.offers) > 0 && w.open && w.slots < w.limit {
				o, w.offers = w.offers[0], w.offers[1:]
				w.slots++
			}
		})
		if o.queue == nil {
			return nil
		}
		c := &Claim{queue: o.queue}
		found, err := tx.Get(`SELECT `+itemColumns+` FROM lane_items WHERE id = $1 AND generation = $2 AND state = 'ready'`,
			database.Args{o.id, o.generation}, c.fields()...)
		if found {
			err = c.take(tx)
		}
		if !found || err != nil {
			w.releaseSlot()
		} else {
			err = w.begin(tx, c)
		}
		if err != nil {
			return err
		}
	}
}
