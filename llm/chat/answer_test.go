package chat

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"paws/llm"
	"paws/llm/llmtest"
	"paws/llm/wire"
)

// playback is a client and the server that it calls.
type playback struct {
	*llmtest.Server
	client *Client
}

func startPlayback(t testing.TB) playback {
	server := llmtest.Start(t)
	return playback{server, New(Options{BaseURL: server.URL, Provider: "p", Model: "m"}, Dialect{})}
}

func (p playback) play(t testing.TB, body string) (llm.Response, error) {
	t.Helper()
	return p.Play(t, p.client, llmtest.Ask("hi"), body)
}

func event(data string) string  { return "data: " + data + "\n\n" }
func piece(delta string) string { return event(`{"choices":[{"delta":` + delta + `}]}`) }
func say(text string) string    { return piece(`{"content":"` + text + `"}`) }
func call(fields string) string { return piece(`{"tool_calls":[{` + fields + `}]}`) }

func finish(reason string) string {
	return event(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

const done = "data: [DONE]\n\n"

// quirks maps each body to its text and calls, or to the class of its failure.
func quirks() []struct{ name, body, want string } {
	stop := finish("stop") + done
	return []struct{ name, body, want string }{
		{"comments, CRLF and a byte order mark", "\uFEFF\n: busy\r\n\r\n" + strings.ReplaceAll(say("a")+": busy\n\n"+say(`\nb`)+stop, "\n", "\r\n"), "a\nb"},
		{"unknown fields and events", event(`{"id":7,"new":[1],"choices":[]}`) + "event: ping\ndata: x\n\n" + say("a") + stop, "a"},
		{"no [DONE]", say("a") + finish("stop"), "a"},
		{"no finish reason, no last blank line", say("a") + "data: [DONE]", "a"},
		{"neither", say("a"), "!retry"},
		{"only [DONE]", done, "!retry"},
		{"nothing", "", "!retry"},
		{"half a chunk", say("a") + `data: {"choi`, "!retry"},
		{"a web page", "<!doctype html>", "!fatal"},
		{"content as parts", piece(`{"content":[{"type":"thinking","thinking":[{"text":"x"}]},{"type":"text","text":"a"}]}`) + stop, "a"},
		{"reasoning fields", piece(`{"reasoning":"x","reasoning_content":"x","content":null}`) + say("a") + stop, "a"},
		{"a refusal", piece(`{"refusal":"No."}`) + stop, "No."},
		{"a split think block", say("<th") + say("ink>x</thi") + say(`nk>\n\n`) + say("a <think>") + stop, "a <think>"},
		{"the filter", say("a") + finish("content_filter") + done, "!fatal"},
		{"finish reason error", say("a") + finish("error") + done, "!retry"},
		{"an error chunk", say("a") + event(`{"error":{"code":402,"message":"x"}}`), "!quota"},
		{"an error event", "event: error\n" + event(`{"message":"prompt is too long"}`), "!overflow"},
		{"an error in the choice", event(`{"choices":[{"error":{"code":502}}]}`) + done, "!retry"},
		{"an error as plain JSON", `{"error":{"code":"invalid_api_key"}}`, "!auth"},
		{"plain JSON without a message", `{"choices":[{"text":"a"}]}`, "!retry"},
		{
			"plain JSON", "\n" + `{"choices":[{"message":{"content":"<think>x</think>a","tool_calls":[
			{"function":{"name":"f","arguments":"{}"}},{"function":{"name":"f","arguments":{"n":1}}}]}}]}`, `a f{} f{"n":1}`,
		},
		{
			"interleaved calls", call(`"index":0,"id":"a","function":{"name":"f","arguments":"{"}`) + call(`"index":1,"id":"b","function":{"name":"g"}`) +
				call(`"index":0,"id":"","function":{"name":"","arguments":"}"}`) + stop, " f{} g{}",
		},
		{
			"one index for all", call(`"index":0,"id":"a","function":{"name":"f","arguments":"{}"}`) +
				call(`"index":0,"id":"b","function":{"name":"f","arguments":"{"}`) + call(`"index":0,"id":"b","function":{"name":"f","arguments":"}"}`) + stop, " f{} f{}",
		},
		{"no index and no id", strings.Repeat(call(`"id":"","function":{"name":"f","arguments":"{}"}`), 2) + stop, " f{} f{}"},
		{"one id for all", call(`"index":0,"id":"a","function":{"name":"f"}`) + call(`"index":1,"id":"a","function":{"name":"f"}`) + stop, " f{} f{}"},
		{"a call without a name", call(`"index":0,"id":"a"`) + stop, "!retry"},
		{"[DONE] inside a call", call(`"index":0,"id":"a","function":{"name":"f","arguments":"{\"a"}`) + done, "!retry"},
		{"a close after a whole call", call(`"index":0,"id":"a","function":{"name":"f","arguments":"{}"}`), "!retry"},
	}
}

func TestQuirks(t *testing.T) {
	p := startPlayback(t)
	for _, c := range append(quirks(), []struct{ name, body, want string }{
		{"too many calls", strings.Repeat(call(`"function":{"name":"f"}`), wire.MaxCalls+1) + done, "!fatal"},
		{"too much text", strings.Repeat(say(strings.Repeat("a", 1<<20)), 9) + done, "!fatal"},
		{"too large an event", say(strings.Repeat("a", 5<<20)) + done, "!fatal"},
	}...) {
		response, err := p.play(t, c.body)
		got := response.Message.Text
		for _, call := range response.Message.Calls {
			got += " " + call.Name + call.Arguments
		}
		if err != nil {
			got = "!" + string(classOf(err))
		}
		if got != c.want {
			t.Errorf("%s: got %.80q (%#v), want %q", c.name, got, err, c.want)
		}
	}
}

func TestUsage(t *testing.T) {
	p := startPlayback(t)
	const basic = `"prompt_tokens":10,"completion_tokens":2`
	for fields, want := range map[string]string{
		`"usage":null`:            "- - - - - []",
		`"usage":{` + basic + `}`: "10 - - 2 - []",
		`"usage":{"prompt_tokens":"many","completion_tokens":2.0,"prompt_tokens_details":3,"cost":{}}`:        "- - - 2 - []",
		`"usage":{` + basic + `,"prompt_cache_hit_tokens":4,"prompt_tokens_details":{"cached_tokens":4}}`:     "10 4 - 2 - []",
		`"usage":{` + basic + `,"prompt_tokens_details":{"cached_tokens":null,"cache_write_tokens":0}}`:       "10 - 0 2 - []",
		`"usage":{` + basic + `},"timings":{"cache_n":3}`:                                                     "10 3 - 2 - []",
		`"x_groq":{"usage":{` + basic + `}}`:                                                                  "10 - - 2 - []",
		`"usage":{` + basic + `,"total_tokens":19,"cost_in_usd_ticks":5}`:                                     "10 - - 9 - [{5e-10 USD}]",
		`"usage":{` + basic + `,"cost":0.10,"cost_details":{"upstream_inference_cost":0.1}}`:                  "10 - - 2 - [{0.10 credits}]",
		`"usage":{` + basic + `,"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":1e-5}}`:     "10 - - 2 - [{0 credits} {1e-5 USD}]",
		`"usage":{` + basic + `,"total_tokens":12,"completion_tokens_details":{"reasoning_tokens":1},"x":[]}`: "10 - - 2 1 []",
	} {
		snapshot := event(`{"choices":[],` + fields + `}`)
		response, err := p.play(t, snapshot+say("a")+finish("stop")+snapshot+done)
		if got := llmtest.Counters(response.Usage); err != nil || got != want || !strings.Contains(fields, string(response.Usage.Raw)) {
			t.Errorf("%s: got %s from %s, %v; want %s", fields, got, response.Usage.Raw, err, want)
		}
	}
	for body, want := range map[string]string{
		event(`{"usage":{` + basic + `,"cost":1}}`):                      "10 - - - - []",
		event(`{"usage":{` + basic + `,"cost":1},"error":{"code":500}}`): "10 - - 2 - [{1 credits}]",
	} {
		if response, err := p.play(t, body); err == nil || llmtest.Counters(response.Usage) != want {
			t.Errorf("%s: got %s, %v; want %s", body, llmtest.Counters(response.Usage), err, want)
		}
	}
}

func TestReplayGoesOnlyToItsModel(t *testing.T) {
	p := startPlayback(t)
	first, err := p.play(t, piece(`{"reasoning_content":"th"}`)+piece(`{"reasoning_content":"ought"}`)+
		call(`"id":"a","function":{"name":"f"},"extra_content":{"signature":"s"}`)+finish("tool_calls"))
	if err != nil {
		t.Fatal(err)
	}
	request := llm.Request{Messages: []llm.Message{first.Message, {Role: llm.ToolResult, CallID: "a"}}}
	for model, want := range map[string]bool{"m": true, "other": false} {
		client := *p.client
		client.options.Model = model
		_, err := client.Complete(t.Context(), request)
		sent := p.Sent()[len(p.Sent())-1].Body
		if err != nil || strings.Contains(sent, `"reasoning_content":"thought"`) != want || strings.Contains(sent, `"extra_content":{"signature":"s"}`) != want {
			t.Errorf("%s: sent %s, %v", model, sent, err)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range quirks() {
		f.Add(c.body)
	}
	f.Add(say("a") + event(`{"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":4,"cost":0.1}}`) + done)
	p := startPlayback(f)
	f.Fuzz(func(t *testing.T, body string) { _, _ = p.play(t, body) })
}

// FuzzVisibleText compares text that arrives in pieces with the rule applied to the whole.
func FuzzVisibleText(f *testing.F) {
	for _, text := range []string{" <think>a</think>\n<think></think> b</think>", "<think>never closed", "<thin", "<b>"} {
		f.Add(text, uint8(0))
		f.Add(text, uint8(4))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		want := strings.TrimLeft(text, " \t\r\n")
		for strings.HasPrefix(want, thinkOpen) {
			_, want, _ = strings.Cut(want, thinkClose)
			want = strings.TrimLeft(want, " \t\r\n")
		}
		var v visibleText
		for rest := text; rest != ""; {
			n := min(len(rest), int(size)+1)
			v.write(rest[:n])
			rest = rest[n:]
		}
		if got := v.finish(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkChunk(b *testing.B) {
	data := []byte(`{"id":"chatcmpl-0123456789abcdefghij","object":"chat.completion.chunk","created":1773345613,"model":"some-model",` +
		`"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}],"usage":null}`)
	var a answer
	b.ReportAllocs()
	for b.Loop() {
		a.size = 0
		if _, err := a.Event("", data); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncode200Messages(b *testing.B) {
	var request llm.Request
	for i := range 100 {
		text := strings.Repeat(fmt.Sprint("word", i%10, " "), 70)
		request.Messages = append(request.Messages, llm.Message{Role: llm.User, Text: text}, llm.Message{Role: llm.Assistant, Text: text})
	}
	client := New(Options{}, Dialect{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := json.Marshal(client.encode(request)); err != nil {
			b.Fatal(err)
		}
	}
}
