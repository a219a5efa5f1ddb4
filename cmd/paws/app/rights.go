package app

import (
	"slices"

	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/internal/config"
)

func atLeast(role people.Role) func(coordinator.Origin) bool {
	return func(o coordinator.Origin) bool { return o.Person.Role >= role }
}

// listed reports whether a config's lists name a turn's person, one of their platform roles, or its chat.
func listed(o coordinator.Origin, accounts, roles, chats []string) bool {
	chat := o.Message.Chat
	return slices.Contains(chats, chat.Room()) ||
		slices.ContainsFunc(accounts, func(account string) bool { return slices.Contains(o.Person.Accounts, account) }) ||
		slices.ContainsFunc(o.Message.Sender.Roles, func(role string) bool { return slices.Contains(roles, chat.Platform+":"+role) })
}

// mayRunCommands says who gets the terminal, and so anything else that runs code.
func (a *App) mayRunCommands(o coordinator.Origin) bool {
	t := a.cfg.Sandbox.Terminal
	if o.Person.Role < people.Member || o.Person.Role == people.Member && !listed(o, t.Accounts, t.Roles, t.Chats) {
		return false
	}
	tier, err := a.sandbox.Tier()
	return err == nil && (o.Person.Role == people.Owner || tier.CanProtect())
}

// hasServer says who gets an MCP server. A guest is in no grant but "guest", and then only in its chats, if it has any.
func hasServer(o coordinator.Origin, s *config.MCPServer) bool {
	everyone := slices.Contains(s.Roles, "guest") && (len(s.Chats) == 0 || slices.Contains(s.Chats, o.Message.Chat.Room()))
	return everyone || o.Person.Role == people.Owner ||
		o.Person.Role == people.Member && (slices.Contains(s.Roles, "member") || listed(o, s.Accounts, s.Roles, s.Chats))
}

// confineOutsiders adjusts the turns that come through the port.
func confineOutsiders(o coordinator.Origin, agent *agentcore.Agent) {
	if o.Unattended && o.Task == "" { // a webhook's prompt
		agent.Policy.AllAssessed = true
	}
	if o.Message.Chat.Platform == coordinator.RemotePlatform {
		o.Remote.Tighten(agent)
		// What these post, now or later, would reach nobody.
		agent.Tools = slices.DeleteFunc(agent.Tools, func(t agentcore.Tool) bool {
			return slices.Contains([]string{"send_file", "schedule_task", "manage_tasks", "watch"}, t.Spec.Name)
		})
	}
}
