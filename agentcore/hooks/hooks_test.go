package hooks_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/agentcore"
	"paws/agentcore/hooks"
	"paws/agentcore/sandbox/sandboxtest"
)

func command(t *testing.T, line string) hooks.Command {
	return hooks.Command{Line: line, Dir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin"}}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		line    string
		want    agentcore.Verdict
		failure string
	}{
		{line: "echo fine; echo noise >&2"},
		{line: "echo noise; echo no >&2; exit 2", want: agentcore.Verdict{Block: true, Reason: "no"}},
		{line: "printf no; exit 2", want: agentcore.Verdict{Block: true, Reason: "no"}},
		{line: `echo '{"decision":"allow","reason":"no"}'; exit 2`, want: agentcore.Verdict{Block: true, Reason: "no"}},
		{line: `echo '{"decision":"DENY","reason":"no"}'`, want: agentcore.Verdict{Block: true, Reason: "no"}},
		{line: `echo '{"continue":false,"additionalContext":"no"}'`, want: agentcore.Verdict{Block: true, Reason: "no"}},
		{line: `echo '{"additionalContext":"more"}'`, want: agentcore.Verdict{Context: "more"}},
		{line: "echo why >&2; exit 1", want: agentcore.Verdict{Reason: "why"}, failure: "exit code 1"},
		{line: "./missing 2>/dev/null", failure: "exit code 127"},
		{line: "kill -s KILL $$", failure: "killed"},
		{line: `echo '{"decision":"deny"'`, failure: "not the JSON"},
		{line: `echo '{"decision":"dney"}'`, failure: "neither"},
		{line: "head -c 3000000 /dev/zero", failure: "1 MiB"},
		{line: "cat /dev/zero", failure: "1 MiB"},
		{line: "head -c 3000000 /dev/zero; echo no >&2; exit 2", want: agentcore.Verdict{Block: true, Reason: "no"}},
	} {
		// The input is larger than a pipe, and none of them reads it.
		got, err := command(t, c.line).At(agentcore.OnMessage)(t.Context(), agentcore.Env{}, agentcore.Subject{Text: strings.Repeat("x", 1<<17)})
		if got != c.want || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s: %+v, %v", c.line, got, err)
		}
	}
}

func TestInputIsJSONAndTheEnvironmentIsOnlyWhatIsGiven(t *testing.T) {
	t.Setenv("MODEL_KEY", "private")
	c := command(t, `cat >in; echo "$OPENHANDS_TOOL_NAME$MODEL_KEY" >>in`)
	for arguments, want := range map[string]string{
		`{"command": "\u0072m $(touch made) && x", "n": 12345678901234567890}`: `{"command":"rm $(touch made) && x","n":12345678901234567890}`,
		`{"command`: `"{\"command"`, "": "{}",
	} {
		_, err := c.At(agentcore.AfterTool)(t.Context(), agentcore.Env{Conversation: 7, Workspace: "/w", Person: "p", Chat: "c", Owner: true},
			agentcore.Subject{Tool: "terminal", Arguments: json.RawMessage(arguments), Text: "out", IsError: true})
		got, _ := os.ReadFile(filepath.Join(c.Dir, "in"))
		want = `{"event_type":"PostToolUse","session_id":"7","working_dir":"/w","tool_name":"terminal","tool_input":` + want +
			`,"tool_response":{"text":"out","is_error":true},"metadata":{"person":"p","chat":"c","owner":true,"private":false,"sent_back":0}}` + "\nterminal\n"
		if files, _ := os.ReadDir(c.Dir); err != nil || string(got) != want || len(files) != 1 {
			t.Errorf("%v, %d files, read %s", err, len(files), got)
		}
	}
}

func TestNothingOutlivesAHook(t *testing.T) {
	sleeper := sandboxtest.NewSleeper()
	c := command(t, string(sleeper)+" & "+string(sleeper))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := c.At(agentcore.OnFinish)(ctx, agentcore.Env{}, agentcore.Subject{})
		done <- err
	}()
	sleeper.Await(t, 2)
	if cancel(); <-done == nil {
		t.Error("a cancelled hook passed")
	}
	sleeper.Await(t, 0)

	c.Timeout = 100 * time.Millisecond
	if _, err := c.At(agentcore.OnFinish)(t.Context(), agentcore.Env{}, agentcore.Subject{}); !strings.Contains(fmt.Sprint(err), "did not finish in 100ms") {
		t.Error(err)
	}
	sleeper.Await(t, 0)
}
