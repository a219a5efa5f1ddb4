package app

import (
	"strings"

	"paws/bridges/slack"
	"paws/bridges/terminal"
	"paws/coordinator/people"
)

const terminalOwner = terminal.Platform + ":" + terminal.Owner

func (a *App) people() *people.Directory {
	rules := people.Rules{
		// Whoever can reach the terminal bridge can read the data folder anyway.
		Owners:     append([]string{terminalOwner}, a.cfg.Owners...),
		Timezone:   a.cfg.Timezone.Location,
		MemberRate: people.Rate(a.cfg.Limits.MemberRate()),
		GuestRate:  people.Rate(a.cfg.Limits.GuestRate()),
		Groups:     map[string]people.Group{},
	}
	for room, chat := range a.cfg.Chats {
		rules.Groups[room] = people.Group{Open: chat.Open, Always: chat.Activation == "always"}
	}
	if s := a.cfg.Bridges.Slack; s != nil {
		rules.Members = append(rules.Members, accounts(slack.Platform, s.Allow)...)
	}
	if d := a.cfg.Bridges.Discord; d != nil {
		rules.Members = append(rules.Members, accounts("discord", d.Allow)...)
		rules.MemberRoles = accounts("discord", d.AllowRoles)
	}
	if w := a.cfg.Bridges.WhatsApp; w != nil {
		rules.Members = append(rules.Members, accounts("whatsapp", w.Allow)...)
	}
	return people.New(rules)
}

// ownersOn returns the owners' ids on a platform.
func (a *App) ownersOn(platform string) (ids []string) {
	for _, owner := range a.cfg.Owners {
		if id, ok := strings.CutPrefix(owner, platform+":"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func accounts(platform string, ids []string) (accounts []string) {
	for _, id := range ids {
		accounts = append(accounts, people.Account(platform, id))
	}
	return accounts
}

func (a *App) addPeople() error {
	a.jobs = append(a.jobs, a.coordinator.AddAccess())
	return nil
}
