package anthropic

import (
	"strings"
	"testing"

	"paws/llm"
	"paws/llm/llmtest"
)

const (
	start    = `{"type":"message_start","message":{"id":"m1","usage":{"input_tokens":5,"cache_read_input_tokens":20,"cache_creation_input_tokens":100,"cache_creation":{"ephemeral_1h_input_tokens":60},"output_tokens":1}}}`
	counted  = " | 125 20 100 7 - []"
	unsure   = " | 125 20 100 - - []"
	toolUse  = `{"type":"tool_use","id":"t1","name":"f","input":{}}`
	endBlock = `{"type":"content_block_stop"}`
)

func begun(block string, deltas ...string) string {
	events := []string{`{"type":"content_block_start","content_block":` + block + `}`}
	for _, d := range deltas {
		events = append(events, `{"type":"content_block_delta","delta":`+d+`}`)
	}
	return llmtest.Events(events...)
}

func whole(block string, deltas ...string) string {
	return begun(block, deltas...) + llmtest.Events(endBlock)
}

func stream(reason string, blocks ...string) string {
	return llmtest.Events(start) + strings.Join(blocks, "") +
		llmtest.Events(`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"input_tokens":null,"output_tokens":7}}`, `{"type":"message_stop"}`)
}

func quirks() []llmtest.Quirk {
	text := whole(`{"type":"text","text":""}`, `{"text":"a"}`, `{"text":"b"}`)
	return []llmtest.Quirk{
		{Name: "text and a ping", Body: stream("end_turn", llmtest.Events(`{"type":"ping"}`), text), Want: `"ab"` + counted},
		{Name: "arguments in pieces", Body: stream("tool_use", whole(toolUse, `{"partial_json":"{\"a\""}`, `{"partial_json":":1}"}`)), Want: `"" f{"a":1}` + counted},
		{Name: "no arguments", Body: stream("tool_use", whole(toolUse, `{"partial_json":""}`)), Want: `"" f{}` + counted},
		{Name: "capped in a call", Body: stream("max_tokens", text, begun(toolUse, `{"partial_json":"{"}`)), Want: `"ab" truncated` + counted},
		{Name: "cut", Body: llmtest.Events(start) + whole(toolUse), Want: "retry" + unsure},
		{Name: "overloaded", Body: llmtest.Events(start, `{"type":"error","error":{"type":"overloaded_error"}}`), Want: "retry" + unsure},
		{Name: "window full", Body: stream("model_context_window_exceeded", text), Want: "overflow" + counted},
		{Name: "refusal", Body: stream("refusal"), Want: "fatal" + counted},
		{Name: "not streamed", Body: `{"type":"message","content":[{"type":"text","text":"a"},` + toolUse + `],"stop_reason":"tool_use"}`, Want: `"a" f{} | - - - - - []`},
	}
}

func connect(url string) llm.Client {
	return New(Options{BaseURL: url, APIKey: "key", Provider: "p", Model: "m", Effort: "low", Budgeted: true})
}

func TestQuirks(t *testing.T) {
	server := llmtest.Start(t)
	server.Check(t, connect(server.URL), quirks())
	if response, _ := server.Play(t, connect(server.URL), llmtest.Ask("hi"), stream("end_turn")); *response.Usage.CacheWrite1h != 60 {
		t.Errorf("got %+v", response.Usage)
	}
}

func FuzzStream(f *testing.F) { llmtest.Fuzz(f, connect, quirks()) }

func TestThinkingGoesBackToItsModel(t *testing.T) {
	server := llmtest.Start(t)
	body := stream("tool_use", whole(`{"type":"thinking"}`, `{"signature":"si"}`, `{"signature":"g"}`), whole(`{"type":"text","text":"my secret "}`),
		whole(`{"type":"redacted_thinking","data":"sealed"}`), whole(toolUse))
	first, _ := server.Play(t, connect(server.URL), llmtest.Ask("hi"), body)
	first.Message.Text = "my <hidden>"
	request := llmtest.Continue(llmtest.Ask("hi"), first.Message)
	_, _ = server.Play(t, connect(server.URL), request, body)
	server.Expect(t, `"budget_tokens":2048`, `{"signature":"sig","thinking":"","type":"thinking"}`, "my <hidden>", `"data":"sealed"`, `"id":"t1"`, `"tool_use_id":"t1"`, "!secret")

	// A turn that began without thinking cannot take it up.
	request.Messages[1].Replay.Model = "other"
	_, _ = server.Play(t, connect(server.URL), request, body)
	server.Expect(t, `"id":"t1"`, "!thinking")
	_, _ = server.Play(t, New(Options{BaseURL: server.URL, Effort: "high"}), request, body)
	server.Expect(t, `"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}`)
}

func TestRequest(t *testing.T) {
	server := llmtest.Start(t)
	const mark = `,"cache_control":{"type":"ephemeral"}`
	request := llm.Request{System: "Be brief.", Tools: []llm.Tool{{Name: "f"}}, Messages: []llm.Message{
		{Role: llm.Assistant, Text: "first"},
		{Role: llm.User, Text: "one"},
		{Role: llm.Assistant, Text: " "},
		{Role: llm.User, Images: llmtest.Picture(t)},
		{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "f", Arguments: `{"broken`}, {ID: "b", Name: "f"}}},
		{Role: llm.ToolResult, CallID: "a", IsError: true},
		{Role: llm.ToolResult, CallID: "b", Images: llmtest.Picture(t)},
		{Role: llm.User, Text: "two"},
	}}
	for _, base := range []string{"", "/v1/", "/v1/messages"} {
		_, _ = server.Play(t, connect(server.URL+base), request, stream("end_turn"))
		sent := server.Sent()[0]
		if sent.Target != "/v1/messages" || sent.Header.Get("X-Api-Key") != "key" || sent.Header.Get("Anthropic-Version") == "" || strings.Count(sent.Body, mark) != 3 {
			t.Errorf("sent %+v", sent)
		}
	}
	server.Expect(t, `"max_tokens":8192`, `"input_schema":{"type":"object"`, `"Be brief."`+mark, `"messages":[{"role":"user"`,
		`"text":"one"},{"type":"image"`, `"YWJjZA=="}`+mark, `"input":{}`, `"is_error":true`, `"tool_use_id":"b","content":[{"type":"image"`, `]},{"type":"text","text":"two"`+mark)
}
