package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"

	"paws/agentcore"
	"paws/agentcore/hooks"
	"paws/coordinator"
	"paws/internal/config"
)

func (a *App) addHooks() error {
	var all []agentcore.Hook
	add := func(point agentcore.Point, list []config.Hook) {
		for i, section := range list {
			all = append(all, a.hook(point, cmp.Or(section.Name, fmt.Sprintf("%s[%d]", point, i)), &section))
		}
	}
	add(agentcore.OnMessage, a.cfg.Hooks.OnMessage)
	add(agentcore.BeforeTool, a.cfg.Hooks.BeforeTool)
	add(agentcore.AfterTool, a.cfg.Hooks.AfterTool)
	add(agentcore.OnFinish, a.cfg.Hooks.OnFinish)
	if len(all) > 0 {
		a.finishers = append(a.finishers, func(_ coordinator.Origin, agent *agentcore.Agent) { agent.Hooks = all })
	}
	return nil
}

func (a *App) hook(point agentcore.Point, name string, section *config.Hook) agentcore.Hook {
	command := hooks.Command{Line: section.Command, Dir: section.Dir, Timeout: section.Timeout}
	for _, variable := range []string{"PATH", "HOME", "LANG"} {
		if value, ok := os.LookupEnv(variable); ok {
			command.Env = append(command.Env, variable+"="+value)
		}
	}
	command.Env = append(command.Env, section.Env.List()...)
	run := command.At(point)
	// The coordinator's line with the time. What is above it is context, and not from the sender.
	header := regexp.MustCompile(`(?m)^\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d .*\]\n`)
	return agentcore.Hook{
		Name: name, Point: point, Matches: narrowing(section.Matcher), FailClosed: section.FailClosed,
		Run: func(ctx context.Context, env agentcore.Env, about agentcore.Subject) (agentcore.Verdict, error) {
			if point == agentcore.OnMessage {
				if at := header.FindStringIndex(about.Text); at != nil {
					about.Text = about.Text[at[1]:]
				}
			}
			verdict, err := run(ctx, env, about)
			if err != nil && ctx.Err() == nil {
				a.log.Warn("a hook failed", "hook", name, "error", err)
			}
			return verdict, err
		},
	}
}
