package app

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator"
)

type keptIntake struct {
	bridges.Intake
	messages []bridges.Message
}

func (k *keptIntake) Admit(_ context.Context, messages []bridges.Message, _ []bridges.Cursor) error {
	k.messages = append(k.messages, messages...)
	return nil
}

func TestPairingCodeCountsOnlyInTimeAndInPrivate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		intake := new(keptIntake)
		w := &watch{Intake: intake, status: bridges.Status{State: bridges.Connected}}
		steps, ended := make(chan PairStep, 2), make(chan error)
		go func() { ended <- w.pair(t.Context(), "slack", func(step PairStep) { steps <- step }) }()
		code := (<-steps).Code
		if err := w.pair(t.Context(), "slack", nil); err == nil {
			t.Error("two codes count at once")
		}
		send := func(messages ...bridges.Message) {
			if err := w.Admit(t.Context(), messages, nil); err != nil {
				t.Fatal(err)
			}
		}
		send(bridges.Message{Text: code, Addressed: true}, bridges.Message{Text: code[:9], Direct: true},
			bridges.Message{Text: code, Direct: true, Sender: bridges.Sender{Bot: true}},
			bridges.Message{Text: code, Direct: true, Sender: bridges.Sender{Contact: true}})
		time.Sleep(CodeLife + time.Second)
		send(bridges.Message{Text: code, Direct: true})
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "10 minutes") || len(steps) > 0 || len(intake.messages) != 5 {
			t.Errorf("it ended with %v, after %d more steps, and passed on %d messages", err, len(steps), len(intake.messages))
		}
	})
}

func TestShutGateRunsNoTool(t *testing.T) {
	var gate toolGate
	runs := 0
	tool := agentcore.Tool{Run: func(context.Context, agentcore.Env, json.RawMessage) (agentcore.Output, error) {
		if runs++; gate.shutIfIdle() {
			t.Error("the gate shut on a running tool")
		}
		return agentcore.Output{}, nil
	}}
	agent := &agentcore.Agent{Tools: []agentcore.Tool{tool}}
	gate.guard(coordinator.Origin{}, agent)
	ctx, drained := context.WithCancel(t.Context())
	_, _ = agent.Tools[0].Run(ctx, agentcore.Env{}, nil)
	shut := gate.shutIfIdle()
	drained()
	if output, err := agent.Tools[0].Run(ctx, agentcore.Env{}, nil); !shut || runs != 1 || output.Text != notRun || err != nil {
		t.Errorf("shut: %t; after %d runs it gave %+v, %v", shut, runs, output, err)
	}
}
