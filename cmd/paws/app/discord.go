package app

import (
	"strings"

	"paws/bridges"
	"paws/bridges/discord"
)

func (a *App) discordBridge() bridges.Bridge {
	d := a.cfg.Bridges.Discord
	options := discord.Options{Token: string(d.Token), APIURL: d.APIURL, Members: d.Allow, Commands: a.chatCommands, Log: a.log}
	for _, owner := range a.cfg.Owners {
		if id, ok := strings.CutPrefix(owner, discord.Platform+":"); ok {
			options.Owners = append(options.Owners, id)
		}
	}
	return discord.New(options)
}
