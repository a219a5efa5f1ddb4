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
	ctx     context.Context // ends with the shell
	cancel  context.CancelCauseFunc
	changed chan struct{}
	nonce   string

	users int
	used  time.Time

	turn     sync.Mutex // held for a whole call; guards what follows
	begun    bool
	previous *shell
	process  *sandbox.Process
	limits   sandbox.Limits

	life sync.Mutex // held from the start until no process is left

	mu             sync.Mutex
	screen         screen
	output         output
	protected      []string
	id             int // of the last command
	running        bool
	status         int
	finished       time.Time
	dir, home      string
	printed        int64 // bytes since the last command began
	ended          error
	idle, deadline *time.Timer
}

func newShell(previous *shell) *shell {
	sh := &shell{previous: previous, changed: make(chan struct{}, 1), nonce: rand.Text()}
	sh.ctx, sh.cancel = context.WithCancelCause(context.Background())
	return sh
}

func (sh *shell) alive() bool { return sh.ctx.Err() == nil }

// awaitEnd returns when a cancelled shell has no process left.
func (sh *shell) awaitEnd() {
	sh.life.Lock()
	defer sh.life.Unlock()
}

func (sh *shell) isRunning() bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.running
}

func (sh *shell) finishedAt() time.Time {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.finished
}

func (sh *shell) protectedPaths() []string {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return sh.protected
}

func (sh *shell) setTimer(after time.Duration, f func()) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if stopTimer(sh.idle); sh.alive() {
		sh.idle = time.AfterFunc(after, f)
	}
}

func stopTimer(t *time.Timer) {
	if t != nil {
		t.Stop()
	}
}

// start starts the shell, unless it has been. It returns what the model should know of a new one.
func (sh *shell) start(options Options, env agentcore.Env, secrets map[string]string) (note string, err error) {
	if sh.begun {
		return "", nil
	}
	sh.begun, sh.limits = true, options.Sandbox.Limits()
	home := options.Sandbox.Inside(env.Workspace)
	note, dir := sh.inherit(home)
	if len(secrets) > 0 {
		note += "[Secret variables, set for a command that names them: " + strings.Join(slices.Sorted(maps.Keys(secrets)), " ") + "]\n"
	}
	cmd, err := sh.command(env, home, dir)
	sh.mu.Lock()
	sh.home, sh.dir, sh.protected, sh.running = home, dir, cmd.Protect, true
	sh.output = output{workspace: env.Workspace}
	sh.screen = screen{mask: options.Mask, text: sh.output.add, sequence: sh.finish}
	sh.mu.Unlock()
	sh.life.Lock()
	if err == nil {
		sh.process, err = options.Sandbox.Start(sh.ctx, cmd)
	}
	if err != nil {
		sh.close(err)
		return "", fmt.Errorf("start a shell: %w", err)
	}
	go sh.read()
	if sh.wait(startPatience); sh.isRunning() || !sh.alive() {
		sh.cancel(errors.New("it did not start"))
		sh.awaitEnd()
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
	old.awaitEnd()
	old.mu.Lock()
	defer old.mu.Unlock()
	why := context.Cause(old.ctx)
	if dir = old.dir; dir == "" || errors.Is(why, errReset) {
		dir = home
	}
	return old.output.take() + fmt.Sprintf("[New shell in %s. The last one's variables and processes are gone: %v.]\n", dir, why), dir
}

func (sh *shell) command(env agentcore.Env, home, dir string) (sandbox.Cmd, error) {
	cmd := sandbox.Cmd{
		Args: []string{"bash", "--norc", "--noprofile", "--noediting", "-i"},
		Env: []string{
			`PROMPT_COMMAND=eval "$__paws_setup"`, "__paws_setup=__paws_nonce=" + sh.nonce + " __paws_id=0\ncd " + quote(dir) + "\n" + setup,
			"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_EDITOR=true", "EMAIL=paws@localhost", "PYTHON_BASIC_REPL=1",
		},
		Workspace: env.Workspace, Network: true, Terminal: true,
		Limits: sandbox.Limits{Time: sandbox.Unlimited}, // each command has its own
	}
	if env.Private { // in a group, one person's dot files would steer another's programs
		cmd.Env = append(cmd.Env, "HOME="+home)
	}
	if env.Owner {
		return cmd, nil
	}
	var err error
	cmd.Protect, err = ProtectedPaths(env.Workspace)
	return cmd, err
}

// read takes in the terminal's output for as long as the shell lives.
func (sh *shell) read() {
	terminal := sh.process.Terminal
	stop := context.AfterFunc(sh.ctx, func() { _ = terminal.SetDeadline(time.Now()) })
	defer stop()
	buffer := make([]byte, 4<<10)
	for {
		n, err := terminal.Read(buffer)
		sh.mu.Lock()
		sh.screen.write(buffer[:n])
		if sh.printed += int64(n); sh.printed > sh.limits.Output && sh.limits.Output > 0 {
			sh.cancel(sandbox.ErrOutput)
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
	defer sh.life.Unlock()
	sh.cancel(why)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.ended, sh.running, sh.protected = context.Cause(sh.ctx), false, nil
	sh.screen.flush(false)
	sh.output.closeFile()
	stopTimer(sh.idle)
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
}

// wait returns when the command has ended, seems to be asking something, or has had its time.
func (sh *shell) wait(patience time.Duration) {
	timeout := time.After(patience)
	for {
		sh.mu.Lock()
		running, asking := sh.running, sh.id > 0 && sh.screen.asks()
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
