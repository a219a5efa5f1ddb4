// Package monitor lets a test wait for a fake's state to change, without polling.
package monitor

import (
	"sync"
	"time"
)

// Patience bounds every wait. It is only reached by a test that fails.
const Patience = time.Minute

// Monitor is a lock that tells those who wait of each change. Its zero value is ready.
type Monitor struct {
	sync.Mutex
	changed chan struct{} // nil unless someone waits
}

// Change runs f under the lock, and wakes those who wait.
func (m *Monitor) Change(f func()) {
	m.Lock()
	defer m.Unlock()
	f()
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Read returns what f makes of the state.
func Read[T any](m *Monitor, f func() T) T {
	m.Lock()
	defer m.Unlock()
	return f()
}

// Await calls done, without the lock, after every change. It reports false once Patience has run out.
func (m *Monitor) Await(done func() bool) bool {
	for deadline := time.After(Patience); ; {
		changed := Read(m, func() chan struct{} {
			if m.changed == nil {
				m.changed = make(chan struct{})
			}
			return m.changed
		})
		if done() {
			return true
		}
		select {
		case <-changed:
		case <-deadline:
			return false
		}
	}
}
