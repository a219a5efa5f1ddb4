package responses

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"paws/llm"
	"paws/llm/llmtest"
)

const (
	completed = `{"type":"response.completed","response":{"id":"r","output":[],"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":4},"output_tokens":3}}}`
	counted   = " | 9 4 - 3 - []"
	unknown   = " | - - - - - []"
	thought   = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"sealed"}`
	called    = `{"type":"function_call","id":"fc_1","call_id":"c1","name":"f","arguments":"{\"a\":1}"}`
)

func finished(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
func delta(text string) string    { return `{"type":"response.output_text.delta","delta":"` + text + `"}` }
func said(text string) string {
	return finished(`{"type":"message","id":"msg_1","phase":"commentary","content":[{"type":"output_text","text":"` + text + `"}]}`)
}

func quirks() []llmtest.Quirk {
	events := llmtest.Events
	return []llmtest.Quirk{
		{Name: "deltas are not repeated by their item", Body: events(delta("a"), delta("b"), said("ab"), completed), Want: `"ab"` + counted},
		{Name: "two messages, one without deltas", Body: events(delta("a"), said("a"), said("b"), completed), Want: `"a\n\nb"` + counted},
		{Name: "an empty list at the end", Body: events(finished(thought), finished(called), completed), Want: `"" f{"a":1}` + counted},
		{Name: "items only at the end", Body: events(strings.Replace(completed, "[]", "["+called+"]", 1)), Want: `"" f{"a":1}` + counted},
		{Name: "items twice", Body: events(finished(called), strings.Replace(completed, "[]", "["+called+"]", 1)), Want: `"" f{"a":1}` + counted},
		{Name: "not streamed", Body: `{"status":"completed","output":[` + called + `]}`, Want: `"" f{"a":1}` + unknown},
		{Name: "cut", Body: events(finished(called)), Want: "retry" + unknown},
		{Name: "a call that never finishes", Body: events(`{"type":"response.output_item.added","item":`+called+`}`, completed), Want: "retry" + counted},
		{
			Name: "capped", Want: `"a" truncated | - - - 5 - []`, Body: events(delta("a"), finished(called),
				`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},"usage":{"output_tokens":5}}}`),
		},
		{Name: "filtered", Body: events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`), Want: "fatal" + unknown},
		{
			Name: "failed with usage", Want: "overflow | 7 - - - - []",
			Body: events(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"},"usage":{"input_tokens":7}}}`),
		},
		{Name: "an error event", Body: events(delta("a"), `{"type":"error","code":"insufficient_quota"}`), Want: "quota" + unknown},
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

func TestItemsGoBackInOrderToTheirModel(t *testing.T) {
	server := llmtest.Start(t)
	body := llmtest.Events(finished(thought), said("so"), finished(called), finished(`{"type":"reasoning","encrypted_content":"trailing"}`), completed)
	first, _ := server.Play(t, connect(server.URL), llmtest.Ask("hi"), body)
	request := llmtest.Continue(llmtest.Ask("hi"), first.Message)
	request.Messages[2].Images, request.CacheKey = llmtest.Picture(t), "chat"
	_, _ = server.Play(t, connect(server.URL), request, body)
	server.Expect(t, thought, `"id":"msg_1","phase":"commentary"`, `"text":"so"`, `"id":"fc_1","call_id":"c1"`, `"call_id":"c1","output":[`, "base64,YWJjZA==",
		`"store":false,"include":["reasoning.encrypted_content"],"reasoning":{"effort":"low"},"max_output_tokens":99,"prompt_cache_key":"chat"`, "!trailing")
	_, _ = server.Play(t, New(Options{BaseURL: server.URL, Provider: "p", Model: "other", NoReasoning: true}), request, body)
	server.Expect(t, `"text":"so"`, `"call_id":"c1"`, "!sealed", "!fc_1", "!include")

	first, _ = server.Play(t, connect(server.URL), llmtest.Ask("hi"), llmtest.Events(finished(`{"type":"reasoning","id":"rs_bare"}`), finished(called), completed))
	_, _ = server.Play(t, connect(server.URL), llmtest.Continue(llmtest.Ask("hi"), first.Message), body)
	server.Expect(t, `"call_id":"c1"`, "!rs_bare", "!fc_1")
}

// login hands out a new token once the current one is rejected.
type login struct {
	codex bool
	gate  *sync.WaitGroup // if set, holds callers until all have a token

	mu       sync.Mutex
	renewals int
	used     []string
}

func (l *login) token() string { return fmt.Sprint("token", l.renewals) }

func (l *login) Credential(context.Context) (llm.Credential, error) {
	l.mu.Lock()
	credential := llm.Credential{Token: l.token(), Codex: l.codex, Account: "acct"}
	l.mu.Unlock()
	if l.gate != nil {
		l.gate.Done()
		l.gate.Wait()
	}
	return credential, nil
}

func (l *login) Rejected(token string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if token == l.token() {
		l.renewals++
	}
}

func (*login) Models(context.Context) ([]string, error) { return nil, nil }

func (l *login) Observe(header http.Header) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used = append(l.used, header.Get("X-Codex-Primary-Used-Percent"))
}

