package agentcore_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

// ownersAgent is about the size of an owner's.
func ownersAgent() *agentcore.Agent {
	agent := &agentcore.Agent{System: strings.Repeat("Be brief. ", 80)}
	for i := range 18 {
		tool := agentcore.NewTool(fmt.Sprint("tool", i), strings.Repeat("Does a thing. ", 20), agentcore.Acts,
			func(context.Context, agentcore.Env, struct{ Command, Path, Text, Other string }) (agentcore.Output, error) {
				return agentcore.Output{}, nil
			})
		tool.OnDemand = i > 6
		agent.Tools = append(agent.Tools, tool)
	}
	return agent
}

func compiled(agent *agentcore.Agent) *agentcore.Agent {
	for i, tool := range agent.Tools {
		agent.Tools[i] = tool.Compile()
	}
	return agent
}

func TestEveryChangeOfSetupHasItsOwnDigest(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*agentcore.Agent){
		"none":        func(*agentcore.Agent) {},
		"system":      func(a *agentcore.Agent) { a.System += "." },
		"confirm":     func(a *agentcore.Agent) { a.Policy.Confirm = agentcore.ConfirmNever },
		"group":       func(a *agentcore.Agent) { a.Policy.AllAssessed = true },
		"hook":        func(a *agentcore.Agent) { a.Hooks = []agentcore.Hook{{Name: "h", Point: agentcore.OnFinish}} },
		"hook's name": func(a *agentcore.Agent) { a.Hooks = []agentcore.Hook{{Name: "i", Point: agentcore.OnFinish}} },
		"point":       func(a *agentcore.Agent) { a.Hooks = []agentcore.Hook{{Name: "h", Point: agentcore.OnMessage}} },
		"fewer":       func(a *agentcore.Agent) { a.Tools = a.Tools[1:] },
		"name":        func(a *agentcore.Agent) { a.Tools[0].Spec.Name += "." },
		"description": func(a *agentcore.Agent) { a.Tools[9].Spec.Description += "." },
		"schema":      func(a *agentcore.Agent) { a.Tools[9].Spec.Parameters = json.RawMessage(`{}`) },
		"brief":       func(a *agentcore.Agent) { a.Tools[9].Brief = "short" },
		"on demand":   func(a *agentcore.Agent) { a.Tools[0].OnDemand = true },
		"assess": func(a *agentcore.Agent) {
			a.Tools[0].Assess = func(agentcore.Env, json.RawMessage) (agentcore.Assessment, error) { return agentcore.Assessment{}, nil }
		},
	} {
		agent := ownersAgent()
		change(agent)
		digest := func() string {
			d := new(agentcore.Draft)
			d.Add(agentcore.Message{Text: "hi"})
			agent.Resume(t.Context(), d, agentcore.Env{})
			return d.Setup
		}
		plain := digest()
		if compiled(agent); digest() != plain || seen[plain] != "" {
			t.Errorf("%s: the digest is %s, and %s once compiled; taken by %q", name, plain, digest(), seen[plain])
		}
		seen[plain] = name
	}
}

type instantModel struct{}

func (instantModel) Complete(context.Context, llm.Request) (llm.Response, error) {
	return llm.Response{Message: llm.Message{Text: "Hello."}}, nil
}

func BenchmarkPlainTurn(b *testing.B) {
	agent, before := compiled(ownersAgent()), new(agentcore.Draft)
	before.Add(agentcore.Message{Text: "hi"})
	agent.Resume(b.Context(), before, agentcore.Env{})
	b.ReportAllocs()
	for b.Loop() {
		d := &agentcore.Draft{State: before.State}
		agent.Resume(b.Context(), d, agentcore.Env{})
		if err := agent.Step(b.Context(), d, agentcore.Env{}, instantModel{}); err != nil {
			b.Fatal(err)
		}
	}
}
