package agentcore_test

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/agentcore/condense"
	"paws/agentcore/tools/planning"
	"paws/llm"
)

// world is a rig whose model has a window and writes summaries, with tools that assess and plan.
type world struct {
	*rig
	window    int64 // the provider's
	next      func() llm.Response
	summary   string
	summaries int
	refused   int
}

func newWorld(t *testing.T, script ...llm.Response) *world {
	w := &world{rig: newRig(t), window: agentcore.DefaultContextWindow, summary: "THE GIST"}
	w.next = func() llm.Response {
		if len(script) == 0 {
			return says("ok")
		}
		response := script[0]
		script = script[1:]
		return response
	}
	guarded := agentcore.NewTool("guarded", "", agentcore.Acts, w.tool)
	guarded.Assess = func(_ agentcore.Env, arguments json.RawMessage) (found agentcore.Assessment, err error) {
		var args toolArgs
		err = json.Unmarshal(arguments, &args)
		if found.Action = args.Text; strings.HasPrefix(args.Text, "push") {
			found.Risk, found.Reason = agentcore.RiskHigh, "it pushes"
		}
		return found, err
	}
	rare := guarded
	rare.Spec.Name, rare.Spec.Description, rare.OnDemand = "rare", "Do a rare thing. It has fine print.", true
	dump := agentcore.NewTool("dump", "", agentcore.Repeatable, func(_ context.Context, env agentcore.Env, args toolArgs) (agentcore.Output, error) {
		return agentcore.Output{Text: env.CallID + strings.Repeat("éé", args.Count)}, nil // so many tokens
	})
	w.agent.Tools = append(w.agent.Tools, guarded, rare, dump, planning.Think(), planning.TaskTracker())
	return w
}

func (w *world) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	checkPairs(w.T, request.Messages)
	size := condense.Tokens(request.Messages...) + int64(len(request.System)/4)
	if size > w.window {
		w.refused++
		return llm.Response{}, &llm.Error{Class: llm.Overflow}
	}
	if agentcore.IsSummary(ctx) {
		w.summaries++
		return says(w.summary), nil
	}
	w.request = request
	return w.next(), nil
}

func (w *world) open() *agentcore.Conversation {
	c, err := agentcore.Open(w.Context(), w.agent, w, agentcore.Env{}, w)
	must(w.T, err)
	return c
}

// say runs a turn from the log alone.
func (w *world) say(text string, images ...llm.Image) string {
	w.Helper()
	c := w.open()
	must(w.T, c.Send(w.Context(), agentcore.Message{Ref: "m", Text: text, Images: images}))
	return w.run(c)
}

func (w *world) decide(approved bool, by string) string {
	w.Helper()
	c := w.open()
	must(w.T, c.Decide(w.Context(), c.State().Approval.ID, approved, by, "because"))
	return w.run(w.open())
}

func (w *world) condense() string {
	w.Helper()
	c := w.open()
	must(w.T, c.Condense(w.Context()))
	return w.run(c)
}

// checkReplay folds the whole log, and the log from its last checkpoint.
func (w *world) checkReplay(live agentcore.State) {
	w.Helper()
	last := 0
	for i, e := range w.stored {
		if _, ok := e.Body.(agentcore.Condensed); ok {
			last = i
		}
	}
	for _, from := range []int{0, last} {
		var s agentcore.State
		for _, e := range w.stored[from:] {
			s.Apply(e)
		}
		if !reflect.DeepEqual(s, live) {
			w.Fatalf("from event %d:\nlive     %+v\nreplayed %+v", from+1, live, s)
		}
	}
}

func (w *world) toldExactly(text string) bool {
	return slices.ContainsFunc(w.request.Messages, func(m llm.Message) bool { return m.Text == text })
}

func tokens(n int) string { return strings.Repeat("word", n) }
