package agentcore_test

import (
	"context"
	"encoding/json"
	"reflect"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

func TestACompiledToolIsOfferedAndCalledLikeThePlainOne(t *testing.T) {
	plain := agentcore.NewTool("look", "Looks. At things.", agentcore.Instant, func(context.Context, agentcore.Env, struct{}) (agentcore.Output, error) {
		return agentcore.Output{Text: "seen"}, nil
	})
	plain.Assess = func(agentcore.Env, json.RawMessage) (agentcore.Assessment, error) { return agentcore.Assessment{}, nil }
	for _, plain.OnDemand = range []bool{false, true} {
		var requests []llm.Request
		for _, tool := range []agentcore.Tool{plain, plain.Compile()} {
			agent, d := &agentcore.Agent{Tools: []agentcore.Tool{tool}}, new(agentcore.Draft)
			d.Add(agentcore.Message{Text: "go"}, agentcore.Reply{Calls: []llm.ToolCall{{ID: "1", Name: "look", Arguments: `{"security_risk":"low"}`}}})
			agent.Resume(t.Context(), d, agentcore.Env{})
			requests = append(requests, agent.Request(&d.State, agentcore.Env{}))
		}
		if !reflect.DeepEqual(requests[0], requests[1]) || requests[1].Messages[2].Text != "seen" {
			t.Errorf("plain: %+v\ncompiled: %+v", requests[0], requests[1])
		}
	}
}
