package agentcore_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

const plan = `task_tracker {"command":"plan","task_list":[{"title":"feed the cat"}]}`

func smallWorld(t *testing.T, script ...llm.Response) *world {
	w := newWorld(t, script...)
	w.window, w.agent.ContextWindow = 8000, 8000
	return w
}

func TestLongConversationStaysInItsWindow(t *testing.T) {
	for _, summary := range []string{"THE GIST", "", tokens(50_000)} {
		w := smallWorld(t, calls(plan))
		w.summary = summary
		for i := range 60 {
			text := fmt.Sprint(i, tokens(500))
			if w.say(text) != "ok" || !w.toldExactly(text) || !w.told("feed the cat") && w.summaries > 0 {
				t.Fatalf("turn %d: %+v", i, w.open().State().Turn)
			}
		}
		if w.refused > 0 || w.summaries == 0 || w.summaries > 10 || w.count("message") != 60 {
			t.Errorf("%d refusals, %d summaries", w.refused, w.summaries)
		}
		w.checkReplay(w.open().State())
	}
}

func TestLongTurnKeepsItsRequestButNoStaleReplayOrImage(t *testing.T) {
	step := calls(`dump {"count":900}`)
	step.Message.Replay = &llm.Replay{Data: []byte("1")}
	w := smallWorld(t, append([]llm.Response{says("ok")}, slices.Repeat([]llm.Response{step}, 6)...)...)
	w.say("look", llm.Image{Path: "old"})
	w.say("the request", llm.Image{Path: "new"})
	m := w.request.Messages
	if w.summaries != 1 || !strings.Contains(m[0].Text, "THE GIST") || m[1].Text != "the request" || m[1].Images[0].Path != "new" || m[2].Replay != nil {
		t.Fatalf("%d summaries: %.500v", w.summaries, m)
	}
	if err := w.open().Undo(t.Context()); !errors.Is(err, agentcore.ErrNothingToUndo) {
		t.Errorf("a half summarised turn: %v", err)
	}
}

func TestSixResultsOfAQuarterWindow(t *testing.T) {
	w := smallWorld(t, calls(append(slices.Repeat([]string{`dump {"count":2000}`}, 6), `act {"text":"small"}`)...))
	w.say("go")
	if w.refused+w.summaries > 0 || !w.toldExactly("go") || !w.toldExactly("small") || !w.told("cut to fit") ||
		strings.Count(w.text.String(), strings.Repeat("éé", 2000)) != 6 {
		t.Fatalf("%d refusals, %d summaries", w.refused, w.summaries)
	}
}

func TestOverflowOfAWindowThatIsSmallerThanConfigured(t *testing.T) {
	w := newWorld(t)
	for range 20 {
		w.say(tokens(2000))
	}
	w.window = 8000 // as after a change of model
	if w.say("next") != "ok" || w.summaries != 1 || !w.told("THE GIST") || !w.toldExactly("next") {
		t.Fatalf("%d refusals, %d summaries, %+v", w.refused, w.summaries, w.open().State().Turn)
	}
}

func TestNextMessageWorksAfterOneThatCannotFit(t *testing.T) {
	for _, configured := range []int64{8000, 100_000} {
		w := smallWorld(t)
		w.agent.ContextWindow = configured
		w.say("hello")
		w.say(tokens(20_000))
		if ended := w.open().State().Turn.Ended; ended.Ending != agentcore.Failed || !strings.Contains(ended.Reason, "does not fit") || w.refused > 2 {
			t.Fatalf("%+v after %d refusals", ended, w.refused)
		}
		if w.say("short") != "ok" {
			t.Fatal("the next message failed")
		}
	}
}

func TestEndlessOverflowEnds(t *testing.T) {
	w := newWorld(t)
	w.say(tokens(5000))
	w.window = 100
	w.say("next")
	if ended := w.open().State().Turn.Ended; !strings.Contains(ended.Reason, "context_window") || w.refused != 5 || w.say("again") != "ok" {
		t.Fatalf("%+v after %d refusals", ended, w.refused)
	}
}

func TestCondenseOnRequest(t *testing.T) {
	w := newWorld(t, calls(plan), says("ok"), says("ok"), calls(`task_tracker {"command":"view"}`))
	if got := w.condense(); !strings.Contains(got, "nothing to condense") || w.summaries > 0 {
		t.Fatal(got)
	}
	w.say(tokens(1000))
	w.say("recent")
	d := &agentcore.Draft{State: w.open().State()}
	if w.agent.WillCondense(&d.State) || d.Condense("c") != nil || !w.agent.WillCondense(&d.State) || !errors.Is(d.Condense("c"), agentcore.ErrBusy) {
		t.Fatalf("%+v", d.Turn)
	}
	if got := w.condense(); !strings.HasPrefix(got, "Condensed ") || w.summaries != 1 || w.count("reply") != 3 {
		t.Fatal(got)
	}
	if w.say("list"); w.told(tokens(1000)) || !w.toldExactly("recent") || !w.toldExactly("1. [todo] feed the cat") {
		t.Fatalf("%+v", w.request.Messages)
	}
}

func TestUndo(t *testing.T) {
	w := newWorld(t, says("ok"), calls(plan))
	w.say("one")
	before := w.open().State()
	w.say("two")
	c := w.open()
	snapshot := c.State()
	must(t, c.Undo(t.Context()))
	if s := c.State(); !reflect.DeepEqual(s.Messages, before.Messages) || s.Notes != nil || s.Tokens != before.Tokens {
		t.Fatalf("%+v", s)
	}
	must(t, c.Send(t.Context(), agentcore.Message{Text: "three"}))
	if err := c.Undo(t.Context()); !errors.Is(err, agentcore.ErrBusy) || snapshot.Messages[2].Text != "two" {
		t.Fatalf("%v, snapshot %+v", err, snapshot.Messages)
	}
}

func TestLoops(t *testing.T) {
	a, b := calls(`read {"text":"a"}`), calls(`read {"text":"b"}`)
	for name, test := range map[string]struct {
		cycle   []llm.Response
		replies int
		stopped bool
	}{
		"same result": {[]llm.Response{a}, 5, true},
		"fails":       {[]llm.Response{calls(`act {"mode":"fail"}`)}, 4, true},
		"alternating": {[]llm.Response{a, b}, 7, true},
		"polling":     {[]llm.Response{calls("dump {}")}, 21, false},
	} {
		w := newWorld(t, slices.Repeat(test.cycle, 20)...)
		w.say("go")
		ended := w.open().State().Turn.Ended
		if w.count("reply") != test.replies || strings.Contains(ended.Reason, name) != test.stopped || (w.count("nudge") == 1) != test.stopped {
			t.Errorf("%s: %d replies, %d nudges, %+v", name, w.count("reply"), w.count("nudge"), ended)
		}
	}
	if w := newWorld(t, a, a, a, a, b); w.say("go") != "ok" || !w.told("you keep") {
		t.Error("a model that heeded the nudge was stopped")
	}
}
