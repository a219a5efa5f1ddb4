package agentcore_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

func TestCrashAtEveryCommit(t *testing.T) {
	unknown := 0
	for at := 5; ; at++ { // the first commits are the message and the setup
		r := newRig(t, calls("act {}", `send_message {"message":"half"}`, "read {}", "act {}"), calls("act {}"), says("done"))
		r.crashAt = at
		if _, err := r.ask("go").Run(t.Context()); err == nil {
			if unknown != 6 { // before and after each of three runs
				t.Errorf("%d of %d crashes left an outcome unknown", unknown, at-5)
			}
			return
		}
		c := r.open()
		r.run(c)
		acted := 0
		for id, n := range r.runs {
			if strings.Contains(id, "act") {
				if acted++; n > 1 {
					t.Errorf("crash %d: %s ran %d times", at, id, n)
				}
			}
		}
		if r.told("outcome is unknown") {
			unknown++
		} else if acted != 3 {
			t.Errorf("crash %d: a tool was skipped in silence: %v", at, r.runs)
		}
		if turn := c.State().Turn; turn.Ended.Ending != agentcore.Answered || len(turn.Said) != 1 || r.count("ended") != 1 || len(r.runs) != acted+1 {
			t.Errorf("crash %d: %+v after %v", at, turn, r.runs)
		}
	}
}

func TestPauseLosesNoToolAndNoMessage(t *testing.T) {
	r := newRig(t, calls("act {}", "act {}", `finish {"message":"first"}`), says("second"))
	c := r.ask("go")
	r.during = c.Pause
	if posts := r.run(c); posts != "" || c.State().Status != agentcore.StatusPaused || len(r.runs) != 1 {
		t.Fatalf("posts %q, tools %v, state %+v", posts, r.runs, c.State())
	}
	if posts := r.run(r.ask("and this")); posts != "first|second" || len(r.runs) != 2 || r.told("unknown") || !r.told("and this") {
		t.Fatalf("posts %q, tools %v, request %+v", posts, r.runs, r.request.Messages)
	}
}

func TestCancelledToolRunsAgainOnlyIfRepeatable(t *testing.T) {
	for tool, runs := range map[string]int{"act": 1, "read": 2} {
		r := newRig(t, calls(tool+" {}"), says("done"))
		ctx, cancel := context.WithCancel(t.Context())
		r.during = cancel
		if _, err := r.ask("go").Run(ctx); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		if posts := r.run(r.open()); posts != "done" || r.runs["3/"+tool+"0"] != runs || r.told("unknown") != (runs == 1) {
			t.Errorf("%s: posts %q, tools %v", tool, posts, r.runs)
		}
	}
}

func TestStepRunsNoActingToolBeforeItsStartIsCommitted(t *testing.T) {
	r, d := newRig(t), &agentcore.Draft{}
	d.Add(agentcore.Message{Text: "go"}, agentcore.Reply{Calls: calls("act {}").Message.Calls})
	for runs := range 2 {
		d = &agentcore.Draft{State: d.State}
		must(t, r.agent.Step(t.Context(), d, agentcore.Env{}, r))
		if len(r.runs) != runs {
			t.Fatalf("tools %v with events %+v", r.runs, d.Events)
		}
	}
}

func TestFailedTurnDropsItsImagesButNotASnapshots(t *testing.T) {
	d := &agentcore.Draft{}
	d.Add(agentcore.Message{Text: "look", Images: []llm.Image{{Path: "a.png"}}},
		agentcore.Reply{Calls: calls("act {}", "act {}").Message.Calls, Tokens: 5000}, agentcore.Started{CallID: "act0"})
	snapshot := d.State
	d.End(agentcore.Failed, "no")
	if m := d.Messages; len(m) != 4 || m[0].Images != nil || !strings.Contains(m[2].Text, "unknown") || !strings.Contains(m[3].Text, "Not run") {
		t.Errorf("%+v", m)
	}
	if len(snapshot.Messages[0].Images) != 1 || len(snapshot.Open) != 2 || new(agentcore.Agent).InputTokens(&snapshot) != 5000 {
		t.Errorf("%+v", snapshot)
	}
}

func TestUnreadableEventsAreErrors(t *testing.T) {
	for kind, data := range map[string]string{"later": "{}", "reply": `{"text":`} {
		if _, err := agentcore.DecodeBody(kind, []byte(data)); err == nil || !strings.Contains(err.Error(), kind) {
			t.Errorf("%s: %v", kind, err)
		}
	}
}
