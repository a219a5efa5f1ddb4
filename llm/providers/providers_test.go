package providers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"paws/llm"
	"paws/llm/llmtest"
)

const chatAnswer = `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`

func build(t *testing.T, s Settings) llm.Profile {
	t.Helper()
	profile, err := New(s)
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func connect(t *testing.T, server *llmtest.Server, provider, model string) llm.Client {
	return build(t, Settings{Provider: provider, BaseURL: server.URL, APIKey: "key", Model: model}).Client
}

func TestTheUsualKeyGoesOnlyToItsVendor(t *testing.T) {
	for _, c := range []struct {
		provider, base string
		sent           bool
	}{
		{"openai", "", true}, {"xAI", "https://API.x.ai/v1/", true}, {"azure", "https://mine.openai.azure.com", true},
		{"openai", "https://proxy.example/v1", false}, {"openai", "http://api.openai.com/v1", false}, {"openai", "https://api.openai.com.example/v1", false},
		{"openrouter", "https://openrouter.ai:8443/api/v1", false}, {"azure", "https://openai.azure.com.example", false}, {"LM Studio", "", false},
		{Compatible, "https://api.openai.com/v1", false},
	} {
		s := Settings{Provider: c.provider, BaseURL: c.base, UsualKey: func(p Preset) string { return p.KeyVariable + "!" }}
		if _, err := s.resolve(); err != nil || (s.APIKey != "") != c.sent {
			t.Errorf("%+v: the key is %q, %v", c, s.APIKey, err)
		}
	}
}

func TestWrongSettings(t *testing.T) {
	for want, s := range map[string]Settings{
		"provider: unknown": {Provider: "opneai"},
		"api_key: is missing; give it, or set GEMINI_API_KEY": {Provider: "gemini", Model: "m"},
		"base_url: is missing; give the resource's":           {Provider: "azure", Model: "m"},
		"base_url: is missing; give the server's":             {Provider: Compatible, Model: "m"},
		"model: is missing":                                   {Provider: Ollama},
		"api_key: is not for chatgpt":                         {Provider: ChatGPT, Model: "m", APIKey: "k"},
		"base_url: must be on this machine":                   {Provider: ChatGPT, Model: "m", BaseURL: "https://127.0.0.1.example"},
	} {
		_, err := New(s)
		if _, ok := errors.AsType[*SettingError](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCapabilities(t *testing.T) {
	for model, want := range map[string]capabilities{
		"gpt-5.6-sol": {272_000, 0, sees}, "gpt-4.1": {1_047_576, 0, sees | noReasoning}, "gpt-4-1106-preview": {0, 0, noReasoning},
		"o3": {200_000, 0, sees}, "openai/gpt-oss-120b": {131_072, 0, 0}, "gemma3:12b": {0, 0, sees | noTools}, "o3de": {}, "unheard-of": {},
		"anthropic/Claude-Sonnet-4.6": {200_000, 32_000, sees | claude}, "claude-haiku-4-5": {200_000, 32_000, sees | claude | budgeted},
	} {
		if got := lookUp(model); got != want {
			t.Errorf("%s: got %+v", model, got)
		}
	}
	server := llmtest.Start(t)
	s := Settings{Provider: "groq", BaseURL: server.URL, Model: "gpt-4o"}
	if p := build(t, s); !p.Vision || p.ContextWindow != 128_000 {
		t.Errorf("got %+v", p)
	}
	s.Vision, s.NativeTools, s.ContextWindow = new(false), new(false), 99
	p, request := build(t, s), llmtest.Ask("hi")
	request.Tools = []llm.Tool{{Name: "f"}}
	if _, err := server.Play(t, p.Client, request, chatAnswer); err != nil || p.Vision || p.ContextWindow != 99 {
		t.Errorf("got %+v, %v", p, err)
	}
	server.Expect(t, "<tool_call>", `!"tools"`)
	for model, want := range map[string]bool{"unheard-of": true, "gpt-oss": false} {
		if p := build(t, Settings{Provider: "groq", BaseURL: server.URL, Model: model, TryImages: true}); p.Vision != want {
			t.Errorf("%s: got %+v", model, p)
		}
	}
}

func TestDialects(t *testing.T) {
	server := llmtest.Start(t)
	request := llmtest.Continue(llmtest.Ask("hi"), llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "a", Name: "f"}}})
	request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: "and?"})
	request.System, request.MaxOutput, request.CacheKey = "Be brief.", 5, "k"
	const mark = `,"cache_control":{"type":"ephemeral"}`
	for _, c := range [][]string{
		{"vllm", "m", "/v1", `"include_usage":true`, `"max_tokens":5,"reasoning_effort":"low"`, "!prompt_cache_key", "!reasoning_content"},
		{"azure", "m", "/openai/v1", `"max_completion_tokens":5`},
		{"deepseek", "m", "", `"reasoning_content":""`},
		{"mistral", "m", "", `"role":"tool"`, `"role":"assistant"`, "and?", "!stream_options"},
		{OpenRouter, "openai/gpt-5", "", `"reasoning":{"effort":"low"}`, "!cache_control"},
		{OpenRouter, "anthropic/claude-haiku-4.5", "", `"Be brief."` + mark, `"hi"` + mark, `"and?"` + mark, `!"40 C"` + mark},
	} {
		client := build(t, Settings{Provider: c[0], Model: c[1], BaseURL: server.URL, APIKey: "key", Effort: "low"}).Client
		_, _ = server.Play(t, client, request, chatAnswer)
		server.Expect(t, c[3:]...)
		sent := server.Sent()[0]
		if sent.Target != c[2]+"/chat/completions" || (sent.Header.Get("Api-Key") == "key") != (c[0] == "azure") || (sent.Header.Get("Authorization") == "") != (c[0] == "azure") {
			t.Errorf("%s: sent %+v", c[0], sent)
		}
	}
	if !dialectAt("https://api.openai.com/v1").CompletionTokens || dialectAt("https://example.com/v1").CompletionTokens {
		t.Error("the dialect does not follow the address")
	}
}

