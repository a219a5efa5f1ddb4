package chat

import (
	"errors"
	"strings"
	"testing"

	"paws/internal/servicetest"
	"paws/llm"
	"paws/llm/llmtest"
)

func TestLlamaServer(t *testing.T) {
	server := servicetest.StartLlama(t)
	client := New(Options{BaseURL: server.URL, Model: "any", MaxOutput: 16}, Dialect{})
	request := llmtest.Ask("Tell me about cats.")
	request.System = "Be brief."
	request.Tools = []llm.Tool{{Name: "look", Description: "Look around.", Parameters: []byte(`{"type":"object","properties":{}}`)}}
	request.Messages = append(request.Messages,
		llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "look", Arguments: `{"broken`}}},
		llm.Message{Role: llm.ToolResult, CallID: "a", Text: "bad JSON", IsError: true},
	)
	for round := range 2 {
		evaluatedBefore, predictedBefore := server.Tokens()
		response, err := client.Complete(t.Context(), request)
		u := response.Usage
		if err != nil || response.ID == "" || u.Input == nil || u.CacheRead == nil || u.Output == nil {
			t.Fatalf("got %+v, %#v", response, err)
		}
		evaluated, predicted := server.Tokens()
		evaluated, predicted = evaluated-evaluatedBefore, predicted-predictedBefore
		if *u.Input-*u.CacheRead != evaluated || *u.Output != predicted || round > 0 && *u.CacheRead == 0 {
			t.Errorf("round %d: usage is %s, but the server read %d and wrote %d", round, llmtest.Counters(u), evaluated, predicted)
		}
		request.Messages = append(request.Messages, response.Message, llm.Message{Role: llm.User, Text: "Go on."})
	}
	_, err := client.Complete(t.Context(), llmtest.Ask(strings.Repeat("far too long ", 20_000)))
	if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Class != llm.Overflow || !failure.Unbilled {
		t.Errorf("an overflow: got %#v", err)
	}
}
