package echo

import (
	"testing"

	"paws/llm"
)

func TestRepeatsTheNewestUserMessage(t *testing.T) {
	const header = "[Sat 2027-01-02 11:00 CET, Ann]\n"
	for said, want := range map[string]string{
		"hello":                         "hello",
		header + "[a file]\nhi\n[x]\nb": "hi\n[x]\nb",
		header + "[1, 2]":               "[1, 2]",
		header:                          "(no text)",
	} {
		streamed := ""
		response, err := New().Complete(t.Context(), llm.Request{
			Messages: []llm.Message{{Role: llm.User, Text: "old"}, {Role: llm.User, Text: said}, {Role: llm.Assistant, Text: "mine"}},
			OnText:   func(delta string) { streamed += delta },
		})
		if err != nil || response.Message.Text != want || streamed != want || response.Usage.Costs[0] != (llm.Cost{Amount: "0", Unit: "USD"}) {
			t.Errorf("%q: got %+v, %v, and streamed %q", said, response, err, streamed)
		}
	}
}
