package app

import (
	"slices"
	"sync"

	"paws/agentcore"
	"paws/agentcore/tools/fileeditor"
	"paws/agentcore/tools/planning"
	"paws/agentcore/tools/speak"
	"paws/coordinator"
	"paws/coordinator/people"
)

const system = "You are paws, an assistant in a chat. Answer briefly, in Markdown; your reply is posted to the chat. " +
	"Use tools when they help, and never claim to have done what you have not. " + coordinator.HeaderGuide

// grant is some tools, and who may use them.
type grant struct {
	allowed func(coordinator.Origin) bool
	tools   func() []agentcore.Tool
}

// offer adds tools to the turns that are allowed them. They are made on first use, to keep the start quick.
func (a *App) offer(allowed func(coordinator.Origin) bool, tools func() []agentcore.Tool) {
	a.grants = append(a.grants, grant{allowed, sync.OnceValue(func() (compiled []agentcore.Tool) {
		for _, tool := range tools() {
			compiled = append(compiled, tool.Compile())
		}
		return compiled
	})})
}

// agents offers the basic tools, and returns the function that puts each turn's agent together.
func (a *App) agents() func(coordinator.Origin) *agentcore.Agent {
	a.offer(atLeast(people.Guest), func() []agentcore.Tool { return []agentcore.Tool{speak.Finish(), speak.SendMessage()} })
	a.offer(atLeast(people.Member), func() []agentcore.Tool {
		return []agentcore.Tool{
			a.makingWay(fileeditor.New(a.path("undo"))), a.coordinator.Spool.SendFile(), planning.Think(), planning.TaskTracker(), coordinator.Delegate(),
		}
	})
	if len(a.cfg.Profiles) > 1 {
		a.offer(atLeast(people.Owner), func() []agentcore.Tool { return []agentcore.Tool{a.coordinator.SwitchModel()} })
	}
	return func(o coordinator.Origin) *agentcore.Agent {
		chat := a.cfg.Chats[o.Message.Chat.Room()]
		agent := &agentcore.Agent{
			System: system, Secrets: a.secrets, MaxSteps: a.cfg.Agent.MaxSteps,
			Policy: agentcore.Policy{Confirm: agentcore.Confirm(a.cfg.Agent.Confirm), AllAssessed: !o.Message.Direct && !chat.Trusted},
		}
		for _, instructions := range a.instructions {
			if text := instructions(o); text != "" {
				agent.System += "\n\n" + text
			}
		}
		granted := make([][]agentcore.Tool, 0, 16)
		for _, g := range a.grants {
			if g.allowed(o) {
				granted = append(granted, g.tools())
			}
		}
		agent.Tools = slices.Concat(granted...)
		for _, finish := range a.finishers {
			finish(o, agent)
		}
		return agent
	}
}
