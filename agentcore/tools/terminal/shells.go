package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
)

// maxEnded bounds the ended shells that are remembered for their directory.
const maxEnded = 256

var (
	errIdle    = errors.New("it was idle")
	errEvicted = errors.New("its place was needed")
	errReset   = errors.New("it was reset")
	errYielded = errors.New("an owner worked on the agent's instructions")
)

// Options configure the terminal. Only Sandbox is required.
type Options struct {
	Sandbox *sandbox.Sandbox
	// Secrets returns the values, by name, that a call's commands may ask for by naming them.
	Secrets func(context.Context, agentcore.Env) map[string]string
	Mask    *agentcore.Secrets
	// Idle is how long an unused shell lives, with its background processes: 30 minutes if zero.
	Idle time.Duration
	// MaxShells bounds the live shells: 32 if zero.
	MaxShells int
}

// key says who may use a shell. A change of rights leads to another one.
type key struct {
	conversation      int64
	workspace, person string
	owner             bool
	secrets           string
}

func keyOf(env agentcore.Env, secrets map[string]string) key {
	return key{env.Conversation, env.Workspace, env.Person, env.Owner, strings.Join(slices.Sorted(maps.Keys(secrets)), " ")}
}

// Shells holds every conversation's shells.
type Shells struct {
	options Options

	mu     sync.Mutex // also guards each shell's users and used
	shells map[key]*shell
	closed bool
}

// New returns a set of shells, none of them started.
func New(options Options) *Shells {
	options.Idle, options.MaxShells = cmp.Or(options.Idle, 30*time.Minute), cmp.Or(options.MaxShells, 32)
	return &Shells{options: options, shells: map[key]*shell{}}
}

// Stop ends a conversation's shells, with all that runs in them. It does not wait.
func (s *Shells) Stop(conversation int64) {
	s.cancel(func(k key) bool { return k.conversation == conversation }, sandbox.ErrKilled)
}

// Close ends every shell, and returns when their processes are gone.
func (s *Shells) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.end(func(key) bool { return true }, sandbox.ErrKilled)
	return nil
}

// MakeWay is to be called before an owner's tool changes files, with its command or path. If that names
// an instruction file, it ends the other people's shells in the workspace, because replacing a file
// lifts their protection of it. They would end by themselves, but only a moment later.
func (s *Shells) MakeWay(env agentcore.Env, text string) {
	if !env.Owner {
		return
	}
	s.end(func(k key) bool {
		return k.workspace == env.Workspace && slices.ContainsFunc(s.shells[k].protectedPaths(), func(name string) bool {
			return strings.Contains(strings.ToLower(text), strings.ToLower(path.Base(name)))
		})
	}, errYielded)
}

// cancel calls match with the lock held.
func (s *Shells) cancel(match func(key) bool, why error) (matched []*shell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, sh := range s.shells {
		if match(k) {
			sh.cancel(why)
			matched = append(matched, sh)
		}
	}
	return matched
}

func (s *Shells) end(match func(key) bool, why error) {
	for _, sh := range s.cancel(match, why) {
		sh.awaitEnd()
	}
}

// acquire returns the key's shell for the caller's sole use. For a command, that is a live one, which
// may not have started yet. Otherwise it may have ended, or be nil.
func (s *Shells) acquire(k key, forCommand bool) (*shell, error) {
	for {
		sh, err := s.find(k, forCommand)
		if sh == nil {
			return nil, err
		}
		sh.turn.Lock()
		if !forCommand || !sh.begun || sh.alive() {
			return sh, nil
		}
		s.release(sh) // it ended while we waited
	}
}

func (s *Shells) find(k key, forCommand bool) (*shell, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sh := s.shells[k]
	if forCommand && (sh == nil || !sh.alive()) {
		if err := s.makeRoom(); err != nil {
			return nil, err
		}
		sh = newShell(sh)
		s.shells[k] = sh
	}
	if sh != nil {
		sh.users++
	}
	return sh, nil
}

// makeRoom ends the shell that has been unused for longest, if it must, but none that runs a command.
func (s *Shells) makeRoom() error {
	if s.closed {
		return errors.New("paws is shutting down")
	}
	keys := slices.SortedFunc(maps.Keys(s.shells), func(a, b key) int { return s.shells[b].used.Compare(s.shells[a].used) })
	var spare *shell
	live, ended := 0, 0
	for _, k := range keys {
		if sh := s.shells[k]; sh.alive() {
			if live++; sh.users == 0 && !sh.isRunning() {
				spare = sh
			}
		} else if ended++; ended >= maxEnded {
			delete(s.shells, k)
		}
	}
	if live < s.options.MaxShells {
		return nil
	}
	if spare == nil {
		return fmt.Errorf("all %d shells are busy; try later, or have an owner raise sandbox.terminal.max_shells", live)
	}
	spare.cancel(errEvicted)
	return nil
}

func (s *Shells) release(sh *shell) {
	sh.turn.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	sh.users, sh.used = sh.users-1, time.Now()
	sh.setTimer(s.options.Idle, func() { s.expire(sh) })
}

// expire ends a shell that is idle. One whose command still runs is looked at again later.
func (s *Shells) expire(sh *shell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sh.users > 0 || time.Since(sh.used) < s.options.Idle {
		return // release sets the timer
	}
	if sh.isRunning() || time.Since(sh.finishedAt()) < s.options.Idle {
		sh.setTimer(s.options.Idle, func() { s.expire(sh) })
		return
	}
	sh.cancel(errIdle)
}
