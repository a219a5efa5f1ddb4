package schedule

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/internal/database"
)

// BenchmarkFiring has 100 of 100,000 tasks fall due together, each in a chat of its own. It
// reports the delay until a run is committed, and until its text reaches the bridge.
func BenchmarkFiring(b *testing.B) {
	const tasks, together = 100_000, 100
	w := newWorld(b)
	sent, fired := make(chan time.Time, together), make(chan time.Time, together)
	w.onSend = func(bridges.Outgoing) { sent <- time.Now() }
	w.adjust = func(o *Options) { o.Chats = timed{o.Chats, fired} }
	w.start()
	defer w.stop()
	add := func(n int, draft func(int) Draft) {
		w.write(func(tx *database.Tx) error {
			for i := range n {
				a := asker("olga", people.Owner)
				a.Chat.ID = fmt.Sprint("chat", i)
				if _, err := w.s.Create(tx, a, draft(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	add(tasks, func(i int) Draft { return Draft{Text: "later", When: When{Every: fmt.Sprint(24*60+i, "m")}} })
	time.Sleep(time.Second)
	before := w.uses.Load()
	time.Sleep(3 * time.Second)
	idle := w.uses.Load() - before

	for _, kind := range []Kind{Reminder, Agent} {
		b.Run(string(kind), func(b *testing.B) {
			var firings, sends []time.Duration
			for b.Loop() {
				due := time.Now().Add(300 * time.Millisecond).Truncate(time.Millisecond)
				add(together, func(int) Draft {
					return Draft{Kind: kind, Text: "now", When: When{At: due.Format(time.RFC3339Nano), Every: "1d"}}
				})
				for range together {
					firings, sends = append(firings, (<-fired).Sub(due)), append(sends, (<-sent).Sub(due))
				}
			}
			for name, delays := range map[string][]time.Duration{"fired": firings, "sent": sends} {
				slices.Sort(delays)
				b.ReportMetric(delays[len(delays)/2].Seconds()*1000, name+"-p50-ms")
				b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, name+"-p99-ms")
			}
			b.ReportMetric(float64(idle), "idle-queries")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// timed reports when each run is committed.
type timed struct {
	Chats
	fired chan<- time.Time
}

func (t timed) Tell(tx *database.Tx, chat bridges.Chat, about, note, text string) error {
	tx.OnCommit(func() { t.fired <- time.Now() })
	return t.Chats.Tell(tx, chat, about, note, text)
}

func (t timed) Submit(tx *database.Tx, e coordinator.Errand) (bool, error) {
	tx.OnCommit(func() { t.fired <- time.Now() })
	return t.Chats.Submit(tx, e)
}
