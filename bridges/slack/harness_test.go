package slack

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"paws/bridges"
	"paws/internal/fake/fakeslack"
)

// intake drops repeats as the coordinator does, and outlives a bridge.
type intake struct {
	mu       sync.Mutex
	changed  chan struct{}
	gate     func() error // runs before each commit of messages
	messages []bridges.Message
	seen     map[string]bool
	commits  int
	cursors  map[string]string
	statuses []bridges.Status
}

func newIntake() *intake {
	return &intake{changed: make(chan struct{}, 1), seen: map[string]bool{}, cursors: map[string]string{}}
}

func (in *intake) change(f func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	f()
	select {
	case in.changed <- struct{}{}:
	default:
	}
}

func (in *intake) Admit(_ context.Context, messages []bridges.Message, cursors []bridges.Cursor) error {
	if in.gate != nil && len(messages) > 0 {
		if err := in.gate(); err != nil {
			return err
		}
	}
	in.change(func() {
		in.commits++
		for _, m := range messages {
			if !in.seen[m.Chat.ID+m.ID] {
				in.seen[m.Chat.ID+m.ID], in.messages = true, append(in.messages, m)
			}
		}
		for _, c := range cursors {
			in.cursors[c.Key] = c.Value
		}
	})
	return nil
}

func (in *intake) Cursors(context.Context) (out []bridges.Cursor, _ error) {
	in.change(func() {
		for key, value := range in.cursors {
			if value != "" {
				out = append(out, bridges.Cursor{Key: key, Value: value})
			}
		}
	})
	return out, nil
}

func (in *intake) Report(s bridges.Status) {
	in.change(func() { in.statuses = append(in.statuses, s) })
}

// await calls done under the lock until it holds.
func (in *intake) await(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.After(time.Minute); ; {
		in.mu.Lock()
		ok, statuses, n := done(), slices.Clone(in.statuses), len(in.messages)
		in.mu.Unlock()
		if ok {
			return
		}
		select {
		case <-in.changed:
		case <-deadline:
			t.Fatalf("waited in vain, with %d messages and statuses %v", n, statuses)
		}
	}
}

func (in *intake) awaitMessages(t *testing.T, n int) (messages []bridges.Message) {
	t.Helper()
	in.await(t, func() bool { messages = slices.Clone(in.messages); return len(messages) >= n })
	return messages
}

func newBridge(s *fakeslack.Server) *Bridge {
	b := New(Options{BotToken: fakeslack.BotToken + "\n", AppToken: fakeslack.AppToken, APIURL: s.URL()})
	b.readLag = 0
	return b
}

// run starts a bridge, and returns when it has connected.
func run(t *testing.T, b *Bridge, in *intake) (stop func()) {
	t.Helper()
	in.change(func() { in.statuses = nil })
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := b.Run(ctx, in); err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	in.await(t, func() bool {
		return slices.ContainsFunc(in.statuses, func(s bridges.Status) bool { return s.State == bridges.Connected })
	})
	return stop
}

func texts(messages []bridges.Message, key string) (out []string) {
	for _, m := range messages {
		if m.Chat.Key() == key {
			out = append(out, m.Text)
		}
	}
	return out
}
