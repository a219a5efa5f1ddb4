package lanes

import (
	"strconv"
	"time"

	"paws/internal/database"
)

// Queue is one named set of lanes.
type Queue struct {
	name   string
	policy Policy
	worker *Worker // nil if this process does not work the queue
}

// NewQueue returns the queue with the given name.
func NewQueue(name string, policy Policy) *Queue { return &Queue{name: name, policy: policy} }

// Enqueue adds work at the end of its lane and returns the state that it is in, or ""
// if its key is known. If the lane is idle and the queue's worker has room, the
// work is claimed and begun in this same transaction.
func (q *Queue) Enqueue(tx *database.Tx, work Work) (State, error) {
	item := Item{Work: work, Queue: q.name, State: Waiting, Created: tx.Now()}
	busy, err := q.busy(tx, work.Lane)
	if err != nil {
		return "", err
	}
	switch {
	case busy:
	case q.worker.takeFreeSlot(tx.Now()):
		item.claim(tx.Now(), q.policy)
		fresh, err := insert(tx, &item)
		if !fresh {
			q.worker.releaseSlot()
			return "", err
		}
		return Claimed, q.worker.begin(tx, &Claim{Item: item, queue: q, alone: true})
	default:
		item.State, item.Due = Ready, tx.Now()
	}
	if fresh, err := insert(tx, &item); !fresh {
		return "", err
	}
	if item.State == Ready {
		q.wakeAt(tx, item.Due)
	}
	return item.State, nil
}

// Record keeps work that needs no worker as done, so that its key is known from now
// on. It reports whether the key was new.
func (q *Queue) Record(tx *database.Tx, work Work, note string) (fresh bool, err error) {
	return insert(tx, &Item{Work: work, Queue: q.name, State: Done, Note: note, Created: tx.Now(), Settled: tx.Now()})
}

// isHead is the condition of the index of heads, which a query must repeat to use it.
const isHead = `state IN ('ready', 'claimed')`

func (q *Queue) busy(tx *database.Tx, lane string) (bool, error) {
	return tx.Get(`SELECT 1 FROM lane_items WHERE queue = $1 AND lane = $2 AND `+isHead,
		database.Args{q.name, lane}, new(int))
}

func insert(tx *database.Tx, i *Item) (fresh bool, err error) {
	return tx.Get(`INSERT INTO lane_items
		(queue, lane, key, sender, payload, state, generation, attempts, note, created, claimed, due, settled)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT (queue, key) DO NOTHING RETURNING id`,
		database.Args{
			i.Queue, i.Lane, i.Key, i.Sender, i.Payload, string(i.State), i.generation, i.Attempts, i.Note,
			database.At(i.Created), database.At(i.Claimed), atOrNull(i.Due), atOrNull(i.Settled),
		}, &i.ID)
}

func atOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return database.At(t)
}

// claim changes the item as a new claim does.
func (i *Item) claim(now time.Time, policy Policy) {
	if i.State == Claimed && i.Doubt.IsZero() { // the last holder vanished
		i.Doubt = i.Claimed
	}
	i.State, i.Claimed, i.Due = Claimed, now, now.Add(policy.Lease)
	i.generation++
	i.Attempts++
}

// Claim takes the head that has been due the longest. If none is due it returns nil,
// and the time at which one will be, or zero.
func (q *Queue) Claim(tx *database.Tx) (_ *Claim, next time.Time, err error) {
	c := &Claim{queue: q}
	query := `SELECT ` + itemColumns + ` FROM lane_items WHERE queue = $1 AND due IS NOT NULL ORDER BY due, id LIMIT 1`
	if tx.Shared() {
		query += ` FOR UPDATE SKIP LOCKED` // a row that some other session holds delays only its own lane
	}
	found, err := tx.Get(query, database.Args{q.name}, c.fields()...)
	if !found || c.Due.After(tx.Now()) {
		return nil, c.Due, err
	}
	return c, time.Time{}, c.take(tx)
}

