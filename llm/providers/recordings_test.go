package providers

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"paws/internal/servicetest"
	"paws/llm"
	"paws/llm/llmtest"
	"paws/llm/wire"
)

func TestRecordedUsage(t *testing.T) {
	text, err := fs.ReadFile(os.DirFS(servicetest.Setting(t, "PAWS_RECORDINGS")), "usage-cases.json")
	var cases []struct {
		ID, API string
		Usage   json.RawMessage
		Earlier []json.RawMessage `json:"earlier_usage"`
		Want    struct {
			Input     *int64  `json:"input_total"`
			Read      *int64  `json:"cache_read"`
			Written   *int64  `json:"cache_write"`
			Output    *int64  `json:"output_total"`
			Reasoning *int64  `json:"reasoning"`
			Cost      float64 `json:"reported_cost"`
			Unit      string  `json:"unit"`
		}
	}
	if err := cmp.Or(err, json.Unmarshal(text, &cases)); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	server := llmtest.Start(t)
	for _, c := range cases {
		form := map[string][2]string{
			"openai-chat":      {Compatible, `{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":%}`},
			"openai-responses": {"openai", `{"type":"response.completed","response":{"usage":%}}`},
			"anthropic":        {"anthropic", `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":%}`},
			"gemini":           {"gemini", `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":%}`},
		}[c.API]
		var events []string
		for _, snapshot := range append(c.Earlier, c.Usage) {
			events = append(events, strings.Replace(form[1], "%", string(wire.JSON(snapshot)), 1))
		}
		response, err := server.Play(t, connect(t, server, form[0], "m"), llmtest.Ask("hi"), llmtest.Events(events...))
		got, w := response.Usage, c.Want
		first := append(got.Costs, llm.Cost{})[0]
		amount, _ := strconv.ParseFloat(string(first.Amount), 64)
		got.Costs = nil
		want := llmtest.Counters(llm.Usage{Input: w.Input, CacheRead: w.Read, CacheWrite: w.Written, Output: w.Output, Reasoning: w.Reasoning})
		if err != nil || llmtest.Counters(got) != want || amount != w.Cost || first.Unit != w.Unit {
			t.Errorf("%s: got %s, %v; want %s", c.ID, llmtest.Counters(response.Usage), err, want)
		}
	}
	t.Logf("%d cases", len(cases))
}

type interaction struct{ Request, Response struct{ URL, Body string } }

// TestRecordedConversations plays real providers' answers. What is expected is read from the
// recording by field name alone, with none of the clients' code.
func TestRecordedConversations(t *testing.T) {
	recordings, server, files, answers := os.DirFS(servicetest.Setting(t, "PAWS_RECORDINGS")), llmtest.Start(t), 0, 0
	err := fs.WalkDir(recordings, "fantasy", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		text, err := fs.ReadFile(recordings, name)
		var cassette struct{ Interactions []interaction }
		if err := cmp.Or(err, yaml.Unmarshal(text, &cassette)); err != nil {
			return err
		}
		files, answers = files+1, answers+len(cassette.Interactions)
		t.Run(name, func(t *testing.T) { converse(t, server, cassette.Interactions) })
		return nil
	})
	if t.Logf("%d answers in %d files", answers, files); err != nil || answers == 0 {
		t.Error("nothing was played:", err)
	}
}

func converse(t *testing.T, server *llmtest.Server, steps []interaction) {
	provider := Compatible
	for _, known := range [][2]string{
		{"/responses", "openai"}, {"anthropic", "anthropic"}, {"GenerateContent", "gemini"}, {"openrouter", OpenRouter}, {"api.x.ai", "xai"}, {"groq", "groq"},
	} {
		if strings.Contains(steps[0].Request.URL, known[0]) {
			provider = known[1]
		}
	}
	client := connect(t, server, provider, append(fields(steps[0].Request.Body, "model"), "m")[0])
	request := llmtest.Ask("hi")
	for i, step := range steps {
		response, err := server.Play(t, client, request, step.Response.Body)
		if err != nil {
			t.Fatalf("answer %d: %#v", i, err)
		}
		if i > 0 {
			checkFollowUp(t, steps[i-1].Response.Body, step.Request.Body, server.Sent()[0].Body)
		}
		said := strings.Join(fields(step.Response.Body, map[string]string{"openai": "part.text", "anthropic": "delta.text", "gemini": "parts.text"}[provider], "delta.content"), "")
		if strings.TrimSpace(response.Message.Text) != strings.TrimSpace(said) || i == len(steps)-1 && said == "" {
			t.Errorf("answer %d: got %q, want %q", i, response.Message.Text, said)
		}
		checkUsage(t, provider, step.Response.Body, response.Usage)
		var got, want []string
		for _, call := range response.Message.Calls {
			got = append(got, call.Name+strings.Join(fields(call.Arguments, "location"), ""))
		}
		if i < len(steps)-1 {
			next := steps[i+1].Request.Body
			for _, arguments := range append(fields(next, "arguments"), next) {
				for _, location := range fields(arguments, "location") {
					want = append(want, "weather"+location)
				}
			}
		}
		if !slices.Equal(got, want) || i < len(steps)-1 && got == nil {
			t.Errorf("answer %d: the calls are %q, want %q", i, got, want)
		}
		request = llmtest.Continue(request, response.Message)
	}
}

