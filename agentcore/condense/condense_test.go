package condense

import (
	"slices"
	"strings"
	"testing"

	"paws/llm"
)

func TestSummaryRequestFitsAndKeepsTheEarlierSummary(t *testing.T) {
	earlier := Summary(strings.Repeat("gist", 300))
	for _, count := range []int{1, 20, 5000} {
		long := llm.Message{Role: llm.Assistant, Text: strings.Repeat("語", 50_000/count), Calls: []llm.ToolCall{{Arguments: strings.Repeat("x", 900)}}}
		request := Request(append([]llm.Message{earlier}, slices.Repeat([]llm.Message{long}, count)...), 4000, 400)
		if size := Tokens(request.Messages...) + int64(len(request.System)/BytesPerToken); size > 3600 || !strings.HasPrefix(request.Messages[0].Text, earlier.Text) {
			t.Errorf("%d messages: %d tokens, beginning %.200s", count, size, request.Messages[0].Text)
		}
	}
}

func TestOldImagesAndReplayDataAreDropped(t *testing.T) {
	image := []llm.Image{{Path: "a"}}
	messages := []llm.Message{
		{Role: llm.User, Text: strings.Repeat("word", 40_000)},
		{Role: llm.User, Text: "old", Images: image},
		{Role: llm.User, Text: "request", Images: image},
		{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "1"}}, Replay: &llm.Replay{}},
		{Role: llm.ToolResult, CallID: "1", Images: image},
	}
	p := Divide(messages, []int{2}, 40_000)
	if !slices.Equal(p.From, []int{1, 2, 3, 4}) || p.Kept[0].Images != nil || p.Kept[1].Images == nil || p.Kept[2].Replay != nil || p.Kept[3].Images == nil {
		t.Errorf("%+v", p.Kept)
	}
	if messages[1].Images == nil || messages[3].Replay == nil {
		t.Error("the input was changed")
	}
}
