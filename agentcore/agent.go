// Package agentcore is an agent that can be embedded: events, state and the step.
//
// A conversation is an append-only log of immutable events, and its State is a fold
// of that log. An Agent holds no state. Each Step does one slow thing, a model call,
// a tool or hooks, and adds its events to a Draft, which the caller commits before the
// next step. So a process may die at any moment: a model call is then made again,
// while a tool that may have acted is not, and the model is told so.
//
// A call that needs approval makes the turn wait, and nothing but Draft.Decide lets it
// run. A context that nears the model's window is condensed in a step of its own; the
// log keeps everything, and a fold may start at the last Condensed event.
//
// Conversation drives an agent over any Log. A program with transactions of its own
// calls Resume and Step itself.
package agentcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"paws/llm"
)

// DefaultMaxSteps is the limit on model calls in one turn.
const DefaultMaxSteps = 100

// Agent is a system text and a set of tools. It is safe for concurrent use.
type Agent struct {
	System string
	// Tools are offered in this order. A call to any other is refused.
	Tools []Tool
	// MaxSteps limits the model calls in a turn; 0 means DefaultMaxSteps.
	MaxSteps int
	// Secrets are masked in all that the model and the tools produce.
	Secrets *Secrets
	// Policy says which calls need approval.
	Policy Policy
	// ContextWindow is the model's, in tokens; 0 means DefaultContextWindow.
	ContextWindow int64
	// Hooks run in this order, and only in Step.
	Hooks []Hook
}

// Resume readies a turn that was read from its log, after a pause, a decision or a crash.
func (a *Agent) Resume(ctx context.Context, d *Draft, env Env) {
	if d.Status == StatusPaused {
		d.Add(Resumed{})
	}
	if d.Status == StatusRunning {
		d.closeStarted()
		a.configure(d)
		a.advance(ctx, d, env)
	}
}

// Step takes a running turn one step on. The draft must start from a committed state.
// An error is the model's or the context's; the turn is then still under way, and
// the draft may hold the result of an interrupted tool.
func (a *Agent) Step(ctx context.Context, d *Draft, env Env, model llm.Client) error {
	if d.Status != StatusRunning {
		return errors.New("no turn is running")
	}
	if err := ctx.Err(); err != nil {
		d.Pause() // so the log says that the next tool did not begin
		return err
	}
	a.configure(d)
	var err error
	switch {
	case a.needsVetting(&d.State):
		err = a.vet(ctx, d, env)
	case len(d.Open) > 0:
		// After an error the start of a tool that acts may have yet to be committed.
		if in, ok := a.admit(d, env); ok && (!d.runsOnce(in) || d.started) {
			a.runTool(ctx, d, env, in)
		}
		if d.Status == StatusRunning {
			err = ctx.Err()
		}
	case d.proposed != nil:
		err = a.review(ctx, d, env)
	case d.needsScreening():
		err = a.screen(ctx, d, env)
	default:
		err = a.consult(ctx, d, env, model)
	}
	if err == nil {
		a.advance(ctx, d, env)
	}
	return err
}

// consult calls the model, for a summary or for its next reply.
func (a *Agent) consult(ctx context.Context, d *Draft, env Env, model llm.Client) error {
	if a.fit(d); !d.NeedsModel() { // a message may have joined since the last step
		return nil
	}
	if plan, ok := a.plan(&d.State); ok {
		return a.summarise(ctx, d, plan, model)
	}
	request := a.Request(&d.State, env)
	response, err := model.Complete(ctx, request)
	if a.overflowed(d, request, err) {
		return nil
	} else if err == nil {
		a.reply(ctx, d, env, response)
	}
	return err
}

func (a *Agent) reply(ctx context.Context, d *Draft, env Env, response llm.Response) {
	reply := Reply{Text: a.clean(strings.TrimSpace(response.Message.Text)), Replay: response.Message.Replay}
	if in, out := response.Usage.Input, response.Usage.Output; in != nil && out != nil {
		reply.Tokens = *in + *out
	}
	for _, call := range response.Message.Calls {
		call.Arguments = a.clean(call.Arguments)
		reply.Calls = append(reply.Calls, call)
	}
	if answer, ok := a.loneFinish(ctx, env, reply.Calls); ok {
		// Kept as plain text, it is shorter in every later request.
		d.Add(Reply{Text: cmp.Or(answer, reply.Text, silentReply), Tokens: reply.Tokens})
		a.conclude(d, cmp.Or(answer, reply.Text), d.Turn.Said)
		return
	}
	d.Add(reply)
	switch {
	case len(reply.Calls) > 0:
	case reply.Text != "" && response.Truncated:
		a.conclude(d, reply.Text+"\n\n(Cut off at the model's output limit.)", nil)
	case reply.Text != "":
		a.conclude(d, reply.Text, d.Turn.Said)
	case len(d.Turn.Said) > 0 && !response.Truncated: // it has answered through a tool
		a.conclude(d, "", nil)
	case d.Turn.Nudged:
		d.End(Failed, "The model gave an empty answer twice. Try again, or pick another with /model.")
	default:
		d.Add(Nudge{Text: "your last reply was empty or cut off. Answer briefly, or call a tool"})
	}
}

