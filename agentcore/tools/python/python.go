// Package python is the tool with which the model runs Python, keeping its variables from call to call.
//
// Each person has their own interpreter in each conversation, inside the sandbox and with the
// terminal's rights, less its named secrets. It starts on first use and ends when it has been
// idle, on Stop, and with paws. Code is never run twice, and the model is told when state is lost.
package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/tools/terminal"
)

const (
	program        = "python3"
	defaultTimeout = time.Minute
	maxTimeout     = 10 * time.Minute
	maxCode        = 1 << 20
)

// Options configure the tool. Only Sandbox is required.
type Options struct {
	Sandbox *sandbox.Sandbox
	Mask    *agentcore.Secrets
	// Idle is how long an unused interpreter lives: 30 minutes if zero.
	Idle time.Duration
	// Max bounds the live interpreters: 32 if zero.
	Max int
}

// Interpreters holds every conversation's interpreters.
type Interpreters struct {
	*terminal.Programs[*interpreter]
	options Options
}

// New returns a set of interpreters, none of them started.
func New(options Options) *Interpreters {
	return &Interpreters{terminal.NewPrograms("interpreters", options.Max, options.Idle, newInterpreter), options}
}

// Available reports whether the sandbox has Python.
func (s *Interpreters) Available() bool { return s.options.Sandbox.Has(program) }

type arguments struct {
	Code    string  `json:"code"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"seconds until the code is interrupted; 60 by default, 600 at most"`
	Reset   bool    `json:"reset,omitempty" jsonschema:"start a new interpreter first"`
}

const description = "Run Python in the workspace. Variables and imports persist between calls. You get what it prints, " +
	"and the value of its last expression. Open matplotlib figures are saved and named, for send_file. There is no input()."

// Tool returns the python tool.
func (s *Interpreters) Tool() agentcore.Tool {
	tool := agentcore.NewTool("python", description, agentcore.Acts,
		func(ctx context.Context, env agentcore.Env, args arguments) (agentcore.Output, error) {
			text, err := s.run(ctx, env, args)
			return agentcore.Output{Text: text}, err
		})
	tool.OnDemand, tool.Brief, tool.Assess = true, "run {code}, keeping variables; plots", assess
	return tool
}

// assess shows the code and does not judge it. As for a script in the terminal, the sandbox is the boundary.
func assess(_ agentcore.Env, text json.RawMessage) (agentcore.Assessment, error) {
	var args arguments
	if err := json.Unmarshal(text, &args); err != nil {
		return agentcore.Assessment{}, fmt.Errorf("%w for python: %w", agentcore.ErrArguments, err)
	}
	if args.Reset {
		args.Code = "# in a new interpreter\n" + args.Code
	}
	return agentcore.Assessment{Action: args.Code}, nil
}

func (s *Interpreters) run(ctx context.Context, env agentcore.Env, args arguments) (string, error) {
	if len(args.Code) > maxCode {
		return "", errors.New("the code is longer than 1 MiB; keep data in files")
	}
	k := terminal.KeyOf(env)
	if args.Reset {
		s.Reset(k)
	}
	in, err := s.Acquire(k)
	if err != nil {
		return "", err
	}
	defer s.Release(in)
	defer context.AfterFunc(ctx, func() { in.End(sandbox.ErrKilled) })()
	timeout := defaultTimeout
	if args.Timeout > 0 {
		timeout = time.Duration(min(args.Timeout, maxTimeout.Seconds()) * float64(time.Second))
	}
	if limit := s.options.Sandbox.Limits().Time; limit > 0 {
		timeout = min(timeout, limit)
	}
	text, err := in.start(s.options, env)
	if err == nil && ctx.Err() == nil {
		text += in.run(args.Code, timeout)
	}
	if ctx.Err() != nil {
		in.End(sandbox.ErrKilled)
		in.AwaitEnd()
		return "", context.Cause(ctx)
	}
	return text, err
}
