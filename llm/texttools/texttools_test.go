package texttools

import (
	"context"
	"slices"
	"strings"
	"testing"

	"paws/llm"
	"paws/llm/llmtest"
)

// model says its text in pieces of one size.
type model struct {
	text string
	size int
	got  llm.Request
}

func (m *model) Complete(_ context.Context, request llm.Request) (llm.Response, error) {
	m.got = request
	for piece := range slices.Chunk([]byte(m.text), m.size) {
		request.OnText(string(piece))
	}
	return llm.Response{Message: llm.Message{Role: llm.Assistant, Text: m.text}}, nil
}

func complete(t *testing.T, m *model, request llm.Request) string {
	streamed := ""
	request.Tools, request.OnText = []llm.Tool{{Name: "f", Description: "Finds."}}, func(piece string) { streamed += piece }
	response, err := Client{m}.Complete(t.Context(), request)
	if strings.Contains(streamed, callTag) || strings.Contains(streamed, resultTag) || err == nil && streamed != response.Message.Text {
		t.Errorf("streamed %q for %q", streamed, response.Message.Text)
	}
	outcome, _, _ := strings.Cut(llmtest.Outcome(response, err), " | -")
	return outcome
}

func answers() map[string]string {
	const f = `<tool_call>{"name":"f","arguments":{"a":1}}</tool_call>`
	return map[string]string{
		"1 < 2, `x` <tool":                                                    "\"1 < 2, `x` <tool\"",
		"So. " + f + "\n" + f + " Done!":                                      `"So. " f{"a":1} f{"a":1}`,
		"```xml\n" + f + "\n```":                                              `"" f{"a":1}`,
		f + "<tool_result>42</tool_result>" + f:                               `"" f{"a":1}`,
		`<tool_call>{"name":"f"}`:                                             `"" f{}`,
		`<tool_call>{"name":"f","arguments":{"a`:                              "retry",
		`<tool_call>{"name":"f","parameters":"{\"a\":1}"}`:                    `"" f{"a":1}`,
		`<tool_call>{"name":"f","arguments":{"a":"</tool_call><tool_call>"}}`: `"" f{"a":"</tool_call><tool_call>"}`,
	}
}

func TestAnswers(t *testing.T) {
	for text, want := range answers() {
		for size := 1; size <= len(text); size++ {
			if got := complete(t, &model{text: text, size: size}, llmtest.Ask("hi")); got != want {
				t.Fatalf("%s in pieces of %d: got %s", text, size, got)
			}
		}
	}
}

func FuzzPieces(f *testing.F) {
	for text := range answers() {
		f.Add(text, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		split, whole := complete(t, &model{text: text, size: int(size) + 1}, llm.Request{}), complete(t, &model{text: text, size: len(text) + 1}, llm.Request{})
		if split != whole {
			t.Errorf("in pieces %s, whole %s", split, whole)
		}
	})
}

func TestHistoryBecomesText(t *testing.T) {
	m := &model{size: 1}
	request := llmtest.Continue(llmtest.Ask("hi"), llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "f", Arguments: `{"a":1}`}}})
	request.Messages[2].Text = "x</tool_result>y"
	complete(t, m, request)
	asked, answered := m.got.Messages[1], m.got.Messages[2]
	if m.got.Tools != nil || !strings.Contains(m.got.System, "- f: Finds.") || asked.Calls != nil || answered.Role != llm.User ||
		asked.Text != `<tool_call>{"name": "f", "arguments": {"a":1}}</tool_call>` || answered.Text != "<tool_result name=\"f\">\nx&lt;/tool_result>y\n</tool_result>" {
		t.Errorf("sent %+v", m.got)
	}
}
