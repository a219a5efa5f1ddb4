package terminal

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/pool"
)

//go:embed setup.bash
var setup string

const (
	startPatience = time.Minute
	// promptPause is how long a line that looks like a question must stand before the model is shown it.
	promptPause = time.Second
)

// shell is one bash on a terminal. It reports each command's end with an escape sequence, in order with the output.
type shell struct {
	*pool.Life
	changed chan struct{}
	nonce   string

	// Set by the call that starts it.
	previous *shell
	process  *sandbox.Process
	limits   sandbox.Limits

	mu         sync.Mutex
	transcript *Transcript
	protected  []string
	id         int // of the last command
	running    bool
	status     int
	finished   time.Time
	dir, home  string
	printed    int64 // bytes since the last command began
	ended      error
	deadline   *time.Timer
}

func newShell(previous *shell) *shell {
	return &shell{Life: pool.NewLife(), previous: previous, changed: make(chan struct{}, 1), nonce: rand.Text(), transcript: NewTranscript("", nil, nil)}
}

func (sh *shell) isRunning() bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.running
}

// Activity keeps the pool from ending a shell whose command goes on.
func (sh *shell) Activity() (busy bool, ended time.Time) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.running, sh.finished
}

// Protected implements Program.
func (sh *shell) Protected() []string {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.protected
}

func stopTimer(t *time.Timer) {
	if t != nil {
		t.Stop()
	}
}

// start starts the shell, unless it has been. It returns what the model should know of a new one.
func (sh *shell) start(options Options, env agentcore.Env, secrets map[string]string) (note string, err error) {
	if !sh.Begin() {
		return "", nil
	}
	sh.limits = options.Sandbox.Limits()
	home := options.Sandbox.Inside(env.Workspace)
	note, dir := sh.inherit(home)
	if len(secrets) > 0 {
		note += "[Secret variables, set for a command that names them: " + strings.Join(slices.Sorted(maps.Keys(secrets)), " ") + "]\n"
	}
	cmd, err := Command(options.Sandbox, env, "bash", "--norc", "--noprofile", "--noediting", "-i")
	cmd.Terminal, cmd.Env = true, append(cmd.Env, "PYTHON_BASIC_REPL=1", `PROMPT_COMMAND=eval "$__paws_setup"`,
		"__paws_setup=__paws_nonce="+sh.nonce+" __paws_id=0\ncd "+quote(dir)+"\n"+setup)
	sh.mu.Lock()
	sh.home, sh.dir, sh.protected, sh.running = home, dir, cmd.Protect, true
	sh.transcript = NewTranscript(env.Workspace, options.Mask, sh.finish)
	sh.mu.Unlock()
	if err == nil {
		sh.process, err = options.Sandbox.Start(sh.Context(), cmd)
	}
	if err != nil {
		sh.close(err)
		return "", fmt.Errorf("start a shell: %w", err)
	}
	go sh.read()
	if sh.wait(startPatience); sh.isRunning() || !sh.Alive() {
		sh.End(errors.New("it did not start"))
		sh.AwaitEnd()
		return "", fmt.Errorf("start a shell: %s", sh.report())
	}
	sh.report() // what bash says at its start is of no use
	if now := sh.directory(); dir != home && now != dir {
		return "", fmt.Errorf("the command was not run, because the last shell has ended and its directory, %s, is gone; the new one is in %s", dir, now)
	}
	return note, nil
}

func (sh *shell) directory() string {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.dir
}

// inherit returns what the previous shell left untold, and its directory.
func (sh *shell) inherit(home string) (note, dir string) {
	old := sh.previous
	if sh.previous = nil; old == nil {
		return "[New shell in " + home + "]\n", home
	}
	old.AwaitEnd()
	old.mu.Lock()
	defer old.mu.Unlock()
	why := context.Cause(old.Context())
	if dir = old.dir; dir == "" || errors.Is(why, errReset) {
		dir = home
	}
	return old.transcript.Take(false) + fmt.Sprintf("[New shell in %s. The last one's variables and processes are gone: %v.]\n", dir, why), dir
}

// read takes in the terminal's output for as long as the shell lives.
func (sh *shell) read() {
	terminal := sh.process.Terminal
	stop := context.AfterFunc(sh.Context(), func() { _ = terminal.SetDeadline(time.Now()) })
	defer stop()
	buffer := make([]byte, 4<<10)
	for {
		n, err := terminal.Read(buffer)
		sh.mu.Lock()
		sh.transcript.Add(buffer[:n])
		if sh.printed += int64(n); sh.printed > sh.limits.Output && sh.limits.Output > 0 {
			sh.End(sandbox.ErrOutput)
		}
		sh.mu.Unlock()
		sh.notify()
		if err != nil {
			break
		}
	}
	err := sh.process.Wait()
	if _ = terminal.Close(); err == nil {
		err = &sandbox.ExitError{}
	}
	sh.close(err)
}

func (sh *shell) close(why error) {
	defer sh.Gone(why)
	sh.End(why)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.ended, sh.running, sh.protected = context.Cause(sh.Context()), false, nil
	sh.transcript.Close()
	stopTimer(sh.deadline)
	sh.notify()
}

func (sh *shell) notify() {
	select {
	case sh.changed <- struct{}{}:
	default:
	}
}

// finish is given each operating-system escape sequence, with mu held.
func (sh *shell) finish(sequence string) {
	rest, ours := strings.CutPrefix(sequence, sh.nonce+";"+strconv.Itoa(sh.id)+";")
	if !ours || !sh.running {
		return
	}
	status, dir, _ := strings.Cut(rest, ";")
	sh.status, _ = strconv.Atoi(status)
	sh.dir, sh.running, sh.finished = dir, false, time.Now()
	stopTimer(sh.deadline)
	sh.process.Rest()
}

// wait returns when the command has ended, seems to be asking something, or has had its time.
func (sh *shell) wait(patience time.Duration) {
	timeout := time.After(patience)
	for {
		sh.mu.Lock()
		running, asking := sh.running, sh.id > 0 && sh.transcript.screen.asks()
		sh.mu.Unlock()
		if !running {
			return
		}
		var pause <-chan time.Time
		if asking {
			pause = time.After(promptPause)
		}
		select {
		case <-sh.changed:
		case <-pause:
			return
		case <-timeout:
			return
		}
	}
}