func TestReasoningDetailsAreJoined(t *testing.T) {
	server := llmtest.Start(t)
	detail := func(fields string) string {
		return `{"choices":[{"delta":{"reasoning_details":[{"index":0,` + fields + `}]}}]}`
	}
	body := llmtest.Events(detail(`"type":"reasoning.text","text":"a","signature":null`), detail(`"type":"reasoning.text","text":"b","signature":"s"`),
		detail(`"type":"reasoning.encrypted","data":"x"`), detail(`"type":"reasoning.encrypted","data":"x"`), detail(`"type":"reasoning.encrypted","data":"y"`),
		`{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"f"}}]},"finish_reason":"tool_calls"}]}`)
	client := connect(t, server, OpenRouter, "m")
	first, _ := server.Play(t, client, llmtest.Ask("hi"), body)
	_, _ = server.Play(t, client, llmtest.Continue(llmtest.Ask("hi"), first.Message), body)
	server.Expect(t, `"reasoning_details":[{"index":0,"signature":"s","text":"ab","type":"reasoning.text"},`+
		`{"data":"x","index":0,"type":"reasoning.encrypted"},{"data":"y","index":0,"type":"reasoning.encrypted"}]`)
}

func TestAnyProviderTakesAnothersCalls(t *testing.T) {
	server, request := llmtest.Start(t), llmtest.Ask("hi")
	for _, id := range []string{"functions.f:0", "call_0", "call_0", strings.Repeat("x", 70)} {
		request = llmtest.Continue(request, llm.Message{
			Role: llm.Assistant, Calls: []llm.ToolCall{{ID: id, Name: "f", Arguments: "{}"}},
			Replay: &llm.Replay{Provider: "elsewhere", Model: "m", Data: []byte(`{"reasoning_content":"private"}`)},
		})
	}
	for provider, form := range map[string]string{"mistral": `^[A-Za-z0-9]{9}$`, "anthropic": `^[\w-]{1,64}$`, "openai": `^[\w-]{1,64}$`, "azure": `^.{1,40}$`} {
		_, _ = server.Play(t, connect(t, server, provider, "m"), request, "{}")
		server.Expect(t, "!private")
		sent := server.Sent()[0].Body
		calls, results := fields(sent, "id"), fields(sent, "tool_call_id", "tool_use_id")
		for pair := range slices.Chunk(fields(sent, "call_id"), 2) {
			calls, results = append(calls, pair[0]), append(results, pair[1])
		}
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(calls)))); len(calls) != 4 || !slices.Equal(calls, results) || distinct != 4 && provider != "azure" ||
			slices.ContainsFunc(calls, func(id string) bool { return !regexp.MustCompile(form).MatchString(id) }) {
			t.Errorf("%s: calls %q, results %q", provider, calls, results)
		}
	}
}

