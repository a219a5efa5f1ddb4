package pool

import (
	"context"
	"sync"
	"time"
)

// Life is the span of one program, from before its start until no process of it is left.
type Life struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	users int
	used  time.Time

	turn  sync.Mutex // held for a whole call
	begun bool

	running sync.Mutex // held from Begin until Gone

	mu   sync.Mutex
	idle *time.Timer
}

// NewLife returns a life that has not begun.
func NewLife() *Life {
	l := new(Life)
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	return l
}

func (l *Life) life() *Life { return l }

// Activity suits a program that works only during a call.
func (*Life) Activity() (busy bool, ended time.Time) { return false, time.Time{} }

// Context ends with the life. Its cause says why.
func (l *Life) Context() context.Context { return l.ctx }

// Alive reports whether nothing has ended the life yet.
func (l *Life) Alive() bool { return l.ctx.Err() == nil }

// Begin reports whether the caller, who has acquired the program, is to start it.
// If so, Gone must follow, even if the start fails.
func (l *Life) Begin() bool {
	if l.begun {
		return false
	}
	l.begun = true
	l.running.Lock()
	return true
}

// End cancels the context. The first reason counts.
func (l *Life) End(why error) {
	l.cancel(why)
	l.setTimer(0, nil)
}

// Gone says that no process is left.
func (l *Life) Gone(why error) {
	l.End(why)
	l.running.Unlock()
}

// AwaitEnd returns when a life that has been ended has no process left.
func (l *Life) AwaitEnd() {
	l.running.Lock()
	defer l.running.Unlock()
}

// setTimer replaces the timer. A life that has ended gets no new one.
func (l *Life) setTimer(after time.Duration, f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle != nil {
		l.idle.Stop()
	}
	if l.Alive() {
		l.idle = time.AfterFunc(after, f)
	}
}
