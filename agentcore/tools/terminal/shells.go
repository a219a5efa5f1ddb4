package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/pool"
)

var (
	errReset = errors.New("it was reset")
	// ErrYielded is why a member's program is ended when Threatens holds.
	ErrYielded = errors.New("an owner worked on the agent's instructions")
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
	pool    pool.Pool[key, *shell]
}

// New returns a set of shells, none of them started.
func New(options Options) *Shells {
	return &Shells{options: options, pool: pool.Pool[key, *shell]{
		Max: cmp.Or(options.MaxShells, 32), Idle: cmp.Or(options.Idle, 30*time.Minute), New: newShell,
	}}
}

func (s *Shells) secrets(ctx context.Context, env agentcore.Env) map[string]string {
	if s.options.Secrets == nil {
		return nil
	}
	return s.options.Secrets(ctx, env)
}

// Stop ends a conversation's shells, with all that runs in them. It does not wait.
func (s *Shells) Stop(conversation int64) {
	s.pool.End(func(k key, _ *shell) bool { return k.conversation == conversation }, sandbox.ErrKilled)
}

// Close ends every shell, and returns when their processes are gone.
func (s *Shells) Close() error { return s.pool.Close() }

// MakeWay is to be called before an owner's tool changes files, with its command or path. If that names
// an instruction file, it ends the other people's shells in the workspace, because replacing a file
// lifts their protection of it. They would end by themselves, but only a moment later.
func (s *Shells) MakeWay(env agentcore.Env, text string) {
	s.pool.End(func(k key, sh *shell) bool {
		return env.Owner && k.workspace == env.Workspace && Threatens(text, sh.protectedPaths())
	}, ErrYielded)()
}

// acquire returns the key's shell for the caller's sole use. For a command, that is a live one, which
// may not have started yet. Otherwise it may have ended, or be nil.
func (s *Shells) acquire(k key, forCommand bool) (*shell, error) {
	if !forCommand {
		sh, _ := s.pool.Existing(k)
		return sh, nil
	}
	sh, err := s.pool.Acquire(k)
	if errors.Is(err, pool.ErrFull) {
		err = fmt.Errorf("all %d shells are busy; try later, or have an owner raise sandbox.terminal.max_shells", s.pool.Max)
	}
	return sh, err
}