const silentReply = "(No reply needed.)"

// loneFinish returns the answer if calls is just one call that ends the turn.
func (a *Agent) loneFinish(ctx context.Context, env Env, calls []llm.ToolCall) (string, bool) {
	if len(calls) != 1 {
		return "", false
	}
	in, err := a.resolve(calls[0])
	if err != nil || !a.instant(in) || in.Assess != nil {
		return "", false
	}
	output, err := a.call(ctx, in, env)
	return strings.TrimSpace(output.Say), err == nil && output.Finish
}

// advance adds the events that need no waiting, up to the next slow step.
func (a *Agent) advance(ctx context.Context, d *Draft, env Env) {
	for d.Status == StatusRunning && len(d.Open) > 0 && !a.needsVetting(&d.State) {
		in, ok := a.admit(d, env)
		switch {
		case !ok:
		case a.instant(in):
			a.runTool(ctx, d, env, in)
		case d.runsOnce(in):
			d.Add(Started{CallID: d.Open[0].ID})
			return
		default:
			return
		}
	}
	if limit := cmp.Or(a.MaxSteps, DefaultMaxSteps); d.NeedsModel() && d.Turn.Steps >= limit {
		d.End(Failed, fmt.Sprintf("I stopped at the limit of %d steps for one request. Say \"continue\" to go on.", limit))
	}
	if d.NeedsModel() {
		d.breakLoop()
	}
	if d.NeedsModel() {
		a.fit(d)
	}
}

// admit reports whether the first open call may run. If not, it has refused it or asked for approval.
func (a *Agent) admit(d *Draft, env Env) (invocation, bool) {
	in, err := a.resolve(d.Open[0])
	var approval *Approval
	if err == nil {
		approval, err = a.question(&d.State, env, in)
	}
	switch {
	case err != nil:
		d.fail(a.clean(err.Error()))
	case approval != nil:
		d.Add(Asked{*approval})
	}
	return in, err == nil && approval == nil
}

// runsOnce reports whether the first open call needs its start in the log. An approval is good for one run.
func (s *State) runsOnce(in invocation) bool {
	return in.Effect == Acts || (in.Effect == Repeatable && s.approved != nil)
}

// runTool runs the first open call, which has been admitted.
func (a *Agent) runTool(ctx context.Context, d *Draft, env Env, in invocation) {
	call, said := d.Open[0], d.Turn.Said
	// Some providers number the calls of every reply from zero.
	env.CallID, env.Note = strconv.FormatInt(d.replySeq, 10)+"/"+call.ID, d.Notes[in.Spec.Name]
	output, err := a.call(ctx, in, env)
	interrupted := err != nil && ctx.Err() != nil && in.Effect != Instant
	if !interrupted {
		output, err = a.inspect(ctx, d, env, in, output, err)
	}
	result := Result{CallID: call.ID, Output: output}
	if output.Note != "" {
		result.Tool = in.Spec.Name
	}
	switch {
	case interrupted:
		d.closeStarted() // one that is repeatable stays open
	case err != nil:
		d.fail(a.clean(err.Error()))
	case output.Finish && len(d.held) == 0: // a message that came meanwhile is owed an answer too
		d.Add(result)
		a.conclude(d, output.Say, said)
	default:
		d.Add(result)
		if output.Say != "" || output.File != nil {
			d.Posts = append(d.Posts, Post{Text: output.Say, File: output.File})
		}
	}
}

func (a *Agent) call(ctx context.Context, in invocation, env Env) (Output, error) {
	output, err := in.run(ctx, env)
	output.Text, output.Say, output.Note = a.clean(cmp.Or(output.Text, "Done.")), a.clean(output.Say), a.clean(output.Note)
	return output, err
}

// clean readies text for the log. JSON would change invalid UTF-8, and a replay would then differ.
func (a *Agent) clean(text string) string {
	return a.Secrets.Mask(strings.ToValidUTF8(text, "\uFFFD"))
}
