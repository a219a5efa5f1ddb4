package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Process is a running program, with all that it has started. Those end when it does.
type Process struct {
	// Terminal is the other end of the program's terminal, if it has one. The caller closes it.
	Terminal *os.File

	helper  *exec.Cmd
	line    line
	cancel  context.CancelCauseFunc
	proxy   sync.WaitGroup
	cleanup []func()
	done    chan struct{}
	err     error // set before done is closed
}

// Wait returns once no process is left: nil, an *ExitError, one of this package's
// reasons, or the cause of the context's end. It may be called any number of times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends every process, and returns when they are gone.
func (p *Process) Kill() {
	p.cancel(ErrKilled)
	<-p.done
}

// Signal sends a signal to the program's process group.
func (p *Process) Signal(signal syscall.Signal) error { return p.line.send(signal) }

func (s *Sandbox) start(ctx context.Context, m *method, cmd Cmd) (*Process, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	p := &Process{done: make(chan struct{})}
	ctx, p.cancel = context.WithCancelCause(ctx)
	cmd.Limits = cmd.Limits.or(s.options.Limits)
	if cmd.Limits.Time > 0 {
		timer := time.AfterFunc(cmd.Limits.Time, func() { p.cancel(ErrTime) })
		p.cleanup = append(p.cleanup, func() { timer.Stop() })
	}
	err := s.launch(ctx, m, cmd, p)
	if err == nil {
		go p.await(ctx)
		return p, nil
	}
	if p.cancel(err); p.helper != nil && p.helper.Process != nil {
		_ = p.helper.Wait() // err says more
	}
	if p.Terminal != nil {
		_ = p.Terminal.Close()
	}
	p.release()
	return nil, context.Cause(ctx)
}

func (s *Sandbox) launch(ctx context.Context, m *method, cmd Cmd, p *Process) error {
	plan, err := s.plan(m, cmd)
	if err != nil {
		return err
	}
	if m.tier == Landlock || m.tier == Seatbelt || m.tier == Off {
		if err := plan.makeScratch(); err != nil {
			return err
		}
		p.cleanup = append(p.cleanup, func() { _ = os.RemoveAll(plan.Scratch) }) // if the helper could not
	}
	if m.tier == Namespaces && len(cmd.Protect) > 0 {
		release, err := s.placeholders.hold(plan.Workspace, cmd.Protect)
		if p.cleanup = append(p.cleanup, release); err != nil {
			return fmt.Errorf("protect the workspace's instructions: %w", err)
		}
	}
	if err := s.wrap(ctx, plan, p); err != nil {
		return err
	}
	if err := p.startHelper(ctx, m, cmd, plan); err != nil {
		return err
	}
	socket, err := p.line.begin(plan)
	if err != nil || socket == nil {
		return err
	}
	defer socket.Close()
	l, err := net.FileListener(socket)
	if err == nil {
		p.proxy.Go(func() { s.options.Guard.Proxy(ctx, l) })
	}
	return err
}

// wrap puts the outside program that does the confining, if the tier has one, in front of the arguments.
func (s *Sandbox) wrap(ctx context.Context, plan *plan, p *Process) error {
	switch plan.Tier {
	case Docker:
		return plan.inDocker(s.options.Image)
	case Seatbelt:
		port := 0
		if plan.Network {
			l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				return err
			}
			port = l.Addr().(*net.TCPAddr).Port
			p.proxy.Go(func() { s.options.Guard.Proxy(ctx, l) })
		}
		plan.inSeatbelt(port)
	}
	return nil
}

func (p *Process) startHelper(ctx context.Context, m *method, cmd Cmd, plan *plan) (err error) {
	var theirs *os.File
	if p.line, theirs, err = newLine(); err != nil {
		return err
	}
	defer theirs.Close()
	p.cleanup = append(p.cleanup, func() { _ = p.line.conn.Close() })
	trees, err := m.lend(plan)
	defer closeAll(trees)
	if err != nil {
		return err
	}
	h, err := helperCommand(ctx)
	if err != nil {
		return err
	}
	p.helper, h.SysProcAttr = h, m.attributes()
	h.ExtraFiles = slices.Concat([]*os.File{theirs}, cmd.ExtraFiles, trees)
	h.WaitDelay = 10 * time.Second
	h.Cancel = func() error {
		if m.tier == Namespaces { // the kernel ends a namespace with its first process
			return h.Process.Kill()
		}
		return p.line.conn.CloseWrite()
	}
	output := &allowance{left: cmd.Limits.Output, exceeded: func() { p.cancel(ErrOutput) }}
	h.Stdin, h.Stdout, h.Stderr = cmd.Stdin, output.count(cmd.Stdout), output.count(cmd.Stderr)
	if cmd.Terminal {
		var tty *os.File
		if p.Terminal, tty, err = openTerminal(); err != nil {
			return fmt.Errorf("open a terminal: %w", err)
		}
		defer tty.Close()
		h.Stdin, h.Stdout, h.Stderr, plan.TerminalName = tty, tty, tty, tty.Name()
	}
	if err := h.Start(); err != nil {
		return err
	}
	return m.handOverStreams(h.Process.Pid, plan)
}

// openTerminal returns a master that honours deadlines and Close, which the library's does not.
func openTerminal() (master, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	_ = pty.Setsize(blocking, &pty.Winsize{Rows: 50, Cols: 200}) // programs cope without a size
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, tty.Close())
	}
	_ = unix.SetNonblock(fd, true) // cannot fail on an open descriptor
	return os.NewFile(uintptr(fd), "terminal"), tty, nil
}

func (p *Process) await(ctx context.Context) {
	defer close(p.done)
	defer p.release()
	err := p.helper.Wait()
	last, lineErr := p.line.outcome()
	switch {
	case ctx.Err() != nil:
		p.err = context.Cause(ctx)
	case lineErr != nil:
		p.err = fmt.Errorf("the sandbox was ended from outside or within: %w", errors.Join(err, lineErr))
	case last.Error != "":
		p.err = last.err()
	case last.Code != 0:
		p.err = &ExitError{last.Code}
	default:
		p.err = err
	}
}

func (p *Process) release() {
	p.cancel(ErrKilled)
	p.proxy.Wait()
	for _, f := range p.cleanup {
		f()
	}
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
