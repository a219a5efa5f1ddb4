package coordinator_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"paws/agentcore"
	"paws/coordinator"
	"paws/llm"
)

// withSpare adds the profile "spare", and lets the test change the default one.
func withSpare(w *world, change func(first, spare *llm.Profile, m *coordinator.Models)) *model {
	spare := &model{}
	w.adjust = func(o *coordinator.Options) {
		o.Models.Profiles = append(o.Models.Profiles, llm.Profile{Name: "spare", Model: "m2", Client: spare})
		change(&o.Models.Profiles[0], &o.Models.Profiles[1], &o.Models)
	}
	return spare
}

func TestOverloadFallsBackNamesTheStandInAndCoolsDown(t *testing.T) {
	scenario(t, func(w *world) {
		spare := withSpare(w, func(first, spare *llm.Profile, _ *coordinator.Models) {
			first.Fallbacks, spare.Fallbacks = []string{"spare"}, []string{"default"}
		})
		w.start()
		w.model.will(failure(llm.Retry), failure(llm.Retry))
		w.say("max", "one")
		w.wait(5 * time.Second)
		w.say("mia", "two")
		w.expect("max", "re: one\n\n(Answered by `spare` (m2), because `default` is failing.)")
		w.expect("mia", "Answered by `spare`")
		w.expectCalls(2)
		w.wait(time.Minute)
		w.say("max", "three")
		if got := w.platform.take("max"); !slices.Equal(got, []string{"re: three"}) || spare.calls() != 2 || w.totals().Calls != 5 {
			w.Fatalf("shown %q; the spare had %d calls; totals %+v", got, spare.calls(), w.totals())
		}
	})
}

// olgasPlan serves olga's own turns alone.
type olgasPlan struct{}

func (olgasPlan) Permit(accounts []string, scheduled bool) error {
	if scheduled || !slices.Contains(accounts, "test:olga") {
		return errors.New("the plan is for its holder alone")
	}
	return nil
}

func TestASubscriptionServesOnlyItsHolder(t *testing.T) {
	scenario(t, func(w *world) {
		spare := withSpare(w, func(first, _ *llm.Profile, _ *coordinator.Models) { first.Plan = olgasPlan{} })
		w.start()
		w.sayInGroup("olga", "@mine")
		w.sayInGroup("max", "@theirs")
		w.submit(errand("hook", ""))
		w.submit(errand("run", "7"))
		if w.expectCalls(1); spare.calls() != 3 {
			w.Fatalf("the spare had %d calls", spare.calls())
		}
	})
	scenario(t, func(w *world) {
		w.adjust = func(o *coordinator.Options) { o.Models.Profiles[0].Plan = olgasPlan{} }
		w.start()
		w.say("max", "hello")
		w.expect("max", "for its holder alone")
		w.expectCalls(0)
	})
}

func TestTheAgentSwitchesModelAtAStepBoundary(t *testing.T) {
	scenario(t, func(w *world) {
		spare := withSpare(w, func(_, _ *llm.Profile, _ *coordinator.Models) {})
		w.start()
		w.tools = []agentcore.Tool{w.c.SwitchModel()}
		w.model.will(call("switch_llm", `{"profile":"spare"}`))
		w.say("olga", "use the other")
		w.expect("olga", "re: use the other")
		if w.expectCalls(1); spare.calls() != 1 {
			w.Fatalf("the spare had %d calls", spare.calls())
		}
	})
}
