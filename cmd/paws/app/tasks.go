package app

import (
	"context"
	"errors"
	"maps"
	"slices"

	"paws/agentcore"
	"paws/agentcore/security"
	"paws/bridges/terminal"
	"paws/coordinator"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/database"
)

// taskReports names the chat commands that a task may run. Each must have Slow, and change nothing.
func taskReports() []string { return []string{"usage"} }

func (a *App) addTasks() error {
	c := a.coordinator
	a.tasks = schedule.New(schedule.Options{
		DB: a.db, Chats: c, People: c.People, Platforms: slices.Sorted(maps.Keys(c.Bridges)), Only: c.Only, Unrendered: terminal.Platform,
		Commands: c.Commands, Reports: taskReports(), Scripts: watchScripts{a}, Workspaces: c.Workspaces,
		Limits: schedule.Limits(a.cfg.Tasks), Secrets: a.secrets, Log: a.log,
	})
	c.Commands.Add(a.tasks.ChatCommands()...)
	c.ExplainTasks(a.lastRun)
	a.offer(atLeast(people.Member), a.tasks.Tools)
	a.offer(a.mayRunCommands, func() []agentcore.Tool {
		return []agentcore.Tool{security.Shell(a.tasks.WatchTool(), a.secretNames)}
	})
	a.jobs = append(a.jobs, a.tasks.Run, a.tasks.WatchClock)
	a.handleTaskCalls()
	return nil
}

// watchScripts runs a watch's script with the rights that its creator has in the terminal.
type watchScripts struct{ *App }

func (w watchScripts) Allowed(o coordinator.Origin) bool { return w.mayRunCommands(o) }

func (w watchScripts) Run(ctx context.Context, env agentcore.Env, script string) (_ string, code int, err error) {
	return w.shells.RunScript(ctx, env, script, schedule.MaxOutput)
}

// lastRun is a coordinator.LastRun.
func (a *App) lastRun(r database.Reader, asker commands.Request, name string) (text, key string, err error) {
	id, ok := schedule.ParseID(name)
	if !ok {
		return "Give a task's number, as in `/why 7`, or send `/why` alone or as a reply to a message.", "", nil
	}
	text, task, run, err := a.tasks.LastRun(r, schedule.AskerOf(asker.Person, asker.Message), id)
	if refusal, ok := errors.AsType[people.Refusal](err); ok {
		return string(refusal), "", nil
	}
	if err == nil && task.Chat.Room() == asker.Message.Chat.Room() {
		key = run.Key
	}
	return text, key, err
}
