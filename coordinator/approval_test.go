package coordinator_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"paws/agentcore"
	"paws/coordinator"
)

// pushTool needs approval, and counts its runs.
func pushTool(runs *int) agentcore.Tool {
	push := agentcore.NewTool("push", "Pushes.", agentcore.Acts, func(context.Context, agentcore.Env, struct{}) (agentcore.Output, error) {
		*runs++
		return agentcore.Output{Text: "pushed"}, nil
	})
	push.Assess = func(agentcore.Env, json.RawMessage) (agentcore.Assessment, error) {
		return agentcore.Assessment{Risk: agentcore.RiskHigh, Reason: "it pushes", Action: "git push"}, nil
	}
	return push
}

// askToPush starts a world in which a member's turn in the group waits for approval.
func askToPush(w *world, approvers ...string) (runs *int, id string) {
	runs = new(int)
	push := pushTool(runs)
	w.adjust = func(o *coordinator.Options) {
		o.Concurrency, o.Approvals.Approvers = 1, approvers
		o.Agent = func(coordinator.Origin) *agentcore.Agent { return &agentcore.Agent{Tools: []agentcore.Tool{push}} }
	}
	w.start()
	w.model.will(call("push", "{}"))
	w.sayInGroup("max", "@ship it")
	w.expect("group", "because it pushes:\n\n```\ngit push\n```")
	w.platform.mu.Lock()
	defer w.platform.mu.Unlock()
	for _, out := range w.platform.shown {
		if len(out.Buttons) > 0 {
			id = strings.TrimPrefix(out.Buttons[0].Command, "/approve ")
		}
	}
	return runs, id
}

func TestAnApprovalSurvivesARestartHoldsNoWorkerAndRunsOnce(t *testing.T) {
	scenario(t, func(w *world) {
		runs, id := askToPush(w)
		w.say("mia", "elsewhere")
		w.expect("mia", "re: elsewhere")
		w.crash()
		w.sayInGroup("max", "@yes, approve")
		w.sayInGroup("mia", "@/approve "+id)
		w.sayInGroup("max", "@/approve abcdefgh")
		w.sayInGroup("eve", "@/approve "+id)
		w.expect("group", "once the open request is decided", "may not decide", "No such request")
		if *runs != 0 {
			w.Fatal("it ran unapproved")
		}
		w.admit(w.inGroup("max", "@/approve"), w.inGroup("max", "@/approve "+id))
		w.expect("group", "Approved.", "No such request", "re: ship it, yes, approve")
		if *runs != 1 {
			w.Fatalf("it ran %d times", *runs)
		}
	})
}

func TestAnApprovalThatIsDeniedStoppedOrExpiredRunsNothing(t *testing.T) {
	for _, c := range []struct {
		command, told string
		shown         []string
	}{
		{"@/deny use a branch", "Reason: use a branch", []string{"Denied.", "re: ship it"}},
		{"@/stop", "", []string{"Stopped."}},
		{"", "expired", []string{"has expired", "re: ship it"}},
	} {
		scenario(t, func(w *world) {
			runs, id := askToPush(w)
			if c.command != "" {
				w.sayInGroup("max", c.command)
			}
			w.wait(16 * time.Minute)
			w.expect("group", c.shown...)
			w.promptHas(c.told)
			w.sayInGroup("olga", "@/approve "+id)
			if w.expect("group", "No such request"); *runs != 0 {
				w.Fatal("it ran")
			}
		})
	}
}

func TestNamedApproversDecideForOthers(t *testing.T) {
	scenario(t, func(w *world) {
		runs, id := askToPush(w, "test:mia")
		w.expect("olga", "For `test:max`")
		w.sayInGroup("max", "@/approve")
		w.say("mia", "/approve "+strings.ToUpper(id))
		if w.expect("group", "may not decide", "re: ship it"); *runs != 1 {
			w.Fatalf("it ran %d times", *runs)
		}
	})
}

func TestABareApprovalFromBeforeTheQuestionDecidesNothing(t *testing.T) {
	scenario(t, func(w *world) {
		early := w.inGroup("max", "@/approve")
		w.wait(time.Minute)
		runs, _ := askToPush(w)
		w.admit(early)
		if w.expect("group", "Say which request"); *runs != 0 {
			w.Fatal("it ran")
		}
	})
}
