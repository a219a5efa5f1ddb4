package replay

import (
	"strings"
	"testing"

	"paws/llm"
)

func conversation() llm.Request {
	request := llm.Request{System: "é", Tools: []llm.Tool{{Name: "t", Description: "d", Parameters: []byte("{}")}}}
	for range 100 {
		request.Messages = append(request.Messages,
			llm.Message{Role: llm.User, Text: strings.Repeat("word ", 80), Images: []llm.Image{{Path: "/a"}}},
			llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "1", Name: "t", Arguments: "{}"}}},
			llm.Message{Role: llm.ToolResult, CallID: "1", Text: strings.Repeat("line\n", 80)})
	}
	return request
}

// Digests are stored with replies, so a change would cost every conversation its reasoning.
func TestTheDigestNeverChanges(t *testing.T) {
	if _, got := new(Client).withoutStale(conversation()); got != "599c7eb6204404b4909c1c50" {
		t.Errorf("got %s", got)
	}
}

func BenchmarkDigest(b *testing.B) {
	request := conversation()
	b.ReportAllocs()
	for b.Loop() {
		new(Client).withoutStale(request)
	}
}
