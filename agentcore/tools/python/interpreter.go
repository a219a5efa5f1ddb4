package python

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/pool"
	"paws/agentcore/tools/terminal"
)

//go:embed driver.py
var driver string

const (
	startPatience = time.Minute
	// Code that has not ended after so many interrupts, a second apart, is killed.
	interrupts = 5
)

// interpreter is one Python that runs driver.py.
type interpreter struct {
	*pool.Life
	ready chan struct{} // the driver waits for code
	note  string        // what the model is told of its start

	process *sandbox.Process
	orders  *os.File

	mu         sync.Mutex
	transcript *terminal.Transcript
	protected  []string
	limit      int64 // of printed
	printed    int64 // bytes since the last call began
}

func newInterpreter(previous *interpreter) *interpreter {
	in := &interpreter{Life: pool.NewLife(), ready: make(chan struct{}, 1), note: "[New interpreter]\n"}
	if previous != nil {
		in.note = fmt.Sprintf("[New interpreter. The last one's variables are gone: %v.]\n", context.Cause(previous.Context()))
	}
	return in
}

// Protected implements terminal.Program.
func (in *interpreter) Protected() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.protected
}

// start starts the interpreter, unless it has been. It returns what the model should know of a new one.
func (in *interpreter) start(options Options, env agentcore.Env) (note string, err error) {
	if !in.Begin() {
		return "", nil
	}
	if err := in.launch(options, env); err != nil {
		in.Gone(err)
		return "", fmt.Errorf("start Python: %w", err)
	}
	go in.await()
	if !in.wait(startPatience) || !in.Alive() {
		in.End(errors.New("it did not start"))
		in.AwaitEnd()
		return "", fmt.Errorf("start Python: %s%w", in.take(), context.Cause(in.Context()))
	}
	return in.note, nil
}

func (in *interpreter) launch(options Options, env agentcore.Env) error {
	nonce := rand.Text()
	cmd, err := terminal.Command(options.Sandbox, env, program, "-u", "-c", driver, nonce)
	if err != nil {
		return err
	}
	in.mu.Lock()
	in.protected, in.limit = cmd.Protect, options.Sandbox.Limits().Output
	in.transcript = terminal.NewTranscript(env.Workspace, options.Mask, func(sequence string) {
		if sequence == nonce && len(in.ready) == 0 {
			in.ready <- struct{}{}
		}
	})
	in.mu.Unlock()
	theirs, orders, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd.Env = append(cmd.Env, "MPLBACKEND=agg")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Limits.Output = theirs, in, in, sandbox.Unlimited // each call has its own
	if in.process, err = options.Sandbox.Start(in.Context(), cmd); err != nil {
		return errors.Join(err, orders.Close())
	}
	in.orders = orders
	return nil
}

// Write takes in the interpreter's output.
func (in *interpreter) Write(data []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.transcript.Add(data)
	if in.printed += int64(len(data)); in.limit > 0 && in.printed > in.limit {
		in.End(sandbox.ErrOutput)
	}
	return len(data), nil
}

func (in *interpreter) await() {
	why := cmp.Or[error](in.process.Wait(), &sandbox.ExitError{})
	defer in.Gone(why)
	_ = in.orders.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.protected = nil
	in.transcript.Close()
}

// wait reports whether the driver became ready, or the interpreter ended, in time.
func (in *interpreter) wait(patience time.Duration) bool {
	select {
	case <-in.ready:
	case <-in.Context().Done():
	case <-time.After(patience):
		return false
	}
	return true
}

func (in *interpreter) take() string {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.printed = 0
	return in.transcript.Take(false)
}

func (in *interpreter) run(code string, timeout time.Duration) string {
	in.process.Wake()
	defer in.process.Rest()
	_ = in.orders.SetWriteDeadline(time.Now().Add(startPatience)) // it fails if the write will
	if json.NewEncoder(in.orders).Encode(code) != nil {
		in.End(errors.New("it took no more code"))
	}
	state := ""
	for sent, patience := 0, timeout; !in.wait(patience); sent, patience = sent+1, time.Second {
		if sent == interrupts {
			in.End(fmt.Errorf("the code ran for %v and could not be interrupted", timeout))
		}
		_ = in.process.Signal(syscall.SIGINT) // wait tells if it has ended
		state = fmt.Sprintf("[Interrupted after %v. Variables are kept.]", timeout)
	}
	if !in.Alive() {
		in.AwaitEnd()
		state = fmt.Sprintf("[The interpreter ended, and its variables are gone: %v.]", context.Cause(in.Context()))
	}
	return cmp.Or(in.take()+state, "[No output]")
}