func TestStaleThinkingDoesNotEndAConversation(t *testing.T) {
	server := llmtest.Start(t)
	client := connect(t, server, "anthropic", "claude-opus-5")
	answer := func(signature string) string {
		return `{"content":[{"type":"thinking","signature":"` + signature + `"},{"type":"tool_use","name":"f"}],"stop_reason":"tool_use"}`
	}
	step := func(request llm.Request, signature string, sent ...string) llm.Request {
		t.Helper()
		response, _ := server.Play(t, client, request, answer(signature))
		server.Expect(t, sent...)
		return llmtest.Continue(request, response.Message)
	}
	request := step(step(llmtest.Ask("hi"), "sig1"), "sig2", "sig1")
	request.Messages[0].Text = "a summary"
	request = step(step(request, "sig3", "!sig1", "!sig2"), "sig4", "sig3", "!sig2")

	refusal := llmtest.Reply{Status: 400, Body: `{"error":{"message":"Invalid signature in thinking block"}}`}
	server.Script(refusal, llmtest.Reply{Body: answer("sig5")})
	response, err := client.Complete(t.Context(), request)
	if server.Expect(t, "!sig3", "!sig4"); err != nil || len(server.Sent()) != 2 {
		t.Fatalf("%d requests, %v", len(server.Sent()), err)
	}
	step(llmtest.Continue(request, response.Message), "sig6", "sig5", "!sig4")

	for want, c := range map[string]struct {
		request llm.Request
		reply   llmtest.Reply
	}{"no replay": {llmtest.Ask("hi"), refusal}, "may be billed": {request, llmtest.Reply{Status: 500}}} {
		server.Script(c.reply)
		if _, err := client.Complete(t.Context(), c.request); err == nil || len(server.Sent()) != 1 {
			t.Errorf("%s: %d requests, %v", want, len(server.Sent()), err)
		}
	}
}

func TestOllamaIsNeverSentMoreThanItHolds(t *testing.T) {
	server := llmtest.Start(t)
	client := connect(t, server, Ollama, "qwen3")
	loaded := func(window int) llmtest.Reply {
		return llmtest.Reply{Body: fmt.Sprintf(`{"models":[{"name":"other","context_length":1},{"name":"qwen3:latest","context_length":%d}]}`, window)}
	}
	answer, nothing := llmtest.Reply{Body: chatAnswer}, llmtest.Reply{Body: "{}"}
	for _, c := range []struct {
		words   int
		replies []llmtest.Reply
		want    string
	}{
		{10, []llmtest.Reply{answer}, "/v1/chat/completions "},
		{5000, []llmtest.Reply{loaded(32768), answer}, "/api/ps /v1/chat/completions "},
		{5000, []llmtest.Reply{nothing, nothing, loaded(4096)}, "/api/ps /api/generate /api/ps overflow"},
		{5000, []llmtest.Reply{{Status: 404}}, "/api/ps overflow"},
		{5000, []llmtest.Reply{nothing, {Status: 500}}, "/api/ps /api/generate retry"},
	} {
		server.Script(c.replies...)
		_, err := client.Complete(t.Context(), llmtest.Ask(strings.Repeat("word ", c.words)))
		got := ""
		for _, sent := range server.Sent() {
			got += sent.Target + " "
		}
		if f := llmtest.Failure(err); got+string(f.Class) != c.want || err != nil && !f.Unbilled {
			t.Errorf("got %s%#v, want %s", got, err, c.want)
		}
	}
}

