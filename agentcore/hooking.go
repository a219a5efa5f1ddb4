package agentcore

import (
	"context"
	"errors"
	"slices"
	"strings"

	"paws/agentcore/condense"
)

// maxHookText bounds a hook's reason, and the context that it adds.
const maxHookText = 8000

func (h Hook) applies(point Point, tool string) bool {
	if h.Point != point || point == OnMessage || point == OnFinish {
		return h.Point == point
	}
	return tool != "" && (h.Matches == nil || h.Matches(tool)) // reading about a tool is no call to it
}

func (a *Agent) hooked(point Point, tool string) bool {
	return slices.ContainsFunc(a.Hooks, func(h Hook) bool { return h.applies(point, tool) })
}

// instant reports whether a call needs no step of its own.
func (a *Agent) instant(in invocation) bool {
	return in.Effect == Instant && !a.hooked(BeforeTool, in.Spec.Name) && !a.hooked(AfterTool, in.Spec.Name)
}

// runHooks runs a point's hooks until one blocks.
func (a *Agent) runHooks(ctx context.Context, env Env, point Point, about Subject) Hooked {
	ran := Hooked{Point: point}
	tidy := func(text string) string { return condense.Clip(a.clean(strings.TrimSpace(text)), maxHookText) }
	for _, hook := range a.Hooks {
		if !hook.applies(point, about.Tool) {
			continue
		}
		verdict, err := hook.Run(ctx, env, about)
		run := HookRun{Name: hook.Name, Verdict: Verdict{Block: verdict.Block, Reason: tidy(verdict.Reason), Context: tidy(verdict.Context)}}
		if err != nil {
			run.Failure, run.Block, run.Context = tidy(err.Error()), hook.FailClosed, ""
		}
		if ran.Runs = append(ran.Runs, run); run.Block {
			break
		}
	}
	return ran
}

// screen is the step that shows hooks the oldest message that nobody has seen. That may be
// from an earlier turn, which was stopped before it got so far.
func (a *Agent) screen(ctx context.Context, d *Draft, env Env) error {
	at := d.unseen[0]
	ran := a.runHooks(ctx, env, OnMessage, Subject{Text: d.Messages[at].Text})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ran.Message = d.unseenSeqs[0]
	d.Add(ran)
	run, blocked := ran.blocker()
	if !blocked || !slices.Contains(d.Turn.Requests, at) {
		return nil
	}
	told := "I have not read your message. " + run.objection()
	if d.Turn.Steps > 0 || slices.ContainsFunc(d.Turn.Requests, func(i int) bool { return d.Messages[i].Text != blockedMessage }) {
		d.post(told)
	} else {
		d.End(Failed, told)
	}
	return nil
}

// needsVetting reports whether hooks have yet to see the first open call.
func (a *Agent) needsVetting(s *State) bool {
	if len(a.Hooks) == 0 || len(s.Open) == 0 || s.vetted {
		return false
	}
	in, err := a.resolve(s.Open[0])
	return err == nil && a.hooked(BeforeTool, in.Spec.Name)
}

// vet is the step that shows hooks the first open call.
func (a *Agent) vet(ctx context.Context, d *Draft, env Env) error {
	in, _ := a.resolve(d.Open[0]) // as in needsVetting
	ran := a.runHooks(ctx, env, BeforeTool, Subject{Tool: in.Spec.Name, Arguments: in.arguments})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ran.CallID = d.Open[0].ID
	d.Add(ran)
	if run, blocked := ran.blocker(); blocked {
		d.fail("Not run. " + run.objection())
	}
	return nil
}

// inspect shows hooks what the first open call gave, and returns what the model gets of it.
// It shares the tool's step, so that an output which is blocked never reaches the log.
func (a *Agent) inspect(ctx context.Context, d *Draft, env Env, in invocation, output Output, failed error) (Output, error) {
	if !a.hooked(AfterTool, in.Spec.Name) {
		return output, failed
	}
	about := Subject{Tool: in.Spec.Name, Arguments: in.arguments, Text: output.Text, IsError: failed != nil}
	if failed != nil {
		about.Text = a.clean(failed.Error())
	}
	ran := a.runHooks(ctx, env, AfterTool, about)
	ran.CallID = d.Open[0].ID
	d.Add(ran)
	if run, blocked := ran.blocker(); blocked {
		return Output{}, errors.New("The tool ran, but its output is withheld. " + run.objection())
	}
	if output.Text = about.Text + ran.context(); failed != nil {
		return Output{}, errors.New(output.Text)
	}
	return output, nil
}

// conclude ends the turn with the model's answer, or holds that back for the hooks.
func (a *Agent) conclude(d *Draft, text string, said []string) {
	if !a.hooked(OnFinish, "") {
		d.answer(text, said)
		return
	}
	d.dropOpen("Not run: it came after the answer.")
	d.Add(Proposed{Text: unsaid(text, said)})
}

// review is the step that shows hooks the answer.
func (a *Agent) review(ctx context.Context, d *Draft, env Env) error {
	answer, sentBack := d.proposed.Text, d.Turn.SentBack
	ran := a.runHooks(ctx, env, OnFinish, Subject{Text: answer, SentBack: sentBack})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	d.Add(ran)
	switch run, blocked := ran.blocker(); {
	case d.Turn.SentBack > sentBack:
		return nil
	case blocked && run.Failure != "":
		d.End(Failed, "I have held my answer back. "+run.objection())
		return nil
	case blocked:
		answer += "\n\n(This is sent over the objection of the hook `" + run.Name + "`, which I could not satisfy.)"
	}
	if d.post(answer); len(d.unseen) == 0 { // or else a message has come meanwhile
		d.End(Answered, "")
	}
	return nil
}
