package gemini

import (
	"testing"

	"paws/llm"
	"paws/llm/llmtest"
)

const (
	counted = " | 10 - - 5 2 []"
	calling = `{"functionCall":{"name":"f","args":{"a":1}},"thoughtSignature":"signed"}`
)

func parts(list string) string {
	return llmtest.Events(`{"candidates":[{"content":{"parts":[` + list + `]}}],"usageMetadata":{"promptTokenCount":4,"candidatesTokenCount":1}}`)
}

func finish(reason string) string {
	return llmtest.Events(`{"candidates":[{"finishReason":"` + reason + `"}],"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":3,"thoughtsTokenCount":2}}`)
}

func quirks() []llmtest.Quirk {
	return []llmtest.Quirk{
		{Name: "thoughts stay out", Body: parts(`{"text":"hm","thought":true},{"text":"a"}`) + parts(`{"text":"b"}`) + finish("STOP"), Want: `"ab"` + counted},
		{Name: "calls with no id end in STOP", Body: parts(calling+`,{"functionCall":{"name":"g"}}`) + finish("STOP"), Want: `"" f{"a":1} g{}` + counted},
		{Name: "capped", Body: parts(calling) + finish("MAX_TOKENS"), Want: `"" truncated` + counted},
		{Name: "cut", Body: parts(calling), Want: "retry | - - - - - []"},
		{Name: "a garbled call", Body: finish("MALFORMED_FUNCTION_CALL"), Want: "retry" + counted},
		{Name: "filtered", Body: parts(`{"text":"a"}`) + finish("SAFETY"), Want: "fatal" + counted},
		{
			Name: "a blocked prompt", Want: "fatal | 8 - - 0 - []",
			Body: llmtest.Events(`{"promptFeedback":{"blockReason":"OTHER"},"usageMetadata":{"promptTokenCount":8,"totalTokenCount":8}}`),
		},
		{Name: "an error", Body: llmtest.Events(`{"error":{"code":503,"message":"busy"}}`), Want: "retry | - - - - - []"},
		{Name: "a list", Body: `[{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"STOP"}]}]`, Want: `"a" | - - - - - []`},
	}
}

func connect(url string) llm.Client {
	return New(Options{BaseURL: url, APIKey: "key", Provider: "p", Model: "m", MaxOutput: 99, Effort: "low"})
}

func TestQuirks(t *testing.T) {
	server := llmtest.Start(t)
	server.Check(t, connect(server.URL), quirks())
}

func FuzzStream(f *testing.F) { llmtest.Fuzz(f, connect, quirks()) }

func TestSignaturesStayOnTheirParts(t *testing.T) {
	server := llmtest.Start(t)
	body := parts(`{"text":"so","thoughtSignature":"on-text"},`+calling+`,{"functionCall":{"id":"own","name":"g"}},{"text":"","thoughtSignature":"alone"}`) + finish("STOP")
	first, _ := server.Play(t, connect(server.URL), llmtest.Ask("hi"), body)
	request := llmtest.Continue(llmtest.Ask("hi"), first.Message)
	request.System, request.Tools = "Be brief.", []llm.Tool{{Name: "f"}}
	request.Messages[2].Images, request.Messages[3].IsError = llmtest.Picture(t), true
	_, _ = server.Play(t, connect(server.URL), request, body)
	server.Expect(t, "Be brief.", "parametersJsonSchema", `{"text":"so","thoughtSignature":"on-text"}`, `{"thoughtSignature":"signed","functionCall":{"name":"f"`,
		`{"functionCall":{"id":"own"`, `{"text":"","thoughtSignature":"alone"}`,
		`{"name":"f","response":{"output":"40 C"}}},{"functionResponse":{"id":"own","name":"g","response":{"error":"40 C"}}}]}`, `"data":"YWJjZA=="`,
		`"maxOutputTokens":99,"thinkingConfig":{"thinkingLevel":"LOW"}`)
	if sent := server.Sent()[0]; sent.Target != "/v1beta/models/m:streamGenerateContent?alt=sse" || sent.Header.Get("X-Goog-Api-Key") != "key" {
		t.Errorf("sent %+v", sent)
	}
	_, _ = server.Play(t, New(Options{BaseURL: server.URL, Provider: "p", Model: "other", Effort: "none", Budgeted: true}), request, body)
	server.Expect(t, unsigned+`","functionCall":{"name":"f"`, `},{"functionCall":{"name":"g"`, `"thinkingBudget":0`, `!"signed"`, "!alone")
}
