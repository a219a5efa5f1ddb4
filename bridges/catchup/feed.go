package catchup

import "context"

// maxBatch bounds the steps that wait during one commit, and the items that share the next.
const maxBatch = 1024

// Feed carries a socket's events to a Reader in order, on a goroutine of its own, so that a
// slow commit does not keep the socket from being read. Events that queue up share a commit.
type Feed struct {
	reader *Reader
	steps  chan func()
	batch  []Item
}

// NewFeed returns a Feed for the Reader.
func NewFeed(r *Reader) *Feed { return &Feed{reader: r, steps: make(chan func(), maxBatch)} }

// Do queues a step. It waits while the queue is full, and fails only if ctx ends.
func (f *Feed) Do(ctx context.Context, step func()) error {
	select {
	case f.steps <- step:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run takes the steps until ctx ends.
func (f *Feed) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		select {
		case step := <-f.steps:
			if step(); len(f.steps) == 0 || len(f.batch) >= maxBatch {
				f.Flush()
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Add puts a live item into the next commit. Only a step may call it.
func (f *Feed) Add(item Item) { f.batch = append(f.batch, item) }

// Flush passes on what was added. Only a step may call it.
func (f *Feed) Flush() {
	if len(f.batch) > 0 {
		f.reader.Live(f.batch)
		clear(f.batch)
		f.batch = f.batch[:0]
	}
}
