package app

import (
	"paws/bridges"
	"paws/bridges/slack"
	"paws/bridges/terminal"
)

func (a *App) bridges() map[string]bridges.Bridge {
	all := map[string]bridges.Bridge{terminal.Platform: a.terminal}
	if s := a.cfg.Bridges.Slack; s != nil {
		all[slack.Platform] = slack.New(slack.Options{BotToken: string(s.BotToken), AppToken: string(s.AppToken), APIURL: s.APIURL, Log: a.log})
	}
	return all
}
