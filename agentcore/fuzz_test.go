package agentcore_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

func FuzzEvent(f *testing.F) {
	for _, body := range []agentcore.Body{agentcore.Message{}, agentcore.Reply{}, agentcore.Result{}, agentcore.Asked{}, agentcore.Condensed{}} {
		data, _ := json.Marshal(body)
		f.Add(body.Kind(), data)
	}
	f.Fuzz(func(t *testing.T, kind string, data []byte) {
		body, err := agentcore.DecodeBody(kind, data)
		if err != nil {
			return
		}
		stored, err := json.Marshal(body)
		if err == nil {
			_, err = agentcore.DecodeBody(kind, stored)
		}
		if err != nil || body.Kind() != kind {
			t.Errorf("%s %s gave %+v, which cannot be stored and read again: %v", kind, data, body, err)
		}
	})
}

func FuzzMask(f *testing.F) {
	f.Add("a key: ", "sk-12", " and more")
	f.Fuzz(func(t *testing.T, before, between, after string) {
		const secret = "sk-12sk-1234567"
		var secrets agentcore.Secrets
		secrets.Add(secret)
		if masked := secrets.Mask(before + secret + between + secret + after); strings.Contains(masked, secret) {
			t.Errorf("the secret is in %q", masked)
		}
	})
}

// FuzzCall has the model write any call. What is run must be what was assessed, and be run once.
func FuzzCall(f *testing.F) {
	f.Add("rare", `{"text":"a","text":"b","summary":"s","security_risk":"low"}`)
	f.Add(agentcore.Dispatcher, `{"name":"rare","arguments":"{\"text\":\"a\"}"}`)
	f.Add(agentcore.Dispatcher, `{"name":"rare","text":"a","TEXT":null}`)
	type arguments struct {
		Text string `json:"text"`
	}
	var assessed arguments
	var ran []string
	tool := agentcore.NewTool("rare", "", agentcore.Acts, func(_ context.Context, _ agentcore.Env, args arguments) (agentcore.Output, error) {
		ran = append(ran, args.Text)
		return agentcore.Output{}, nil
	})
	tool.OnDemand, tool.Assess = true, func(_ agentcore.Env, text json.RawMessage) (agentcore.Assessment, error) {
		var fields map[string]any // unlike the tool's, this reading tells letter cases apart
		err := json.Unmarshal(text, &fields)
		assessed.Text, _ = fields["text"].(string)
		return agentcore.Assessment{}, err
	}
	agent := &agentcore.Agent{Tools: []agentcore.Tool{tool}}
	f.Fuzz(func(t *testing.T, name, text string) {
		assessed, ran = arguments{}, nil
		d := new(agentcore.Draft)
		d.Add(agentcore.Message{Text: "go"}, agentcore.Reply{Calls: []llm.ToolCall{{ID: "1", Name: name, Arguments: text}}})
		if agent.Resume(t.Context(), d, agentcore.Env{}); d.Status == agentcore.StatusRunning && len(d.Open) > 0 {
			must(t, agent.Step(t.Context(), d, agentcore.Env{}, nil))
		}
		if len(d.Open) > 0 && d.Approval == nil || len(ran) > 1 || len(ran) == 1 && ran[0] != assessed.Text {
			t.Errorf("assessed %q, ran %q, and left %+v", assessed.Text, ran, d.Open)
		}
	})
}