func checkFollowUp(t *testing.T, answer, recorded, ours string) {
	for _, name := range []string{
		"tool_call_id", "call_id", "tool_use_id", "signature", "thoughtSignature", "content.thinking",
		"reasoning_content", "reasoning_details.data", "functionResponse.name",
	} {
		// Reasoning that came under another name is not needed back.
		if want := fields(recorded, name); !slices.Equal(fields(ours, name), want) && want != nil && (name != "reasoning_content" || fields(answer, name) != nil) {
			t.Errorf("%s: sent %.80q, want %.80q", name, fields(ours, name), want)
		}
	}
	// The recording's own client lost first fragments and renamed summaries, so the answer is the measure here.
	words := func(text string) string {
		return strings.Join(fields(text, "reasoning_details.text", "reasoning_details.summary"), "")
	}
	if words(ours) != words(answer) {
		t.Errorf("sent the reasoning %q, want %q", words(ours), words(answer))
	}
	// Each item is announced and then finished, and only the finished copy is whole.
	if sealed := fields(answer, "item.encrypted_content"); sealed != nil && !slices.Contains(fields(ours, "encrypted_content"), sealed[len(sealed)-1]) {
		t.Error("the encrypted reasoning did not go back")
	}
}

func checkUsage(t *testing.T, provider, answer string, got llm.Usage) {
	last := func(names ...string) (sum int64) {
		for _, name := range names {
			values := append([]string{"0"}, fields(answer, name)...)
			n, _ := strconv.ParseInt(values[len(values)-1], 10, 64)
			sum += n
		}
		return sum
	}
	input := last("usage.prompt_tokens", "usage.input_tokens", "usage.cache_read_input_tokens", "usage.cache_creation_input_tokens", "promptTokenCount")
	output := last("usage.completion_tokens", "usage.output_tokens", "candidatesTokenCount", "thoughtsTokenCount")
	if provider == "xai" {
		output += last("reasoning_tokens")
	}
	cached := cmp.Or(last("cached_tokens", "cache_read_input_tokens", "cachedContentTokenCount"), last("cache_n"))
	if got.Input == nil || got.Output == nil || *got.Input != input || *got.Output != output || *cmp.Or(got.CacheRead, new(int64)) != cached || input == 0 {
		t.Errorf("usage is %s, want %d in, %d cached, %d out", llmtest.Counters(got), input, cached, output)
	}
}

// fields returns, in order, the strings and numbers whose paths end in one of the names,
// from a document or from each event of a stream. Thoughts and repeated parts are left out.
func fields(text string, names ...string) (found []string) {
	var walk func(at string, value any)
	walk = func(at string, value any) {
		switch v := value.(type) {
		case map[string]any:
			if v["thought"] == true || v["type"] == "response.content_part.added" || v["type"] == "summary_text" {
				return
			}
			for name, inner := range v {
				walk(at+"."+name, inner)
			}
		case []any:
			for _, inner := range v {
				walk(at, inner)
			}
		case string, float64:
			if slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.HasSuffix(at, "."+name) }) {
				s, isText := v.(string)
				found = append(found, map[bool]string{true: s, false: string(wire.JSON(v))}[isText])
			}
		}
	}
	documents := []string{text}
	if !json.Valid([]byte(text)) {
		documents = strings.Split(text, "\n")
	}
	for _, document := range documents {
		var value any
		if json.Unmarshal([]byte(strings.TrimPrefix(document, "data:")), &value) == nil {
			walk("", value)
		}
	}
	return found
}