func TestOllamaIsAskedAtItsRoot(t *testing.T) {
	server := llmtest.Start(t)
	for _, path := range []string{"/", "/v1/", "/v1/chat/completions"} {
		server.Script(llmtest.Reply{Body: `{"models":[{"name":"m","context_length":32768}]}`}, llmtest.Reply{Body: chatAnswer})
		client := build(t, Settings{Provider: Ollama, BaseURL: server.URL + path, Model: "m"}).Client
		if _, err := client.Complete(t.Context(), llmtest.Ask(strings.Repeat("word ", 5000))); err != nil || server.Sent()[0].Target != "/api/ps" {
			t.Errorf("%s: asked %s: %v", path, server.Sent()[0].Target, err)
		}
	}
}

func TestTranscription(t *testing.T) {
	server := llmtest.Start(t)
	transcriber := build(t, Settings{Provider: "openai", BaseURL: server.URL, APIKey: "key", Model: "ears"}).Transcriber
	for body, want := range map[string]string{
		`{"text":" hi ","usage":{"type":"tokens","input_tokens":14,"output_tokens":2}}`: `"hi" | 14 - - 2 - []`,
		`{"text":"","usage":{"type":"duration","seconds":3}}`:                           `"" | - - - - - []`,
		`{"usage":{"prompt_tokens":4}}`:                                                 `retry | 4 - - - - []`,
	} {
		server.Script(llmtest.Reply{Body: body})
		response, err := transcriber.Transcribe(t.Context(), "private\r\n.opus", strings.NewReader("OggS"))
		if got := llmtest.Outcome(response, err); got != want || response.Usage.Raw == nil || server.Sent()[0].Target != "/audio/transcriptions" {
			t.Errorf("got %s, want %s", got, want)
		}
		server.Expect(t, "ears", `filename="audio.ogg"`, "OggS", "!private")
	}
	server.Script(llmtest.Reply{})
	for _, size := range []int{0, 25<<20 + 1} {
		if _, err := transcriber.Transcribe(t.Context(), "a.mp3", strings.NewReader(strings.Repeat("a", size))); !llmtest.Failure(err).Unbilled || server.Sent() != nil {
			t.Errorf("%d bytes: got %#v", size, err)
		}
	}
}

func TestListModels(t *testing.T) {
	server := llmtest.Start(t)
	server.Script(llmtest.Reply{Body: `{"data":[{"id":"a"},{"id":"\u001b[2J"}],"models":[{"name":"models/a","supportedGenerationMethods":["generateContent"]},{"name":"models/b"}]}`})
	var targets []string
	for i, provider := range []string{"openai", "anthropic", "gemini", Ollama} {
		if got, err := ListModels(t.Context(), Settings{Provider: provider, BaseURL: server.URL}); err != nil || !slices.Equal(got, []string{"a"}) {
			t.Fatalf("%s: got %q, %v", provider, got, err)
		}
		targets = append(targets, server.Sent()[i].Target)
	}
	if got := strings.Join(targets, " "); got != "/models /v1/models?limit=1000 /v1beta/models?pageSize=1000 /v1/models" {
		t.Errorf("asked %s", got)
	}
}
