// Package hooks runs the owner's shell commands as an agent's hooks, in OpenHands' convention.
//
// A command learns of the event from one JSON object on its standard input, and from nothing
// else: no text of a user or a model becomes part of it. Exit code 0 passes, 2 blocks, and any
// other is a failure. It runs on the host, and all that it starts ends with it.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"paws/agentcore"
	"paws/agentcore/tether"
)

// DefaultTimeout is the time that a command has.
const DefaultTimeout = time.Minute

const (
	blockCode = 2
	maxOutput = 1 << 20
	// runaway is the output at which a command is ended. Below it, a wordy one can still block.
	runaway = 64 * maxOutput
)

// Command is a line for /bin/sh.
type Command struct {
	Line string
	// Dir should be a folder that the agent cannot write.
	Dir string
	// Env is its whole environment.
	Env     []string
	Timeout time.Duration
}

// input has OpenHands' names, and our own under metadata.
type input struct {
	EventType    string          `json:"event_type"`
	SessionID    string          `json:"session_id"`
	WorkingDir   string          `json:"working_dir"`
	Message      *string         `json:"message,omitempty"`
	ToolName     string          `json:"tool_name,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
	ToolResponse *toolResponse   `json:"tool_response,omitempty"`
	Metadata     metadata        `json:"metadata"`
}

type toolResponse struct {
	Text    string `json:"text"`
	IsError bool   `json:"is_error"`
}

type metadata struct {
	Person   string `json:"person"`
	Chat     string `json:"chat"`
	Owner    bool   `json:"owner"`
	Private  bool   `json:"private"`
	SentBack int    `json:"sent_back"`
}

func describe(point agentcore.Point, env agentcore.Env, about agentcore.Subject) input {
	in := input{
		SessionID: strconv.FormatInt(env.Conversation, 10), WorkingDir: env.Workspace, ToolName: about.Tool,
		Metadata: metadata{env.Person, env.Chat, env.Owner, env.Private, about.SentBack},
	}
	if about.Tool != "" {
		in.ToolInput = normalise(about.Arguments)
	}
	switch point {
	case agentcore.OnMessage:
		in.EventType, in.Message = "UserPromptSubmit", &about.Text
	case agentcore.BeforeTool:
		in.EventType = "PreToolUse"
	case agentcore.AfterTool:
		in.EventType, in.ToolResponse = "PostToolUse", &toolResponse{about.Text, about.IsError}
	case agentcore.OnFinish:
		in.EventType, in.Message = "Stop", &about.Text
	}
	return in
}

// normalise spells out needless escapes, so that a hook which greps sees the text that the tool
// will. Arguments that are not JSON become a string.
func normalise(arguments json.RawMessage) json.RawMessage {
	var value any = string(arguments)
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(string(arguments)), "{}")))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it then leaves value alone
	return json.RawMessage(encode(value))
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it holds nothing that JSON cannot
	return text.String()
}

// At returns the command as the Run of a hook at the given point.
func (c Command) At(point agentcore.Point) func(context.Context, agentcore.Env, agentcore.Subject) (agentcore.Verdict, error) {
	return func(ctx context.Context, env agentcore.Env, about agentcore.Subject) (agentcore.Verdict, error) {
		in := describe(point, env, about)
		tooMuch := errors.New("it printed more than 1 MiB")
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		stop := func() { cancel(tooMuch) }
		stdout, stderr := head{stop: stop}, head{stop: stop}
		code, err := c.run(ctx, in, &stdout, &stderr)
		verdict, unreadable := parse(stdout.String())
		switch complaint := strings.TrimSpace(stderr.String()); {
		case err != nil:
			return agentcore.Verdict{Reason: complaint}, err
		case code == blockCode:
			return agentcore.Verdict{Block: true, Reason: cmp.Or(verdict.Reason, complaint, stdout.String())}, nil
		case code != 0:
			return agentcore.Verdict{Reason: complaint}, fmt.Errorf("exit code %d", code)
		case stdout.total > maxOutput:
			return agentcore.Verdict{}, tooMuch
		}
		return verdict, unreadable
	}
}

func (c Command) run(ctx context.Context, in input, stdout, stderr *head) (code int, err error) {
	timeout := cmp.Or(c.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not finish in %s", timeout))
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.Line) //nolint:gosec // the owner's own line
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, strings.NewReader(encode(in)), stdout, stderr
	cmd.Env = append([]string{
		"OPENHANDS_EVENT_TYPE=" + in.EventType, "OPENHANDS_TOOL_NAME=" + in.ToolName,
		"OPENHANDS_SESSION_ID=" + in.SessionID, "OPENHANDS_PROJECT_DIR=" + in.WorkingDir,
	}, c.Env...)
	cmd.WaitDelay = 2 * time.Second // for what it has left in the background, holding its output open
	end, err := tether.Start(cmd)
	if err != nil {
		return 0, err
	}
	defer end()
	defer context.AfterFunc(ctx, end)()
	err = cmd.Wait()
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Exited():
		return cmd.ProcessState.ExitCode(), nil
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	}
	return 0, err
}

// parse reads what a command has printed. Anything that does not begin as a JSON object says nothing.
func parse(stdout string) (agentcore.Verdict, error) {
	if !strings.HasPrefix(strings.TrimSpace(stdout), "{") {
		return agentcore.Verdict{}, nil
	}
	var said struct {
		Decision, Reason, AdditionalContext string
		Continue                            *bool
	}
	if json.Unmarshal([]byte(stdout), &said) != nil {
		return agentcore.Verdict{}, errors.New("its output begins with { but is not the JSON of a decision")
	}
	verdict := agentcore.Verdict{Reason: said.Reason, Context: said.AdditionalContext, Block: said.Continue != nil && !*said.Continue}
	switch strings.ToLower(said.Decision) {
	case "deny", "block":
		verdict.Block = true
	case "", "allow", "approve":
	default:
		return agentcore.Verdict{}, errors.New("its decision is neither allow nor deny")
	}
	if verdict.Block {
		verdict.Reason, verdict.Context = cmp.Or(verdict.Reason, verdict.Context), ""
	}
	return verdict, nil
}

// head keeps the start of an output.
type head struct {
	text  []byte
	total int
	stop  func() // called for a runaway
}

func (h *head) Write(data []byte) (int, error) {
	h.text = append(h.text, data[:min(maxOutput-len(h.text), len(data))]...)
	if h.total += len(data); h.total > runaway {
		h.stop()
	}
	return len(data), nil
}

func (h *head) String() string { return string(h.text) }
