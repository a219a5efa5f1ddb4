package app

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/config"
	"paws/llm"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// loadConfig gives the config a data folder of its own, and keeps the test from the user's logins.
func loadConfig(t *testing.T, text string) *config.Config {
	t.Helper()
	t.Setenv("OH_PERSISTENCE_DIR", filepath.Join(t.TempDir(), "openhands"))
	path := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, path, "data_dir: "+t.TempDir()+"\n"+text)
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// assemble connects to nothing. It needs the strongest sandbox, in which every tool is on offer.
func assemble(t *testing.T, text string) *App {
	t.Helper()
	a, err := Open(t.Context(), loadConfig(t, text), Terminal, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	if tier, _ := a.sandbox.Tier(); tier != sandbox.Namespaces || !a.sandbox.Has("python3") {
		sandboxtest.Lacks(t, "this needs the tier namespaces, and python3")
	}
	return a
}

type modelFunc func(llm.Request) llm.Message

func (f modelFunc) Complete(_ context.Context, r llm.Request) (llm.Response, error) {
	return llm.Response{Message: f(r)}, nil
}

func calling(name, arguments string) llm.Message {
	return llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "1", Name: name, Arguments: arguments}}}
}

// fateOf has a model make one call, and stops short of running it. It returns "absent", "asks" or "runs".
func fateOf(t *testing.T, agent *agentcore.Agent, name, arguments string) string {
	t.Helper()
	d := new(agentcore.Draft)
	d.Add(agentcore.Message{Text: "go"})
	if err := agent.Step(t.Context(), d, agentcore.Env{}, modelFunc(func(llm.Request) llm.Message { return calling(name, arguments) })); err != nil {
		t.Fatal(err)
	}
	switch last := d.Messages[len(d.Messages)-1]; {
	case d.Status == agentcore.StatusWaiting:
		return "asks"
	case strings.Contains(last.Text, "there is no tool"):
		return "absent"
	case last.IsError:
		return last.Text
	}
	return "runs"
}
