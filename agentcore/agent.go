// Package agentcore is an agent that can be embedded: events, state and the step.
//
// A conversation is an append-only log of immutable events, and its State is a fold
// of that log. An Agent holds no state. Each Step does one slow thing, a model call
// or a tool, and adds its events to a Draft, which the caller commits before the
// next step. So a process may die at any moment: a model call is then made again,
// while a tool that may have acted is not, and the model is told so.
//
// Conversation drives an agent over any Log. A program with transactions of its own
// calls Resume and Step itself.
package agentcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
}

// Resume readies a turn that was read from its log, after a pause or a crash.
func (a *Agent) Resume(ctx context.Context, d *Draft, env Env) {
	if d.Status == StatusPaused {
		d.Add(Resumed{})
	}
	d.closeStarted()
	a.advance(ctx, d, env)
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
	if len(d.Open) > 0 {
		// After an error the start of a tool that acts may have yet to be committed.
		if tool, ok := a.tool(d.Open[0].Name); ok && (tool.Effect != Acts || d.started) {
			a.runTool(ctx, d, env)
		}
		if ctx.Err() != nil && d.Status == StatusRunning {
			return ctx.Err()
		}
	} else {
		response, err := model.Complete(ctx, a.Request(&d.State, env))
		if err != nil {
			return err
		}
		a.reply(ctx, d, env, response)
	}
	a.advance(ctx, d, env)
	return nil
}

// Request is what the model is sent for a state.
func (a *Agent) Request(s *State, env Env) llm.Request {
	specs := make([]llm.Tool, len(a.Tools))
	for i, tool := range a.Tools {
		specs[i] = tool.Spec
	}
	return llm.Request{
		System: a.System, Messages: s.Messages, Tools: specs,
		CacheKey: "paws-" + strconv.FormatInt(env.Conversation, 10),
	}
}

// InputTokens estimates the size of the next request.
func (a *Agent) InputTokens(s *State) int64 {
	if s.counted {
		return s.Tokens
	}
	size := len(a.System)
	for _, tool := range a.Tools {
		size += len(tool.Spec.Description) + len(tool.Spec.Parameters)
	}
	return s.Tokens + int64(size/bytesPerToken)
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
		d.answer(cmp.Or(answer, reply.Text), d.Turn.Said)
		return
	}
	d.Add(reply)
	switch {
	case len(reply.Calls) > 0:
	case reply.Text != "" && response.Truncated:
		d.answer(reply.Text+"\n\n(Cut off at the model's output limit.)", nil)
	case reply.Text != "":
		d.answer(reply.Text, d.Turn.Said)
	case len(d.Turn.Said) > 0 && !response.Truncated: // it has answered through a tool
		d.End(Answered, "")
	case d.Turn.nudged:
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
	tool, ok := a.tool(calls[0].Name)
	if !ok || tool.Effect != Instant {
		return "", false
	}
	output, err := a.call(ctx, tool, env, calls[0])
	return strings.TrimSpace(output.Say), err == nil && output.Finish
}

// advance adds the events that need no waiting, up to the next slow step.
func (a *Agent) advance(ctx context.Context, d *Draft, env Env) {
	for d.Status == StatusRunning && len(d.Open) > 0 {
		call := d.Open[0]
		tool, ok := a.tool(call.Name)
		switch {
		case !ok:
			d.fail(fmt.Sprintf("There is no tool %q for this user in this chat.", call.Name))
		case tool.Effect == Instant:
			a.runTool(ctx, d, env)
		case tool.Effect == Acts:
			d.Add(Started{CallID: call.ID})
			return
		default:
			return
		}
	}
	if limit := cmp.Or(a.MaxSteps, DefaultMaxSteps); d.NeedsModel() && d.Turn.Steps >= limit {
		d.End(Failed, fmt.Sprintf("I stopped at the limit of %d steps for one request. Say \"continue\" to go on.", limit))
	}
}

func (a *Agent) tool(name string) (Tool, bool) {
	i := slices.IndexFunc(a.Tools, func(t Tool) bool { return t.Spec.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return a.Tools[i], true
}

// runTool runs the first open call, which advance has found to be a known tool.
func (a *Agent) runTool(ctx context.Context, d *Draft, env Env) {
	call, said := d.Open[0], d.Turn.Said
	tool, _ := a.tool(call.Name)
	// Some providers number the calls of every reply from zero.
	env.CallID = strconv.FormatInt(d.replySeq, 10) + "/" + call.ID
	output, err := a.call(ctx, tool, env, call)
	switch {
	case err != nil && ctx.Err() != nil && tool.Effect != Instant:
		d.closeStarted() // one that is repeatable stays open
	case err != nil:
		d.fail(a.clean(err.Error()))
	case output.Finish && len(d.held) == 0: // a message that came meanwhile is owed an answer too
		d.Add(Result{CallID: call.ID, Output: output})
		d.answer(output.Say, said)
	default:
		d.Add(Result{CallID: call.ID, Output: output})
		if output.Say != "" || output.File != nil {
			d.Posts = append(d.Posts, Post{Text: output.Say, File: output.File})
		}
	}
}

func (a *Agent) call(ctx context.Context, tool Tool, env Env, call llm.ToolCall) (output Output, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s crashed: %v", call.Name, p)
		}
	}()
	output, err = tool.Run(ctx, env, []byte(call.Arguments))
	output.Text, output.Say = a.clean(cmp.Or(output.Text, "Done.")), a.clean(output.Say)
	return output, err
}

// clean readies text for the log. JSON would change invalid UTF-8, and a replay would then differ.
func (a *Agent) clean(text string) string {
	return a.Secrets.Mask(strings.ToValidUTF8(text, "\uFFFD"))
}
