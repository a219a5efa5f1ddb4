package app

import (
	"context"

	"paws/bridges"
	"paws/bridges/discord"
	"paws/bridges/slack"
	"paws/bridges/terminal"
	"paws/coordinator"
	"paws/internal/database"
)

// bridges makes the configured bridges. That takes no I/O.
func (a *App) bridges() map[string]bridges.Bridge {
	all := map[string]bridges.Bridge{terminal.Platform: a.terminal}
	if s := a.cfg.Bridges.Slack; s != nil {
		all[slack.Platform] = slack.New(slack.Options{BotToken: string(s.BotToken), AppToken: string(s.AppToken), APIURL: s.APIURL, Commands: a.chatCommands, Log: a.log})
	}
	if d := a.cfg.Bridges.Discord; d != nil {
		all[discord.Platform] = discord.New(discord.Options{
			Token: string(d.Token), APIURL: d.APIURL, Owners: a.ownersOn(discord.Platform), Members: d.Allow, Commands: a.chatCommands, Log: a.log,
		})
	}
	if a.cfg.Bridges.WhatsApp != nil {
		all["whatsapp"] = a.whatsAppBridge()
	}
	if a.cfg.HTTP.Listen != "" {
		all[coordinator.RemotePlatform] = new(coordinator.RemoteBridge)
	}
	return all
}

// announce posts a text, unless it is empty, outside any turn.
func (a *App) announce(chat bridges.Chat, text string) {
	if text == "" {
		return
	}
	err := a.db.Write(context.Background(), func(tx *database.Tx) error { return a.coordinator.Announce(tx, chat, "", text) })
	if err != nil {
		a.log.Error("cannot post a notice", "chat", chat.Key(), "error", err)
	}
}

// chatCommands lists the commands, for a bridge that is running.
func (a *App) chatCommands() (list []bridges.Command) {
	for _, c := range a.coordinator.Commands.All() {
		list = append(list, bridges.Command{Name: c.Name, Summary: c.Summary, Args: c.Args})
	}
	return list
}
