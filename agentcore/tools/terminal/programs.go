package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/pool"
)

var (
	errReset   = errors.New("it was reset")
	errYielded = errors.New("an owner worked on the agent's instructions")
)

// Program is a shell or an interpreter.
type Program interface {
	pool.Program
	// Protected returns its sandbox.Cmd.Protect, for as long as it runs.
	Protected() []string
}

// Key says who may use a program. A change of rights leads to another one.
type Key struct {
	conversation      int64
	workspace, person string
	owner             bool
	secrets           string
}

// KeyOf returns the key of a turn's principal, whose program may ask for the named secrets.
func KeyOf(env agentcore.Env, secrets ...string) Key {
	return Key{env.Conversation, env.Workspace, env.Person, env.Owner, strings.Join(slices.Sorted(slices.Values(secrets)), " ")}
}

// Programs holds a program of one kind for each person in each conversation.
type Programs[P Program] struct {
	kind string // in the plural
	pool pool.Pool[Key, P]
}

// NewPrograms returns an empty set. Most is 32 if zero, and idle 30 minutes.
func NewPrograms[P Program](kind string, most int, idle time.Duration, next func(previous P) P) *Programs[P] {
	return &Programs[P]{kind, pool.Pool[Key, P]{Max: cmp.Or(most, 32), Idle: cmp.Or(idle, 30*time.Minute), New: next}}
}

// Acquire returns the key's program for the caller's sole use, until Release. It is a live one,
// which may not have started yet.
func (s *Programs[P]) Acquire(k Key) (P, error) {
	program, err := s.pool.Acquire(k)
	if errors.Is(err, pool.ErrFull) {
		err = fmt.Errorf("all %d %s are busy; try later, or have an owner raise sandbox.terminal.max_shells", s.pool.Max, s.kind)
	}
	return program, err
}

// Release ends a use of the program.
func (s *Programs[P]) Release(program P) { s.pool.Release(program) }

// Reset ends the key's program, and returns when its processes are gone.
func (s *Programs[P]) Reset(k Key) {
	s.pool.End(func(other Key, _ P) bool { return other == k }, errReset)()
}

// Stop ends a conversation's programs, with all that they started. It does not wait.
func (s *Programs[P]) Stop(conversation int64) {
	s.pool.End(func(k Key, _ P) bool { return k.conversation == conversation }, sandbox.ErrKilled)
}

// Close ends every program, and returns when their processes are gone.
func (s *Programs[P]) Close() error { return s.pool.Close() }

// MakeWay is to be called before an owner's tool changes files, with its command or path. If that names
// an instruction file, it ends the other people's programs in the workspace, because replacing a file
// lifts their protection of it. They would end by themselves, but only a moment later.
func (s *Programs[P]) MakeWay(env agentcore.Env, text string) {
	if !env.Owner {
		return
	}
	text = strings.ToLower(text)
	named := func(name string) bool { return strings.Contains(text, strings.ToLower(path.Base(name))) }
	s.pool.End(func(k Key, program P) bool {
		return k.workspace == env.Workspace && slices.ContainsFunc(program.Protected(), named)
	}, errYielded)()
}
