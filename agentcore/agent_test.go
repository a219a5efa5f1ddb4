package agentcore_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"paws/agentcore"
	"paws/agentcore/tools/speak"
	"paws/llm"
)

var errCrash = errors.New("crash")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is an agent with a scripted model, and a log that keeps events as JSON.
type rig struct {
	*testing.T
	agent   *agentcore.Agent
	script  []llm.Response // the last one repeats
	request llm.Request    // the latest
	runs    map[string]int // by Env.CallID
	during  func()         // called while a tool runs

	stored  []agentcore.Event
	text    strings.Builder
	commits int
	crashAt int // 1 is just before the first commit, 2 just after it, and so on
}

type toolArgs struct {
	Text  string `json:"text,omitempty"`
	Mode  string `json:"mode,omitempty" enum:"fail,panic,binary"`
	Count int    `json:"count,omitempty"`
}

func newRig(t *testing.T, script ...llm.Response) *rig {
	r := &rig{T: t, script: script, runs: map[string]int{}, during: func() {}}
	r.agent = &agentcore.Agent{Secrets: new(agentcore.Secrets), Tools: []agentcore.Tool{
		speak.Finish(), speak.SendMessage(),
		agentcore.NewTool("act", "", agentcore.Acts, r.tool), agentcore.NewTool("read", "", agentcore.Repeatable, r.tool),
	}}
	return r
}

func (r *rig) tool(ctx context.Context, env agentcore.Env, args toolArgs) (agentcore.Output, error) {
	r.runs[env.CallID]++
	r.during()
	switch args.Mode {
	case "fail":
		return agentcore.Output{}, errors.New("it broke")
	case "panic":
		panic("oops")
	case "binary":
		args.Text = "\xff\xfe\x00"
	}
	return agentcore.Output{Text: args.Text}, ctx.Err()
}

func says(text string) llm.Response { return llm.Response{Message: llm.Message{Text: text}} }

// calls takes each call as a name, a space and its arguments.
func calls(list ...string) (response llm.Response) {
	for i, call := range list {
		name, arguments, _ := strings.Cut(call, " ")
		response.Message.Calls = append(response.Message.Calls, llm.ToolCall{ID: fmt.Sprint(name, i), Name: name, Arguments: arguments})
	}
	return response
}

// checkPairs is as strict as a provider about the pairing of calls and results.
func checkPairs(t *testing.T, messages []llm.Message) {
	var open []llm.ToolCall
	for _, m := range messages {
		switch {
		case m.Role == llm.ToolResult && len(open) > 0 && m.CallID == open[0].ID:
			open = open[1:]
		case m.Role == llm.ToolResult || len(open) > 0 || (m.Text == "" && len(m.Calls) == 0) || !utf8.ValidString(m.Text):
			t.Fatalf("misplaced, empty or garbled %+v in %+v", m, messages)
		default:
			open = m.Calls
		}
	}
	if len(open) > 0 || messages[0].Role != llm.User {
		t.Fatalf("the request has open calls, or does not begin with a user: %+v", messages)
	}
}

func (r *rig) Complete(_ context.Context, request llm.Request) (llm.Response, error) {
	checkPairs(r.T, request.Messages)
	if before := r.request.Messages; len(before) > 0 && !reflect.DeepEqual(before, request.Messages[:len(before)]) {
		r.Fatalf("the request does not extend the last: %+v", request.Messages)
	}
	r.request = request
	return r.script[min(r.count("reply"), len(r.script)-1)], nil
}

func (r *rig) count(kind string) (n int) {
	for _, e := range r.stored {
		if e.Body.Kind() == kind {
			n++
		}
	}
	return n
}

func (r *rig) Events(context.Context) ([]agentcore.Event, error) { return r.stored, nil }

func (r *rig) Append(_ context.Context, events []agentcore.Event) error {
	if r.commits++; r.crashAt == 2*r.commits-1 {
		return errCrash
	}
	for _, e := range events {
		data, err := json.Marshal(e.Body)
		must(r.T, err)
		r.text.Write(data)
		if e.Body, err = agentcore.DecodeBody(e.Body.Kind(), data); err != nil || e.Seq != int64(len(r.stored)+1) {
			r.Fatalf("event %+v: %v", e, err)
		}
		r.stored = append(r.stored, e)
	}
	if r.crashAt == 2*r.commits {
		return errCrash
	}
	return nil
}

func (r *rig) open() *agentcore.Conversation {
	c, err := agentcore.Open(r.Context(), r.agent, r, agentcore.Env{}, r)
	must(r.T, err)
	return c
}

func (r *rig) ask(text string) *agentcore.Conversation {
	c := r.open()
	must(r.T, c.Send(r.Context(), agentcore.Message{Ref: "m", Text: text}))
	return c
}

// run returns the posts, and checks that the log gives the same state again.
func (r *rig) run(c *agentcore.Conversation) string {
	r.Helper()
	posts, err := c.Run(r.Context())
	must(r.T, err)
	if live, replayed := c.State(), r.open().State(); !reflect.DeepEqual(live, replayed) {
		r.Fatalf("live     %+v\nreplayed %+v", live, replayed)
	}
	var texts []string
	for _, post := range posts {
		texts = append(texts, post.Text)
	}
	return strings.Join(texts, "|")
}

func (r *rig) told(text string) bool {
	return slices.ContainsFunc(r.request.Messages, func(m llm.Message) bool { return strings.Contains(m.Text, text) })
}

