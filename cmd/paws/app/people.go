package app

import (
	"paws/bridges/slack"
	"paws/bridges/terminal"
	"paws/coordinator/people"
)

func (a *App) people() *people.Directory {
	rules := people.Rules{
		// Whoever can reach the terminal bridge can read the data folder anyway.
		Owners:   append([]string{terminal.Platform + ":" + terminal.Owner}, a.cfg.Owners...),
		Timezone: a.cfg.Timezone.Location,
	}
	if s := a.cfg.Bridges.Slack; s != nil {
		for _, id := range s.Allow {
			rules.Members = append(rules.Members, slack.Platform+":"+id)
		}
	}
	return people.New(rules)
}

func (a *App) addPeople() error { return nil }
