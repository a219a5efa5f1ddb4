// Package terminal is the tool with which the model runs commands.
//
// Each person has their own bash in each conversation, inside the sandbox. It starts on first
// use and ends when it has been idle, on Stop, and with paws. A command is never run twice.
// All that reaches the shell or a program in it is in the argument "command", so whoever
// judges that argument has seen everything. Secrets are masked before output is cut or saved.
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
)

const (
	defaultWait = 30 * time.Second
	inputWait   = 5 * time.Second
	maxWait     = 10 * time.Minute
	maxCommand  = 1 << 20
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

// Shells holds every conversation's shells.
type Shells struct {
	*Programs[*shell]
	options Options
}

// New returns a set of shells, none of them started.
func New(options Options) *Shells {
	if options.Secrets == nil {
		options.Secrets = func(context.Context, agentcore.Env) map[string]string { return nil }
	}
	return &Shells{NewPrograms("shells", options.MaxShells, options.Idle, newShell), options}
}

type arguments struct {
	Command string  `json:"command"`
	IsInput bool    `json:"is_input,omitempty"`
	Timeout float64 `json:"timeout,omitempty"`
	Reset   bool    `json:"reset,omitempty"`
}

const description = "Run bash in the workspace; directory and variables persist. " +
	"After timeout seconds (default 30) a command keeps running: then send an empty command to wait, " +
	"C-c to interrupt, or text with is_input to type. Start servers with &. reset restarts the shell."

// Tool returns the terminal tool.
func (s *Shells) Tool() agentcore.Tool {
	return agentcore.NewTool("terminal", description, agentcore.Acts,
		func(ctx context.Context, env agentcore.Env, args arguments) (agentcore.Output, error) {
			text, err := s.run(ctx, env, args)
			return agentcore.Output{Text: text}, err
		})
}

func (s *Shells) run(ctx context.Context, env agentcore.Env, args arguments) (string, error) {
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case len(args.Command) > maxCommand:
		return "", errors.New("the command is longer than 1 MiB; write a script with file_editor, and run that")
	case strings.ContainsRune(args.Command, 0):
		return "", errors.New(`a command cannot hold a NUL character; use printf '\0'`)
	}
	secrets := s.options.Secrets(ctx, env)
	k := KeyOf(env, slices.Collect(maps.Keys(secrets))...)
	s.MakeWay(env, args.Command)
	if args.Reset {
		s.Reset(k)
	}
	_, isKey := controlKey(args.Command)
	isCommand := !args.IsInput && !isKey && strings.TrimSpace(args.Command) != ""
	sh, err := s.acquire(k, isCommand)
	if err != nil {
		return "", err
	}
	if sh == nil {
		return "[Nothing is running. Send a command, without is_input.]", nil
	}
	defer s.Release(sh)
	stop := context.AfterFunc(ctx, func() { s.Stop(env.Conversation) })
	defer stop()
	text, err := s.converse(sh, env, args, secrets, isCommand)
	if ctx.Err() != nil {
		s.Stop(env.Conversation)
		sh.AwaitEnd()
		return "", context.Cause(ctx)
	}
	return text, err
}

// acquire returns the key's shell for the caller's sole use. Unless it is for a command, that may have ended, or be nil.
func (s *Shells) acquire(k Key, forCommand bool) (*shell, error) {
	if forCommand {
		return s.Acquire(k)
	}
	sh, _ := s.pool.Existing(k)
	return sh, nil
}

func (s *Shells) converse(sh *shell, env agentcore.Env, args arguments, secrets map[string]string, isCommand bool) (string, error) {
	wait, note := defaultWait, ""
	var err error
	switch key, isKey := controlKey(args.Command); {
	case isCommand:
		if note, err = sh.start(s.options, env, secrets); err == nil {
			err = sh.submit(args.Command, secrets)
		}
	case !sh.isRunning():
		if args.Command != "" {
			note = "[Nothing was running, so nothing was typed.]\n"
		}
	case isKey:
		wait, err = inputWait, sh.write(key)
	case args.IsInput && args.Command != "":
		wait, err = inputWait, sh.typeText(args.Command)
	}
	if err != nil {
		return "", err
	}
	if args.Timeout > 0 {
		wait = time.Duration(min(max(args.Timeout, 0.1), maxWait.Seconds()) * float64(time.Second))
	}
	sh.wait(wait)
	return note + sh.report(), nil
}

// controlKey knows only keys that cannot edit a line, which would make what runs differ from what was judged.
func controlKey(command string) (string, bool) {
	name := strings.ToLower(strings.TrimSpace(command))
	for _, prefix := range []string{"c-", "ctrl-", "ctrl+", "^"} {
		if letter, ok := strings.CutPrefix(name, prefix); ok && len(letter) == 1 && strings.Contains(`cdz\`, letter) {
			return string(letter[0] & 0x1f), true
		}
	}
	return "", false
}

// report hands over the output that the model has not seen, and says how things stand.
func (sh *shell) report() string {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	var state string
	switch {
	case sh.ended != nil:
		state = fmt.Sprintf("The shell ended, with all its processes: %v. The next command starts a new one.", sh.ended)
	case sh.running:
		state = "Still running. Send an empty command to wait, text with is_input to type, C-c to interrupt, or C-z and then bg to go on in the background."
	case sh.dir == sh.home:
		state = fmt.Sprintf("exit code %d", sh.status)
	default:
		state = fmt.Sprintf("exit code %d, in %s", sh.status, cmp.Or(sh.dir, "an unknown directory"))
	}
	return sh.transcript.Take(sh.running) + "[" + state + "]"
}
