package app

import (
	"context"
	"sync"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/skills"
	"paws/coordinator"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

// skillsPlace is where a sandbox with a file system of its own shows the shared skills.
const skillsPlace = "/skills"

func (a *App) addSkills() error {
	library := &skills.Library{Dir: a.cfg.DataDir, Inside: func() string {
		if shared := a.path(skills.Folder); a.sandbox.Inside(shared) != sandbox.WorkspacePath {
			return shared
		}
		return skillsPlace
	}}
	tool, allowed := sync.OnceValue(library.Tool), atLeast(people.Member)
	a.finishers = append(a.finishers, func(o coordinator.Origin, agent *agentcore.Agent) {
		if !allowed(o) {
			return
		}
		set := library.Find(o.Workspace)
		if len(set.Skills) > 0 {
			agent.Tools = append(agent.Tools, tool())
		}
		if listing := set.Listing(); listing != "" {
			agent.System += "\n\n" + a.secrets.Mask(listing)
		}
	})
	a.coordinator.AddRecall(func(_ database.Reader, o coordinator.Origin, s *agentcore.State) (string, error) {
		if !allowed(o) {
			return "", nil
		}
		return library.Triggered(o.Workspace, o.Message.Text, s.Messages), nil
	})
	a.coordinator.Commands.Add(commands.Command{
		Name: "skills", Summary: "list the skills, and any that could not be read", Role: people.Member,
		Slow: func(_ context.Context, r commands.Request) (commands.Reply, error) {
			return commands.Reply{Text: library.Find(coordinator.Workspace(a.path("workspaces"), r.Message.Chat.Room())).Report()}, nil
		},
	})
	return nil
}