func TestHowTurnsEnd(t *testing.T) {
	type script = []llm.Response
	const send = `send_message {"message":"a  b"}`
	for name, test := range map[string]struct {
		script script
		posts  string
		failed bool
	}{
		"text":                {script: script{says(" hi\n")}, posts: "hi"},
		"finish":              {script: script{calls(`finish {"message":"hi"}`)}, posts: "hi"},
		"silence":             {script: script{calls(`finish {"message":""}`)}},
		"finish ends a list":  {script: script{calls(`finish {"message":"hi"}`, "act {}")}, posts: "hi"},
		"progress":            {script: script{calls(send), says("c")}, posts: "a  b|c"},
		"repeated as text":    {script: script{calls(send), says("a\nb")}, posts: "a  b"},
		"repeated by finish":  {script: script{calls(send), calls(`finish {"message":"a b"}`)}, posts: "a  b"},
		"repeated in a list":  {script: script{calls(send, `finish {"message":"a b"}`)}, posts: "a  b"},
		"nothing more to say": {script: script{calls(send), says("")}, posts: "a  b"},
		"empty once":          {script: script{says(""), says("hi")}, posts: "hi"},
		"empty twice":         {script: script{says("")}, failed: true},
		"cut off":             {script: script{{Message: llm.Message{Text: "h"}, Truncated: true}}, posts: "h\n\n(Cut off at the model's output limit.)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.script...)
			c := r.ask("go")
			posts, s := r.run(c), c.State()
			if posts != test.posts || s.Status != agentcore.StatusIdle || (s.Turn.Ended.Ending == agentcore.Failed) != test.failed || len(r.runs) > 0 {
				t.Fatalf("posts %q, tools %v, state %+v", posts, r.runs, s)
			}
			r.script = script{says("a b")} // the next turn starts afresh, on a valid context
			if posts := r.run(r.ask("again")); posts != "a b" {
				t.Fatalf("the next turn posted %q", posts)
			}
		})
	}
}

func TestToolErrorsGoBackToTheModel(t *testing.T) {
	for call, want := range map[string]string{
		`act {"text":`: "one JSON object", `act []`: "one JSON object", `act null`: "one JSON object",
		`act {"count":"1"}`: "count", `act {"mode":"other"}`: "mode", `act {"txet":""}`: "txet",
		`finish {}`: "message", `send_message {"message":" "}`: "empty", `absent {}`: "no tool",
		`act {"mode":"fail"}`: "it broke", `act {"mode":"panic"}`: "crashed",
		`act {"text":null}`: "", `act`: "", "act \n": "", `act {"mode":"binary"}`: "",
	} {
		r := newRig(t, calls(call), says("ok"))
		posts := r.run(r.ask("go"))
		if result := r.request.Messages[2]; posts != "ok" || result.IsError != (want != "") || !strings.Contains(result.Text, want) {
			t.Errorf("%s: posts %q, result %+v", call, posts, result)
		}
		if r.told("bad arguments") && len(r.runs) > 0 {
			t.Errorf("%s: the tool ran", call)
		}
	}
}

func TestStepLimit(t *testing.T) {
	r := newRig(t, calls("read {}"))
	r.agent.MaxSteps = 3
	for turn := 1; turn <= 2; turn++ {
		c := r.ask("go")
		r.run(c)
		if ended := c.State().Turn.Ended; ended.Ending != agentcore.Failed || !strings.Contains(ended.Reason, "3 steps") || len(r.runs) != 3*turn {
			t.Fatalf("%+v after %v", ended, r.runs)
		}
	}
}

func TestSecretsReachNeitherLogNorModelNorUser(t *testing.T) {
	r := newRig(t, calls(`act {"text":"pass\"word-hush"}`, `act {"text":"key-\u0068\u0075sh-1234"}`, `send_message {"message":"key-hush-1234"}`), says("key-hush-1234-hush none"))
	r.agent.Secrets.Add("key-hush-1234", "key-hush-1234-hush", `pass"word-hush`, "none", "")
	posts := r.run(r.ask("use key-hush-1234"))
	if posts != "<secret-hidden>|<secret-hidden> none" || strings.Contains(r.text.String(), "hush") || r.told("hush") {
		t.Fatalf("posts %q, log %s", posts, &r.text)
	}
}

func TestGrowingTextShowsNoPartOfASecret(t *testing.T) {
	secrets := new(agentcore.Secrets)
	secrets.Add("KEY-1234K", "KEY-1234K-LONGER")
	const text, want = "a KEY-1234K b KEY-1234K-LONGER c KEY d", "a <secret-hidden> b <secret-hidden> c KEY d"
	for n := range len(text) + 1 {
		if got := secrets.MaskPartial(text[:n]); !strings.HasPrefix(want, got) || (n == len(text) && got != want) {
			t.Errorf("%q shows as %q", text[:n], got)
		}
	}
}

func TestOfferedSchema(t *testing.T) {
	tool := agentcore.NewTool("t", "", agentcore.Acts, func(context.Context, agentcore.Env, struct {
		A string `json:"a" enum:"x,y" jsonschema:"which"`
		B []bool `json:"b,omitempty"`
	},
	) (agentcore.Output, error) {
		return agentcore.Output{}, nil
	})
	var got, want any
	must(t, json.Unmarshal(tool.Spec.Parameters, &got))
	must(t, json.Unmarshal([]byte(`{"type":"object","required":["a"],"properties":{
		"a":{"type":"string","description":"which","enum":["x","y"]},"b":{"type":"array","items":{"type":"boolean"}}}}`), &want))
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s", tool.Spec.Parameters)
	}
}
