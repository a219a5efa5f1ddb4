package terminal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"paws/agentcore"
	"paws/agentcore/sandbox"
)

// RunScript runs a script to its end, in a bash of its own, with the rights and secrets that a
// command would have. It fails if the script prints more than maxOutput bytes, and masks nothing.
func (s *Shells) RunScript(ctx context.Context, env agentcore.Env, script string, maxOutput int64) (_ string, code int, err error) {
	cmd, err := Command(s.options.Sandbox, env, "bash", "--norc", "--noprofile", "-c", script)
	if err != nil {
		return "", 0, err
	}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.Limits = &output, &output, sandbox.Limits{Output: maxOutput}
	for name, value := range named(script, s.options.Secrets(ctx, env)) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	err = s.options.Sandbox.Run(ctx, cmd)
	if errors.Is(err, sandbox.ErrOutput) {
		return "", 0, fmt.Errorf("it printed more than %d KiB", maxOutput>>10)
	}
	if exit, ok := errors.AsType[*sandbox.ExitError](err); ok {
		code, err = exit.Code, nil
	}
	return output.String(), code, err
}
