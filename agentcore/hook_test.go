package agentcore_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

// hook adds a hook that blocks what holds "bad", fails on "boom" and adds to "more". It returns what the hook has seen.
func (r *rig) hook(point agentcore.Point, failClosed bool) *[]string {
	var seen []string
	r.agent.Hooks = append(r.agent.Hooks, agentcore.Hook{
		Name: "check", Point: point, FailClosed: failClosed,
		Run: func(_ context.Context, _ agentcore.Env, about agentcore.Subject) (v agentcore.Verdict, err error) {
			text := string(about.Arguments) + about.Text
			switch seen = append(seen, text); {
			case strings.Contains(text, "bad"):
				v = agentcore.Verdict{Block: true, Reason: "NOT THAT"}
			case strings.Contains(text, "boom"):
				err = errors.New("exit code 1")
			case strings.Contains(text, "more"):
				v.Context = "EXTRA"
			}
			return v, err
		},
	})
	return &seen
}

func (w *world) heard(text string) bool {
	return slices.ContainsFunc(w.request.Messages, func(m llm.Message) bool { return strings.Contains(m.Text, text) })
}

func TestBlockedMessageNeverReachesTheModel(t *testing.T) {
	w := newWorld(t)
	w.hook(agentcore.OnMessage, false)
	w.say("a bad one", llm.Image{Path: "p"})
	if s := w.open().State(); w.count("reply") != 0 || s.Turn.Ended.Ending != agentcore.Failed || !strings.Contains(s.Turn.Ended.Reason, "NOT THAT") {
		t.Fatalf("after a block: %+v", s)
	}
	c := w.open()
	for _, text := range []string{"bad again", "tell me more", "boom"} {
		must(t, c.Send(t.Context(), agentcore.Message{Text: text}))
	}
	if posts := w.run(c); !strings.Contains(posts, "NOT THAT") || !strings.Contains(posts, "ok") {
		t.Errorf("posted %q", posts)
	}
	if w.heard("bad") || !w.heard("EXTRA") || !w.heard("boom") || len(w.request.Messages[0].Images) > 0 {
		t.Errorf("the model saw %+v", w.request.Messages)
	}
	for _, e := range w.stored {
		if h, ok := e.Body.(agentcore.Hooked); ok && h.Blocked() != strings.Contains(w.stored[h.Message-1].Body.(agentcore.Message).Text, "bad") {
			t.Errorf("%+v names the wrong message", h)
		}
	}
	w.checkReplay(c.State())
}

func TestMessageOfAStoppedTurnIsScreenedByTheNext(t *testing.T) {
	w := newWorld(t)
	w.hook(agentcore.OnMessage, false)
	d := &agentcore.Draft{}
	d.Add(agentcore.Message{Text: "bad"})
	if w.agent.Resume(t.Context(), d, agentcore.Env{}); d.NeedsModel() {
		t.Error("a host would reserve a model call")
	}
	d.End(agentcore.Stopped, "")
	must(t, w.Append(t.Context(), d.Events))
	if posts := w.say("hello"); posts != "ok" || w.heard("bad") {
		t.Errorf("posted %q after %+v", posts, w.request.Messages)
	}
}

func TestScreeningOutlastsASummary(t *testing.T) {
	w := newWorld(t)
	w.hook(agentcore.OnMessage, false)
	for range 4 {
		w.say(tokens(2000))
	}
	w.condense()
	if w.say("bad"); w.summaries != 1 || w.count("reply") != 4 {
		t.Errorf("%d summaries, %d replies", w.summaries, w.count("reply"))
	}
	w.checkReplay(w.open().State())
}

func TestHooksAroundTools(t *testing.T) {
	for _, c := range []struct {
		point       agentcore.Point
		closed      bool
		call        string
		runs        int
		told, never string
	}{
		{agentcore.BeforeTool, false, `act {"text":"bad"}`, 0, "NOT THAT", "withheld"},
		{agentcore.BeforeTool, false, `guarded {"text":"push bad"}`, 0, "NOT THAT", "withheld"},
		{agentcore.BeforeTool, false, `use_tool {"name":"rare","arguments":{"text":"bad"}}`, 0, "NOT THAT", "withheld"},
		{agentcore.BeforeTool, false, `finish {"message":"bad"}`, 0, "NOT THAT", "withheld"},
		{agentcore.BeforeTool, false, `act {"text":"boom"}`, 1, "boom", "exit code"},
		{agentcore.BeforeTool, true, `act {"text":"boom"}`, 0, "exit code 1", "boom"},
		{agentcore.AfterTool, false, `read {"text":"bad"}`, 1, "withheld", "bad"},
		{agentcore.AfterTool, true, `act {"text":"boom"}`, 1, "withheld", "boom"},
		{agentcore.AfterTool, false, `act {"text":"more"}`, 1, "EXTRA", "withheld"},
		{agentcore.AfterTool, false, `act {"text":"more","mode":"fail"}`, 1, "it broke\n[system", "withheld"},
	} {
		w := newWorld(t, calls(c.call))
		seen := w.hook(c.point, c.closed)
		if posts := w.say("go"); posts != "ok" || len(*seen) != 1 || len(w.runs) != c.runs || !w.heard(c.told) || w.heard(c.never) {
			t.Errorf("%+v: posted %q after %d runs, %q and %+v", c, posts, len(w.runs), *seen, w.request.Messages)
		}
	}
}

