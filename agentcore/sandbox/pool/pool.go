// Package pool keeps the programs that live on between tool calls, such as shells.
//
// A program serves one call at a time. The pool bounds their number, ends those that are
// idle, and never ends one that is in use to make room. It holds no timer while none lives.
package pool

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"paws/agentcore/sandbox"
)

// maxEnded bounds the ended programs that are remembered for their successors.
const maxEnded = 256

// ErrFull means that every place is taken by a program in use.
var ErrFull = errors.New("every place is taken")

var (
	errIdle    = errors.New("it was idle")
	errEvicted = errors.New("its place was needed")
)

// Program is a type that embeds a *Life.
type Program interface {
	life() *Life
	// Activity says whether work goes on between calls, and when the last of it ended.
	Activity() (busy bool, ended time.Time)
}

// Pool holds a program for each key. Its exported fields must not change once it is in use.
type Pool[K comparable, P Program] struct {
	Max  int
	Idle time.Duration
	// New makes a program without starting it. Previous is the key's last one, or zero.
	New func(previous P) P

	mu       sync.Mutex // also guards each life's users and used
	programs map[K]P
	closed   bool
}

// Acquire returns the key's program for the caller's sole use, until Release. It is a live one,
// which may not have begun yet.
func (p *Pool[K, P]) Acquire(key K) (P, error) {
	for {
		program, err := p.findOrMake(key)
		if err != nil {
			return program, err
		}
		l := program.life()
		if l.turn.Lock(); !l.begun || l.Alive() {
			return program, nil
		}
		p.Release(program) // it ended while we waited
	}
}

// Existing is Acquire for a caller that wants no new program, but takes one that has ended.
func (p *Pool[K, P]) Existing(key K) (P, bool) {
	p.mu.Lock()
	program, ok := p.programs[key]
	if ok {
		program.life().users++
	}
	if p.mu.Unlock(); ok {
		program.life().turn.Lock()
	}
	return program, ok
}

func (p *Pool[K, P]) findOrMake(key K) (P, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	program, ok := p.programs[key]
	if !ok || !program.life().Alive() {
		if err := p.makeRoom(); err != nil {
			return program, err
		}
		if p.programs == nil {
			p.programs = map[K]P{}
		}
		program = p.New(program)
		p.programs[key] = program
	}
	program.life().users++
	return program, nil
}

// makeRoom ends the program that has been unused for longest, if it must.
func (p *Pool[K, P]) makeRoom() error {
	if p.closed {
		return errors.New("paws is shutting down")
	}
	newestFirst := func(a, b K) int { return p.programs[b].life().used.Compare(p.programs[a].life().used) }
	var spare *Life
	live, ended := 0, 0
	for _, key := range slices.SortedFunc(maps.Keys(p.programs), newestFirst) {
		if l := p.programs[key].life(); l.Alive() {
			busy, _ := p.programs[key].Activity()
			if live++; l.users == 0 && !busy {
				spare = l
			}
		} else if ended++; ended >= maxEnded {
			delete(p.programs, key)
		}
	}
	if live < p.Max {
		return nil
	}
	if spare == nil {
		return ErrFull
	}
	spare.End(errEvicted)
	return nil
}

// Release ends a use of the program.
func (p *Pool[K, P]) Release(program P) {
	l := program.life()
	l.turn.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users, l.used = l.users-1, time.Now()
	l.setTimer(p.Idle, func() { p.expire(program) })
}

// expire ends a program that is idle. One that still works is looked at again later.
func (p *Pool[K, P]) expire(program P) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := program.life()
	if l.users > 0 || time.Since(l.used) < p.Idle {
		return // Release sets the timer
	}
	if busy, ended := program.Activity(); busy || time.Since(ended) < p.Idle {
		l.setTimer(p.Idle, func() { p.expire(program) })
		return
	}
	l.End(errIdle)
}

// Matching lists the programs that match, ended ones included. Match is called with the pool locked.
func (p *Pool[K, P]) Matching(match func(K, P) bool) (matched []P) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, program := range p.programs {
		if match(key, program) {
			matched = append(matched, program)
		}
	}
	return matched
}

// End ends the programs that match. It does not wait, but returns a function that does.
func (p *Pool[K, P]) End(match func(K, P) bool, why error) (wait func()) {
	matched := p.Matching(match)
	for _, program := range matched {
		program.life().End(why)
	}
	return func() {
		for _, program := range matched {
			program.life().AwaitEnd()
		}
	}
}

// Close ends every program for good, and returns when their processes are gone.
func (p *Pool[K, P]) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.End(func(K, P) bool { return true }, sandbox.ErrKilled)()
	return nil
}