func TestRulesOfBothRoutes(t *testing.T) {
	server := llmtest.Start(t)
	request := llmtest.Continue(llmtest.Ask("hi"), llm.Message{Role: llm.Assistant, Calls: []llm.ToolCall{{ID: "c", Name: "f"}}})
	request.System, request.MaxOutput, request.CacheKey, request.Tools = "Be brief.", 50, "chat", []llm.Tool{{Name: "f"}}
	for codex, want := range map[bool][]string{
		false: {"Bearer token0||||", `"namespace":"paws"`, `"tools":[{"type":"namespace","name":"paws"`, "!instructions"},
		true:  {"Bearer token0|acct|responses=experimental|paws|chat", `"tools":[{"type":"function","name":"f"`, "!namespace"},
	} {
		l := &login{codex: codex}
		server.Script(llmtest.Reply{
			Header: http.Header{"X-Codex-Primary-Used-Percent": {"10"}, "Content-Type": nil},
			Body:   llmtest.Events(`{"type":"codex.rate_limits","rate_limits":{"allowed":true,"primary":{"used_percent":12.5}}}`, completed),
		})
		if _, err := New(Options{BaseURL: server.URL, Login: l}).Complete(t.Context(), request); err != nil || fmt.Sprint(l.used) != "[10 12.5]" {
			t.Errorf("observed %v, %v", l.used, err)
		}
		server.Expect(t, want[1:]...)
		server.Expect(t, `"role":"developer"`, `"stream":true,"store":false`, "!max_output_tokens", `!"system"`)
		var got []string
		for _, name := range []string{"Authorization", "Chatgpt-Account-Id", "Openai-Beta", "Originator", "Session-Id"} {
			got = append(got, server.Sent()[0].Header.Get(name))
		}
		if strings.Join(got, "|") != want[0] {
			t.Errorf("the headers are %q", got)
		}
	}
}

func TestARefusedTokenIsRetriedOnce(t *testing.T) {
	server, l := llmtest.Start(t), &login{gate: new(sync.WaitGroup)}
	client := New(Options{BaseURL: server.URL, Login: l})
	expect := func(class llm.Class) {
		_, err := client.Complete(t.Context(), llmtest.Ask("hi"))
		if f := llmtest.Failure(err); f.Class != class || err != nil && (!f.Unbilled || strings.Contains(f.Detail, "token0")) {
			t.Errorf("got %#v, want %s", err, class)
		}
	}
	refusal := llmtest.Reply{Status: 401, Body: `{"detail":"token0 has expired"}`}
	server.Script(llmtest.Reply{Status: 401})
	var racing sync.WaitGroup
	l.gate.Add(10)
	for range 10 {
		racing.Go(func() { expect(llm.Retry) })
	}
	racing.Wait()
	l.gate = nil
	expect(llm.Auth)
	server.Script(llmtest.Reply{Body: llmtest.Events(completed)}, refusal)
	l.renewals = 0
	expect("")
	expect(llm.Retry)
	if l.renewals != 1 {
		t.Errorf("%d tokens were rejected", l.renewals)
	}
}

func TestErrorsOfAPlan(t *testing.T) {
	server := llmtest.Start(t)
	client := New(Options{BaseURL: server.URL, Login: new(login)})
	code := func(suffix string) string { return `{"error":{"code":"subscription_sharing_` + suffix + `"}}` }
	for _, c := range []struct {
		status int
		body   string
		class  llm.Class
		says   string
	}{
		{429, code("usage_limit_exceeded"), llm.Quota, "chatgpt.com/settings/usage"},
		{200, llmtest.Events(code("workplace_individual_usage_limit_exceeded")), llm.Quota, "chatgpt.com/settings/usage"},
		{503, code("user_unavailable"), llm.Retry, "just now"},
		{200, llmtest.Events(code("user_not_eligible")), llm.Auth, "Plus or Pro"},
		{403, `{"detail":{"code":"chatpass_v2_scope"}}`, llm.Auth, "Plus or Pro"},
		{400, code("unsupported_capability"), llm.Fatal, "does not offer"},
		{200, llmtest.Events(code("invalid_user")), llm.Retry, "paws login chatgpt"},
		{429, fmt.Sprintf(`{"error":{"type":"usage_limit_reached","resets_at":%d}}`, time.Now().Unix()+7200), llm.Quota, "It resets on"},
		{429, `{"error":{"type":"usage_not_included"}}`, llm.Quota, "does not include"},
	} {
		server.Script(llmtest.Reply{Status: c.status, Body: c.body})
		_, err := client.Complete(t.Context(), llmtest.Ask("hi"))
		if f := llmtest.Failure(err); f.Class != c.class || !strings.Contains(f.Reason+f.Remedy, c.says) || f.Unbilled != (c.status != 200) {
			t.Errorf("%s: got %#v", c.body, err)
		}
	}
}
