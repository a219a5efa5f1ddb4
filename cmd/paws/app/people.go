package app

import (
	"strings"

	"paws/bridges/slack"
	"paws/bridges/terminal"
	"paws/coordinator/people"
)

func (a *App) people() *people.Directory {
	rules := people.Rules{
		// Whoever can reach the terminal bridge can read the data folder anyway.
		Owners:   []string{terminal.Platform + ":" + terminal.Owner},
		Timezone: a.cfg.Timezone.Location,
	}
	for _, owner := range a.cfg.Owners {
		platform, id, _ := strings.Cut(owner, ":")
		rules.Owners = append(rules.Owners, people.Account(platform, id))
	}
	if s := a.cfg.Bridges.Slack; s != nil {
		rules.Members = append(rules.Members, accounts(slack.Platform, s.Allow)...)
	}
	if d := a.cfg.Bridges.Discord; d != nil {
		rules.Members = append(rules.Members, accounts("discord", d.Allow)...)
	}
	if w := a.cfg.Bridges.WhatsApp; w != nil {
		rules.Members = append(rules.Members, accounts("whatsapp", w.Allow)...)
	}
	return people.New(rules)
}

func accounts(platform string, ids []string) (accounts []string) {
	for _, id := range ids {
		accounts = append(accounts, people.Account(platform, id))
	}
	return accounts
}

func (a *App) addPeople() error { return nil }
