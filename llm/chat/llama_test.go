package chat

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"paws/llm"
)

// TestLlamaServer needs a llama.cpp server that runs with --metrics and has no other user.
// PAWS_LLAMA_URL is its address, without /v1.
func TestLlamaServer(t *testing.T) {
	base := setting(t, "PAWS_LLAMA_URL")
	client := New(Options{BaseURL: base + "/v1", Model: "any", MaxOutput: 16})
	request := ask("Tell me about cats.")
	request.System = "Be brief."
	request.Tools = []llm.Tool{{Name: "look", Description: "Look around.", Parameters: []byte(`{"type":"object","properties":{}}`)}}
	request.Messages = append(request.Messages,
		llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "look", Arguments: `{"broken`}}},
		llm.Message{Role: llm.ToolResult, CallID: "a", Text: "bad JSON", IsError: true},
	)
	for round := range 2 {
		evaluated, predicted := metric(t, base, "prompt_tokens_total"), metric(t, base, "tokens_predicted_total")
		response, err := client.Complete(t.Context(), request)
		u := response.Usage
		if err != nil || response.ID == "" || u.Input == nil || u.CacheRead == nil || u.Output == nil {
			t.Fatalf("got %+v, %#v", response, err)
		}
		evaluated, predicted = metric(t, base, "prompt_tokens_total")-evaluated, metric(t, base, "tokens_predicted_total")-predicted
		if *u.Input-*u.CacheRead != evaluated || *u.Output != predicted || round > 0 && *u.CacheRead == 0 {
			t.Errorf("round %d: usage is %s, but the server read %d and wrote %d", round, counters(u), evaluated, predicted)
		}
		request.Messages = append(request.Messages, response.Message, llm.Message{Role: llm.User, Text: "Go on."})
	}
	_, err := client.Complete(t.Context(), ask(strings.Repeat("far too long ", 20_000)))
	if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Class != llm.Overflow || !failure.Unbilled {
		t.Errorf("an overflow: got %#v", err)
	}
}

func metric(t *testing.T, base, name string) int64 {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(text), "\nllamacpp:"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, parseErr := strconv.ParseFloat(line, 64)
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatalf("read %s: %v", name, err)
	}
	return int64(value)
}
