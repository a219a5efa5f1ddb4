package app

import (
	"sync"

	"paws/agentcore"
	"paws/agentcore/tools/fileeditor"
	"paws/agentcore/tools/speak"
	"paws/coordinator"
	"paws/coordinator/people"
)

const system = "You are paws, an assistant in a chat. Answer briefly, in Markdown; your reply is posted to the chat. " +
	"Use tools when they help, and never claim to have done what you have not. " + coordinator.HeaderGuide

// agents returns the agent for each role. They are made on first use, to keep the start quick.
func (a *App) agents() func(people.Role) *agentcore.Agent {
	byRole := sync.OnceValue(func() map[people.Role]*agentcore.Agent {
		talk := []agentcore.Tool{speak.Finish(), speak.SendMessage()}
		member := &agentcore.Agent{System: system, Secrets: a.secrets, Tools: append(talk, fileeditor.New(a.path("undo")))}
		return map[people.Role]*agentcore.Agent{
			people.Guest:  {System: system, Secrets: a.secrets, Tools: talk},
			people.Member: member,
			people.Owner:  member,
		}
	})
	return func(role people.Role) *agentcore.Agent { return byRole()[role] }
}
