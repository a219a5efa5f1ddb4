// Package planning has the tools by which the agent orders its own work. They do no
// I/O. The task list is part of the conversation's state, so it survives a restart
// and condensing, and is taken back with an undone turn.
package planning

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"paws/agentcore"
)

// maxList bounds the list in bytes, since every summary carries it.
const maxList = 8000

const noTasks = "The task list is empty."

// Think returns the tool that gives the model a step to reason in.
func Think() agentcore.Tool {
	type arguments struct {
		Thought string `json:"thought"`
	}
	tool := agentcore.NewTool("think", "Reason before acting. It changes nothing, and the user does not see it.", agentcore.Instant,
		func(context.Context, agentcore.Env, arguments) (agentcore.Output, error) {
			return agentcore.Output{Text: "Noted."}, nil
		})
	tool.OnDemand = true
	return tool
}

type task struct {
	Title  string `json:"title"`
	Notes  string `json:"notes,omitempty"`
	Status string `json:"status,omitempty" jsonschema:"todo (the default), in_progress or done"`
}

type trackerArguments struct {
	Command string `json:"command" enum:"view,plan"`
	Tasks   []task `json:"task_list,omitempty" jsonschema:"for plan: the whole list, which replaces the last"`
}

// TaskTracker returns the tool that keeps a conversation's task list.
func TaskTracker() agentcore.Tool {
	tool := agentcore.NewTool("task_tracker", "Keep a to-do list for long work. view shows it; plan replaces it, so send "+
		"every task each time. It is kept when the conversation is condensed.", agentcore.Instant, track)
	tool.OnDemand = true
	return tool
}

func track(_ context.Context, env agentcore.Env, args trackerArguments) (agentcore.Output, error) {
	if args.Command == "view" {
		return agentcore.Output{Text: cmp.Or(env.Note, noTasks)}, nil
	}
	if args.Tasks == nil {
		return agentcore.Output{}, fmt.Errorf("%w: plan needs a task_list; an empty one clears the list", agentcore.ErrArguments)
	}
	lines, done := make([]string, len(args.Tasks)), 0
	for i, t := range args.Tasks {
		status := cmp.Or(t.Status, "todo")
		switch {
		case strings.TrimSpace(t.Title) == "":
			return agentcore.Output{}, fmt.Errorf("%w: task %d has no title", agentcore.ErrArguments, i+1)
		case status == "done":
			done++
		case status != "todo" && status != "in_progress":
			return agentcore.Output{}, fmt.Errorf("%w: task %d has the status %q", agentcore.ErrArguments, i+1, status)
		}
		if lines[i] = fmt.Sprintf("%d. [%s] %s", i+1, status, t.Title); t.Notes != "" {
			lines[i] += " (" + t.Notes + ")"
		}
	}
	list := strings.Join(lines, "\n")
	if len(list) > maxList {
		return agentcore.Output{}, fmt.Errorf("the list is over %d bytes: shorten it, or leave out finished tasks", maxList)
	}
	return agentcore.Output{Text: fmt.Sprintf("Saved: %d of %d done.", done, len(lines)), Note: cmp.Or(list, noTasks)}, nil
}
