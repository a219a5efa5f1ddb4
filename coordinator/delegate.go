package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"paws/accounting"
	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/llm"
)

// The bounds on sub-agents.
const (
	maxChildren   = 5
	maxChildSteps = 30
	maxReport     = 8000 // bytes
)

const (
	delegateTool = "delegate"
	childNote    = "[system: you are a sub-agent. Do this task alone. Your answer goes to the agent that gave it, not to the chat]\n"
)

// Delegate returns the tool that runs sub-agents. A child has a log of its own, and its
// parent's principal, policy, budget and tools, less those that speak or delegate. Those that
// schedule speak too: nothing may be scheduled without the user seeing it.
func Delegate() agentcore.Tool {
	type arguments struct {
		Tasks []string `json:"tasks" jsonschema:"one self-contained task for each sub-agent"`
	}
	tool := agentcore.NewTool(delegateTool, fmt.Sprintf("Run up to %d sub-agents side by side. They share the workspace, "+
		"see nothing of this conversation, and cannot ask for approval. You get each one's answer.", maxChildren), agentcore.Acts,
		func(ctx context.Context, _ agentcore.Env, args arguments) (agentcore.Output, error) {
			t, ok := ctx.Value(turnKey{}).(*turn)
			if !ok {
				return agentcore.Output{}, errors.New("sub-agents need a chat")
			}
			if len(args.Tasks) == 0 || len(args.Tasks) > maxChildren {
				return agentcore.Output{}, fmt.Errorf("give between 1 and %d tasks", maxChildren)
			}
			reports := make([]string, len(args.Tasks))
			var children sync.WaitGroup
			for i, task := range args.Tasks {
				children.Go(func() { reports[i] = fmt.Sprintf("Task %d, %s", i+1, t.newChild().report(ctx, task)) })
			}
			children.Wait()
			return agentcore.Output{Text: strings.Join(reports, "\n\n")}, ctx.Err()
		})
	tool.OnDemand = true
	return tool
}

// child is one sub-agent. It lives within one tool call, so it is never resumed after a crash.
type child struct {
	calls meter
	agent agentcore.Agent
	env   agentcore.Env
	state agentcore.State
}

func (t *turn) newChild() *child {
	c := &child{calls: meter{turn: t}, agent: *t.agent, env: t.env}
	c.agent.MaxSteps = maxChildSteps
	c.agent.Tools = slices.DeleteFunc(slices.Clone(t.agent.Tools), func(tool agentcore.Tool) bool {
		return slices.Contains([]string{delegateTool, "send_message", "send_file", "schedule_task", "manage_tasks", "watch", switchTool}, tool.Spec.Name)
	})
	return c
}

func (c *child) report(ctx context.Context, task string) string {
	answer, err := c.run(ctx, task)
	for _, stop := range c.calls.onStop { // what it has left running
		stop(c.env.Conversation)
	}
	switch ended := c.state.Turn.Ended; {
	case err != nil:
		return "failed: " + c.calls.explain(err)
	case ended.Ending != agentcore.Answered:
		return fmt.Sprintf("%s (conversation %d): %s", ended.Ending, c.env.Conversation, ended.Reason)
	}
	return fmt.Sprintf("done (conversation %d):\n%s", c.env.Conversation, chats.Shorten(answer, maxReport))
}

func (c *child) run(ctx context.Context, task string) (answer string, err error) {
	c.env.Conversation = 0
	if err := c.calls.fenced(ctx, func(tx *database.Tx) (_ refusal, err error) {
		c.env.Conversation, err = chats.NewConversation(tx, c.calls.Message.Chat)
		return "", err
	}); err != nil {
		return "", err
	}
	d := new(agentcore.Draft)
	d.Add(agentcore.Message{Text: childNote + defuse(task)})
	c.agent.Resume(ctx, d, c.env)
	for {
		for d.Status == agentcore.StatusWaiting {
			if err := d.Decide(d.Approval.ID, false, "paws", "a sub-agent cannot ask for approval; leave this step to the agent that gave the task"); err != nil {
				return "", err
			}
			c.agent.Resume(ctx, d, c.env)
		}
		if err := c.calls.fenced(ctx, func(tx *database.Tx) (refusal, error) {
			return "", c.calls.events.Append(tx, c.env.Conversation, d)
		}); err != nil {
			return "", err
		}
		for _, p := range d.Posts {
			answer = p.Text
		}
		if c.state = d.State; c.state.Status != agentcore.StatusRunning {
			return answer, nil
		}
		if err := c.calls.confirm(ctx); err != nil && ctx.Err() == nil {
			return "", err
		}
		d = &agentcore.Draft{State: c.state}
		if err := c.agent.Step(ctx, d, c.env, c); ctx.Err() != nil {
			d.End(agentcore.Stopped, "")
		} else if err != nil {
			d.End(agentcore.Failed, c.calls.explain(err))
		}
	}
}

// Complete implements llm.Client for the child's agent.
func (c *child) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	n := need{purpose: accounting.PurposeSubagent, tokens: c.agent.InputTokens(&c.state), images: slices.ContainsFunc(request.Messages, hasImages)}
	return c.calls.complete(ctx, request, n)
}
