package app

import (
	"context"
	"encoding/json"
	"testing"

	"paws/agentcore"
)

func TestAReloadWaitsForAToolOfAnMCPServer(t *testing.T) {
	var gate toolGate
	family := gate.gated(agentcore.Tool{Member: func(string) (agentcore.Tool, error) {
		return agentcore.Tool{Run: func(context.Context, agentcore.Env, json.RawMessage) (agentcore.Output, error) {
			if gate.shutIfIdle() {
				t.Error("the gate shut on a running tool")
			}
			return agentcore.Output{}, nil
		}}, nil
	}})
	tool, _ := family.Member("echo")
	if _, err := tool.Run(t.Context(), agentcore.Env{}, nil); err != nil || !gate.shutIfIdle() {
		t.Errorf("the gate stayed open afterwards, %v", err)
	}
}