// take claims the item that c has been read from.
func (c *Claim) take(tx *database.Tx) error {
	c.claim(tx.Now(), c.queue.policy)
	return tx.Exec(`UPDATE lane_items
		SET state = 'claimed', generation = $2, attempts = $3, doubt = $4, claimed = $5, due = $6 WHERE id = $1`,
		c.ID, c.generation, c.Attempts, database.At(c.Doubt), database.At(c.Claimed), database.At(c.Due))
}

// EndLeases makes every claimed item due at once. It is for a process that knows all
// earlier holders to be dead, and has claimed nothing itself.
func (q *Queue) EndLeases(tx *database.Tx) error {
	q.wakeAt(tx, tx.Now())
	return tx.Exec(`UPDATE lane_items SET due = 1 WHERE queue = $1 AND due IS NOT NULL AND state = 'claimed'`, q.name)
}

// Hasten ends the pause of a lane's head, or of every head if lane is empty.
func (q *Queue) Hasten(tx *database.Tx, lane string) error {
	query := `UPDATE lane_items SET due = $2 WHERE queue = $1 AND state = 'ready' AND due IS NOT NULL AND due > $2`
	args := []any{q.name, database.At(tx.Now())}
	if lane != "" {
		query, args = query+` AND lane = $3 AND `+isHead, append(args, lane)
	}
	n, err := tx.Count(query, args...)
	if n > 0 {
		q.wakeAt(tx, tx.Now())
	}
	return err
}

// Interrupt asks for a lane's open work to stop: that of one sender, or all if sender is
// empty. It returns how many items it marked. Their handler is still called, to settle them.
func (q *Queue) Interrupt(tx *database.Tx, lane, sender string) (int, error) {
	const mark = `UPDATE lane_items SET interrupted = TRUE
		WHERE queue = $1 AND lane = $2 AND ($3 = '' OR sender = $3) AND NOT interrupted AND `
	waiting, err := tx.Count(mark+`state = 'waiting'`, q.name, lane, sender)
	if err != nil {
		return 0, err
	}
	var head int64
	if found, err := tx.Get(mark+isHead+` RETURNING id`, database.Args{q.name, lane, sender}, &head); !found {
		return int(waiting), err
	}
	tx.Publish(interruptTopic, strconv.FormatInt(head, 10))
	return int(waiting) + 1, q.Hasten(tx, lane)
}

// Requeue gives a set-aside item a fresh set of attempts, ahead of what waits in its
// lane. It reports whether there was such an item.
func (q *Queue) Requeue(tx *database.Tx, id int64) (bool, error) {
	var lane string
	found, err := tx.Get(`UPDATE lane_items SET state = 'waiting', settled = NULL, attempts = 0, doubt = 0, interrupted = FALSE
		WHERE id = $1 AND queue = $2 AND state = 'set_aside' RETURNING lane`, database.Args{id, q.name}, &lane)
	if !found {
		return false, err
	}
	if busy, err := q.busy(tx, lane); busy || err != nil {
		return true, err
	}
	return true, q.promote(tx, lane)
}

// Drop gives up on a set-aside item for good, and reports whether there was one.
func (q *Queue) Drop(tx *database.Tx, id int64) (bool, error) {
	n, err := tx.Count(`UPDATE lane_items SET state = 'done', payload = '', note = 'dropped; ' || note
		WHERE id = $1 AND queue = $2 AND state = 'set_aside'`, id, q.name)
	return n > 0, err
}

// promote makes the oldest waiting item the head of a lane that has none.
func (q *Queue) promote(tx *database.Tx, lane string) error {
	var id int64
	if found, err := tx.Get(`SELECT id FROM lane_items WHERE queue = $1 AND lane = $2 AND state = 'waiting' ORDER BY id LIMIT 1`,
		database.Args{q.name, lane}, &id); !found {
		return err
	}
	q.wakeAt(tx, tx.Now())
	return tx.Exec(`UPDATE lane_items SET state = 'ready', due = $2 WHERE id = $1`, id, database.At(tx.Now()))
}

// wakeAt tells the queue's workers, in every process, that something falls due.
func (q *Queue) wakeAt(tx *database.Tx, due time.Time) {
	tx.Publish(q.topic(), strconv.FormatInt(database.At(due), 10))
}

func (q *Queue) topic() string { return "due " + q.name }

const interruptTopic = "interrupt"
