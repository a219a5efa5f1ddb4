package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// Cmd describes a program, much as exec.Cmd does.
type Cmd struct {
	// Args[0] is looked up in the sandbox's PATH.
	Args []string
	// Env is added to PATH, HOME, TMPDIR, LANG and the proxy's variables. HOME is TMPDIR, which is private and starts empty.
	Env []string
	// Workspace is the host's folder that the program may change, and starts in. It is made if need be.
	Workspace string
	// Protect lists slash-separated paths in the workspace that may not be written, created, moved or
	// removed. A folder that may not exist yet ends in a slash. Start fails unless Tier.CanProtect.
	Protect []string
	Mounts  []Mount
	// Apart leaves out the mounts that every other program gets.
	Apart   bool
	Network bool
	Limits  Limits

	// An *os.File is handed over as it is, so Limits.Output does not count what is written to one.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// ExtraFiles become descriptors 3 and up. Docker has none.
	ExtraFiles []*os.File
	// Terminal replaces the three streams with a pseudo-terminal: see Process.Terminal.
	Terminal bool
}

// ExitError is a program's failure. Code is as a shell gives it: 128 and the number, for a signal.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit code %d", e.Code) }

// The reasons for which the sandbox ends a program.
var (
	ErrTime      = errors.New("it passed the time limit (sandbox.limits.time)")
	ErrMemory    = errors.New("it passed the memory limit (sandbox.limits.memory)")
	ErrProcesses = errors.New("it passed the limit on processes (sandbox.limits.processes)")
	ErrOutput    = errors.New("it passed the output limit (sandbox.limits.output)")
	ErrReplaced  = errors.New("a file that it must not change was replaced from outside")
	ErrKilled    = errors.New("it was stopped")
)

// Start returns once the program runs. It ends with ctx.
func (s *Sandbox) Start(ctx context.Context, cmd Cmd) (*Process, error) {
	m, err := s.probe()
	if err != nil {
		return nil, err
	}
	return s.start(ctx, m, cmd)
}

// Run is Start and Wait.
func (s *Sandbox) Run(ctx context.Context, cmd Cmd) error {
	p, err := s.Start(ctx, cmd)
	if err != nil {
		return err
	}
	return p.Wait()
}

// allowance is the output that a program has left.
type allowance struct {
	exceeded func()

	mu   sync.Mutex // also lets Stdout and Stderr be one writer
	left int64
}

type countedWriter struct {
	*allowance
	to io.Writer
}

func (a *allowance) count(w io.Writer) io.Writer {
	if _, isFile := w.(*os.File); isFile || w == nil || a.left < 0 {
		return w
	}
	return countedWriter{a, w}
}

func (w countedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.to.Write(data[:min(int64(len(data)), w.left)])
	if w.left -= int64(n); err == nil && n < len(data) {
		w.exceeded()
		return n, ErrOutput
	}
	return n, err
}
