package database

import (
	"maps"
	"slices"
	"sync"
)

// signal is a hint that something has changed. The stored rows say what.
type signal struct {
	Topic   string `json:"t"`
	Payload string `json:"p"`
}

// Publish tells a topic's subscribers, in every process, once tx has committed. The payload must be short and not empty.
func (tx *Tx) Publish(topic, payload string) {
	s := signal{topic, payload}
	tx.OnCommit(func() { tx.local.deliver(s) })
	if sent := len(tx.signals); tx.Shared() && !slices.Contains(tx.signals, s) {
		tx.signals = append(tx.signals, s)
		tx.OnRollback(func() { tx.signals = tx.signals[:sent] })
	}
}

type subscribers struct {
	mu      sync.Mutex
	byTopic map[string][]func(string)
}

// Subscribe has f called with each payload that is published on a topic, until the
// database is closed. On PostgreSQL, where a signal can be lost, it is also called every few
// seconds with an empty payload. F must not block or write.
func (s *subscribers) Subscribe(topic string, f func(payload string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byTopic == nil {
		s.byTopic = map[string][]func(string){}
	}
	s.byTopic[topic] = append(s.byTopic[topic], f)
}

// Signals is Subscribe as a channel, without the empty payloads. What does not fit in it is dropped.
func (s *subscribers) Signals(topic string, room int) <-chan string {
	signals := make(chan string, room)
	s.Subscribe(topic, func(payload string) {
		if payload != "" {
			select {
			case signals <- payload:
			default:
			}
		}
	})
	return signals
}

func (s *subscribers) deliver(sig signal) {
	s.mu.Lock()
	all := s.byTopic[sig.Topic]
	s.mu.Unlock()
	for _, f := range all {
		f(sig.Payload)
	}
}

func (s *subscribers) sweep() {
	s.mu.Lock()
	topics := slices.Collect(maps.Keys(s.byTopic))
	s.mu.Unlock()
	for _, topic := range topics {
		s.deliver(signal{Topic: topic})
	}
}
