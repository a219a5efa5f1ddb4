package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const helperName = "paws-sandbox"

// Main must be the first call in a program's main function, and in the TestMain of tests
// that start sandboxes. It returns at once, unless the process was started as a
// sandbox's helper: then it never returns.
func Main() {
	if len(os.Args) == 0 || os.Args[0] != helperName {
		return
	}
	runtime.LockOSThread() // keeps the first thread, which cannot exit, from being the confined one
	paws := os.NewFile(lineFD, "paws")
	orders := json.NewDecoder(paws)
	var p plan
	if err := orders.Decode(&p); err != nil {
		syscall.Exit(1)
	}
	last := p.carryOut(orders)
	if p.Scratch != "" {
		_ = os.RemoveAll(p.Scratch)
	}
	_ = json.NewEncoder(paws).Encode(last) // paws may be gone
	syscall.Exit(0)
}

func helperCommand(ctx context.Context) (*exec.Cmd, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	// The settings shorten the start of a process that has little to do. The flag makes a binary that
	// forgot to call Main fail at once, where a test would otherwise run itself without end.
	cmd.Args, cmd.Env, cmd.Dir = []string{helperName, "--sandbox-helper"}, []string{"GOMAXPROCS=1", "GOGC=off"}, "/"
	return cmd, nil
}

// carryOut runs the program, and returns when none of its processes is left.
func (p *plan) carryOut(orders *json.Decoder) outcome {
	ends := make(chan outcome, 4) // one place for each goroutine that can end the run
	listener, err := p.prepare(ends)
	pid := 0
	if err == nil {
		pid, err = p.spawn()
	}
	if err != nil {
		_, _ = unix.Write(lineFD, []byte{failed})
		return outcome{Error: err.Error()}
	}
	var rights []byte
	if listener != 0 {
		rights = unix.UnixRights(listener)
	}
	_ = unix.Sendmsg(lineFD, []byte{running}, rights, nil, 0) // if paws is gone, relay finds out
	for fd := range firstExtraFD + p.ExtraFiles {
		if fd != lineFD && fd != 2 { // so that the other end sees the program close them
			_ = unix.Close(fd)
		}
	}
	gone := make(chan struct{})
	program := &rest{program: pid, changed: make(chan struct{}, 1)}
	go reap(program, ends, gone)
	go relay(orders, program, ends)
	go func() {
		err := p.Limits.watch(program, func() { debug.SetGCPercent(25) })
		ends <- outcome{Error: err.Error()}
	}()
	last := <-ends
	if p.Tier != Namespaces { // there the kernel does it, when we exit
		killAll(pid, gone)
	}
	if p.Finally != nil {
		_ = exec.Command(p.Finally[0], p.Finally[1:]...).Run() // it fails if there was nothing left to do
	}
	return last
}

// spawn starts the program from a thread that confines itself first, and then ends. The helper's other threads stay free.
func (p *plan) spawn() (pid int, err error) {
	os.Clearenv()
	for _, setting := range p.Env {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return 0, fmt.Errorf("set the variable %q: %w", name, err)
		}
	}
	if err := os.Chdir(p.Mounts[0].At); err != nil && p.Tier != Docker {
		return 0, err
	}
	path, err := exec.LookPath(p.Args[0])
	if err != nil {
		return 0, err
	}
	files := []uintptr{0, 1, 2}
	for i := range p.ExtraFiles {
		files = append(files, uintptr(firstExtraFD+i))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = p.confineThread(); err != nil {
			return
		}
		attributes := &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal}}
		if pid, err = syscall.ForkExec(path, p.Args, attributes); err != nil {
			err = fmt.Errorf("run %s: %w", p.Args[0], err)
		}
	}()
	<-done
	keepRoomForThreads()
	return pid, err
}

// reap collects the program and its orphans, and closes gone when there are none.
func reap(r *rest, ends chan<- outcome, gone chan<- struct{}) {
	defer close(gone)
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WCONTINUED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case pid != r.program:
		case status.Signaled():
			ends <- outcome{Code: 128 + int(status.Signal())}
		case status.Exited():
			ends <- outcome{Code: status.ExitStatus()}
		default:
			r.report(status.Stopped())
		}
	}
}

// relay passes signals on, until paws hangs up or dies.
func relay(orders *json.Decoder, r *rest, ends chan<- outcome) {
	for {
		var signal syscall.Signal
		if err := orders.Decode(&signal); err != nil {
			ends <- outcome{Error: ErrKilled.Error()}
			return
		}
		if signal == orderRest || signal == orderWake {
			r.order(signal == orderRest)
		} else {
			_ = unix.Kill(-r.program, signal) // it may just have ended
		}
	}
}

// lowerLimit never raises one, which would need a privilege.
func lowerLimit(resource int, soft, hard int64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(resource, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(uint64(soft), limit.Max), Max: min(uint64(hard), limit.Max)})
}

func (l Limits) limitFiles() error {
	return errors.Join(lowerLimit(unix.RLIMIT_CORE, 0, 0), lowerLimit(unix.RLIMIT_FSIZE, l.FileSize, l.FileSize))
}
