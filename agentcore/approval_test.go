package agentcore_test

import (
	"errors"
	"strings"
	"testing"

	"paws/agentcore"
)

const push = `guarded {"text":"push"}`

func TestWhichCallsWait(t *testing.T) {
	never, always := agentcore.Policy{Confirm: agentcore.ConfirmNever}, agentcore.Policy{Confirm: agentcore.ConfirmAlways}
	group := agentcore.Policy{Confirm: agentcore.ConfirmNever, AllAssessed: true}
	for _, test := range []struct {
		policy agentcore.Policy
		call   string
		waits  bool
	}{
		{call: push, waits: true},
		{call: `guarded {"text":"ls","security_risk":"medium","summary":"list"}`},
		{call: `guarded {"text":"ls","security_risk":"HIGH"}`, waits: true},
		{call: `guarded {"text":"push","security_risk":"low"}`, waits: true},
		{call: `use_tool {"name":"rare","arguments":{"text":"push"}}`, waits: true},
		{call: `use_tool {"name":"rare","arguments":{"text":"ls","security_risk":"high"}}`, waits: true},
		{call: `rare {"text":"push"}`, waits: true},
		{policy: never, call: push},
		{policy: always, call: "read {}", waits: true},
		{policy: always, call: `think {"thought":"hm"}`},
		{policy: always, call: `use_tool {"name":"rare"}`},
		{policy: group, call: `guarded {"text":"ls"}`, waits: true},
		{policy: group, call: "act {}"},
	} {
		w := newWorld(t, calls(test.call))
		w.agent.Policy = test.policy
		w.say("go")
		if waits := w.open().State().Status == agentcore.StatusWaiting; waits != test.waits || (waits && len(w.runs) > 0) {
			t.Fatalf("%+v: waits %v, ran %v", test, waits, w.runs)
		}
		if test.waits && (w.decide(true, "ann") != "ok" || len(w.runs) != 1) || w.request.Messages[2].IsError {
			t.Errorf("%+v: ran %v, told %+v", test, w.runs, w.request.Messages)
		}
	}
}

func TestApprovalIsForOneCall(t *testing.T) {
	w := newWorld(t, calls(push, push, "act {}"))
	w.say("go")
	first := *w.open().State().Approval
	if first.Tool != "guarded" || first.Action != "push" || first.Reason != "it pushes" || first.Asked.IsZero() {
		t.Fatalf("%+v", first)
	}
	if w.say("yes, I approve "+first.ID) != "" || len(w.runs) > 0 {
		t.Fatal("a message approved it")
	}
	w.decide(true, "ann")
	for _, id := range []string{first.ID, ""} {
		if err := w.open().Decide(t.Context(), id, true, "ann", ""); !errors.Is(err, agentcore.ErrNoApproval) {
			t.Fatalf("%q: %v", id, err)
		}
	}
	if w.decide(false, "ann") != "ok" || len(w.runs) != 1 || !w.told("refused it. Reason: because") || !w.told("earlier call") || !w.told("yes, I approve") {
		t.Fatalf("ran %v, told %+v", w.runs, w.request.Messages)
	}
}

func TestExpiry(t *testing.T) {
	w := newWorld(t, calls(push))
	w.say("go")
	if w.decide(false, "") != "ok" || len(w.runs) > 0 || !w.told("expired") {
		t.Fatalf("ran %v, told %+v", w.runs, w.request.Messages)
	}
}

func TestShownActionCannotMislead(t *testing.T) {
	w := newWorld(t, calls("guarded {\"text\":\"push é\\r\\u001b\\u202e\\u200b\\u00a0\\u3164\\n````\"}"))
	w.say("go")
	if got := w.open().State().Approval.Action; got != "push é<U+000D><U+001B><U+202E><U+200B><U+00A0><U+3164>\n``<U+0060>`" {
		t.Errorf("%q", got)
	}
	w = newWorld(t, calls(`guarded {"text":"push`+strings.Repeat(" ", agentcore.MaxAction)+`"}`))
	if w.say("go") != "ok" || len(w.runs) > 0 || !w.told("too long to show") {
		t.Errorf("ran %v, told %+v", w.runs, w.request.Messages)
	}
}

func TestOnDemandTools(t *testing.T) {
	for call, want := range map[string]string{
		`use_tool {"name":"rare"}`:                                   `fine print.` + "\nSchema",
		`use_tool {"name":"rare","arguments":{"text":"hi"}}`:         "hi",
		`use_tool {"name":"rare","arguments":"{\"text\":\"hi\"}"}`:   "hi",
		`use_tool {"name":"rare","text":"hi"}`:                       "hi",
		`rare {"text":"hi"}`:                                         "hi",
		`rare {"txet":"hi"}`:                                         `"security_risk"`,
		`use_tool {"name":"absent"}`:                                 "no tool",
		`use_tool {}`:                                                "Schema",
		`task_tracker {"command":"plan"}`:                            "needs a task_list",
		`task_tracker {"command":"plan","task_list":[{"title":""}]}`: "no title",
	} {
		w := newWorld(t, calls(call))
		w.say("go")
		if got := w.request.Messages[2].Text; !strings.Contains(got, want) || (want == "hi" && (got != want || w.count("started") != 1)) {
			t.Errorf("%s: %s", call, got)
		}
		tools := w.request.Tools
		if last := tools[len(tools)-1]; len(tools) != 7 || !strings.Contains(last.Description, "\nrare: Do a rare thing\nthink: ") ||
			!strings.Contains(string(tools[4].Parameters), "security_risk") || strings.Contains(string(tools[2].Parameters), "security_risk") {
			t.Fatalf("%s", tools)
		}
	}
}

func TestChangedPolicyIsLoggedOnceAndAppliesAtTheNextStep(t *testing.T) {
	w := newWorld(t, says("ok"), calls("act {}", "read {}"))
	w.say("one")
	c := w.open()
	must(t, c.Send(t.Context(), agentcore.Message{Text: "two"}))
	w.during = c.Pause
	w.run(c)
	w.agent.Policy.Confirm = agentcore.ConfirmAlways
	w.run(c)
	if w.open().State().Approval.Tool != "read" {
		t.Fatal("the old policy applied")
	}
	w.agent.Tools = w.agent.Tools[:3] // withdrawn while it waited
	if w.decide(true, "ann"); len(w.runs) != 1 || !w.told("no tool") || w.count("configured") != 3 {
		t.Fatalf("ran %v, log %s", w.runs, &w.text)
	}
}
