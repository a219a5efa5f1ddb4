package bridgetest

import (
	"context"
	"maps"
	"slices"
	"testing"

	"paws/bridges"
	"paws/internal/fake/monitor"
)

// Intake is a bridges.Intake in memory. It drops repeats as the coordinator does, and
// outlives a bridge. Its methods may be called side by side.
type Intake struct {
	mu       monitor.Monitor
	gate     func([]bridges.Message) error
	messages []bridges.Message
	seen     map[[2]string]bool
	commits  int
	cursors  map[string]string
	statuses []bridges.Status
}

// NewIntake returns an empty Intake.
func NewIntake() *Intake {
	return &Intake{seen: map[[2]string]bool{}, cursors: map[string]string{}}
}

// Gate makes f run before each commit that has messages. It may block, and its error
// fails the commit. A nil f takes the gate away.
func (in *Intake) Gate(f func([]bridges.Message) error) { in.mu.Change(func() { in.gate = f }) }

// Admit records the messages that are new, and the cursors.
func (in *Intake) Admit(_ context.Context, messages []bridges.Message, cursors []bridges.Cursor) error {
	if gate := monitor.Read(&in.mu, func() func([]bridges.Message) error { return in.gate }); gate != nil && len(messages) > 0 {
		if err := gate(messages); err != nil {
			return err
		}
	}
	in.mu.Change(func() {
		in.commits++
		for _, m := range messages {
			if key := [2]string{m.Chat.Room(), m.ID}; !in.seen[key] {
				in.seen[key], in.messages = true, append(in.messages, m)
			}
		}
		for _, c := range cursors {
			if in.cursors[c.Key] = c.Value; c.Value == "" {
				delete(in.cursors, c.Key)
			}
		}
	})
	return nil
}

// Cursors returns the stored cursors, by key.
func (in *Intake) Cursors(_ context.Context, from string, limit int) ([]bridges.Cursor, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var out []bridges.Cursor
	for _, key := range slices.Sorted(maps.Keys(in.cursors)) {
		if key >= from && len(out) < limit {
			out = append(out, bridges.Cursor{Key: key, Value: in.cursors[key]})
		}
	}
	return out, nil
}

// Report records a status.
func (in *Intake) Report(s bridges.Status) {
	in.mu.Change(func() { in.statuses = append(in.statuses, s) })
}

// Messages lists what was admitted, each message once.
func (in *Intake) Messages() []bridges.Message {
	return monitor.Read(&in.mu, func() []bridges.Message { return slices.Clone(in.messages) })
}

// Statuses lists what was reported.
func (in *Intake) Statuses() []bridges.Status {
	return monitor.Read(&in.mu, func() []bridges.Status { return slices.Clone(in.statuses) })
}

// Commits counts the calls of Admit that succeeded.
func (in *Intake) Commits() int { return monitor.Read(&in.mu, func() int { return in.commits }) }

// Await checks done after every change, and fails the test if it stays false.
func (in *Intake) Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !in.mu.Await(done) {
		t.Fatalf("waited in vain for %s, with %d messages and the statuses %v", what, len(in.Messages()), in.Statuses())
	}
}

// AwaitMessages waits until at least n messages are admitted, and returns all.
func (in *Intake) AwaitMessages(t testing.TB, n int) []bridges.Message {
	t.Helper()
	in.Await(t, "messages", func() bool { return monitor.Read(&in.mu, func() int { return len(in.messages) }) >= n })
	return in.Messages()
}
