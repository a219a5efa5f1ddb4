package agentcore_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/llm"
)

// The world's model checks each request; this checks the state after each commit.
func TestAnyInterruptionLeavesAValidConversation(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := smallWorld(t)
			interrupt(w, rand.New(rand.NewPCG(seed, 1)))
			for _, e := range w.stored {
				seen[e.Body.Kind()]++
			}
		})
	}
	for kind := range strings.FieldsSeq("asked decided condensed condense_asked overflowed trimmed undone paused nudge started") {
		if seen[kind] == 0 {
			t.Errorf("no run had a %s event", kind)
		}
	}
}

func interrupt(w *world, r *rand.Rand) {
	w.window = []int64{3000, 8000}[r.IntN(2)]
	w.next = func() llm.Response {
		list := make([]string, r.IntN(4))
		for i := range list {
			list[i] = []string{"act {}", "read {}", push, plan, "absent {}", `finish {"message":"bye"}`,
				`use_tool {"name":"rare","arguments":{"text":"push"}}`, fmt.Sprintf(`dump {"count":%d}`, r.IntN(4000))}[r.IntN(8)]
		}
		response := calls(list...)
		response.Message.Text = tokens(r.IntN(3) * 200)
		return response
	}
	var state agentcore.State
	approvals := 0
	for range 120 {
		d, env := &agentcore.Draft{State: state}, agentcore.Env{}
		ctx, cancel := context.WithCancel(w.Context())
		w.during = func() {}
		switch n := r.IntN(20); {
		case n == 0 || (n < 15 && d.Status == agentcore.StatusIdle):
			d.Add(agentcore.Message{Ref: "m", Text: "do " + tokens([]int{1, 1, 300, 900, 2000, 9000}[r.IntN(6)])})
		case n == 1:
			d.End(agentcore.Stopped, "")
		case n == 2:
			d.Pause()
		case d.Status == agentcore.StatusIdle && n < 17:
			_ = d.Undo() // there may be nothing to take back
		case d.Status == agentcore.StatusIdle:
			must(w.T, d.Condense("c"))
		case d.Status == agentcore.StatusWaiting:
			approved := n%3 > 0
			must(w.T, d.Decide(d.Approval.ID, approved, []string{"ann", ""}[n%2], ""))
			if approved {
				approvals++
			}
		case d.Status == agentcore.StatusPaused:
			w.agent.Resume(ctx, d, env)
		default:
			if n == 3 {
				w.during = cancel
			}
			if err := w.agent.Step(ctx, d, env, w); err != nil && ctx.Err() == nil {
				w.Fatal(err)
			}
			if n < 6 && n > 3 { // a crash before the commit
				d = &agentcore.Draft{State: w.open().State()}
				w.agent.Resume(ctx, d, env)
			}
		}
		cancel()
		must(w.T, w.Append(w.Context(), d.Events))
		state = d.State
		w.checkReplay(state)
	}
	for id, n := range w.runs {
		if !strings.Contains(id, "read") && n > 1 {
			w.Errorf("%s ran %d times", id, n)
		}
		if strings.Contains(id, "guarded") || strings.Contains(id, "use_tool") {
			approvals--
		}
	}
	d := &agentcore.Draft{State: state}
	d.End(agentcore.Stopped, "")
	must(w.T, w.Append(w.Context(), d.Events))
	w.next = func() llm.Response { return says("ok") }
	if posts := w.say("last"); posts != "ok" || approvals < 0 {
		w.Errorf("posts %q, %d approvals to spare, %+v", posts, approvals, w.open().State().Turn)
	}
}