func TestHookRunsOnceAcrossAnApprovalAndOnlyForItsTools(t *testing.T) {
	w := newWorld(t, calls(`act {}`, `use_tool {"name":"rare"}`, `guarded {"text":"push"}`))
	seen := w.hook(agentcore.BeforeTool, false)
	w.agent.Hooks[0].Matches = func(tool string) bool { return tool != "act" }
	w.say("go")
	if posts := w.decide(true, "me"); posts != "ok" || len(*seen) != 1 || len(w.runs) != 2 {
		t.Errorf("posted %q after %q and %v", posts, *seen, w.runs)
	}
}

func TestResumeRunsNoHook(t *testing.T) {
	for _, point := range []agentcore.Point{agentcore.OnMessage, agentcore.BeforeTool, agentcore.AfterTool, agentcore.OnFinish} {
		w := newWorld(t)
		seen, d := w.hook(point, false), &agentcore.Draft{}
		d.Add(agentcore.Message{Text: "go"}, agentcore.Reply{Calls: calls(`finish {"message":"hi"}`).Message.Calls})
		if w.agent.Resume(t.Context(), d, agentcore.Env{}); len(*seen) > 0 || (d.Status == agentcore.StatusIdle) != (point == agentcore.OnMessage) {
			t.Errorf("%s saw %q, and left %+v", point, *seen, d.State)
		}
	}
}

func TestFinishHook(t *testing.T) {
	w := newWorld(t, says("bad"), calls(`finish {"message":"bad too"}`), says("good"))
	w.hook(agentcore.OnFinish, false)
	if posts := w.say("go"); posts != "good" || !w.heard("NOT THAT") {
		t.Errorf("posted %q", posts)
	}

	w = newWorld(t)
	w.next = func() llm.Response { return calls(`read {}`, `finish {"message":"bad"}`, `act {}`) }
	w.hook(agentcore.OnFinish, false)
	if posts := w.say("go"); !strings.HasPrefix(posts, "bad\n\n(This is sent over") || w.count("reply") != 1+agentcore.MaxSentBack || w.count("started") != 0 {
		t.Errorf("posted %q after %d replies", posts, w.count("reply"))
	}

	w = newWorld(t, says("boom"))
	w.hook(agentcore.OnFinish, true)
	if posts := w.say("go"); strings.Contains(posts, "boom") || w.open().State().Turn.Ended.Ending != agentcore.Failed || w.count("reply") != 1 {
		t.Errorf("posted %q", posts)
	}
}

func TestHooksHoldThroughACrashAtEveryCommit(t *testing.T) {
	for crashAt, crashed := 1, true; crashed; crashAt++ {
		w := newWorld(t)
		script := []llm.Response{calls(`act {"text":"bad"}`, `act {}`), says("bad"), says("good")}
		w.next = func() llm.Response { return script[min(w.count("reply"), 2)] }
		for _, point := range []agentcore.Point{agentcore.OnMessage, agentcore.BeforeTool, agentcore.AfterTool, agentcore.OnFinish} {
			w.hook(point, false)
		}
		c := w.open()
		must(t, c.Send(t.Context(), agentcore.Message{Text: "go"}))
		w.commits, w.crashAt = 0, crashAt
		_, err := c.Run(t.Context())
		if crashed = errors.Is(err, errCrash); crashed {
			w.crashAt, c = 0, w.open()
			w.run(c)
		}
		s := c.State()
		for id, n := range w.runs {
			if n > 1 || strings.HasSuffix(id, "act0") {
				t.Errorf("crash %d: %s ran %d times", crashAt, id, n)
			}
		}
		if s.Turn.Ended.Ending != agentcore.Answered || s.Turn.SentBack != 1 || s.Messages[len(s.Messages)-1].Text != "good" {
			t.Errorf("crash %d: %+v", crashAt, s)
		}
		w.checkReplay(s)
	}
}
