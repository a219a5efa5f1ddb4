package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"paws/coordinator"
	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakeslack"
	"paws/internal/fake/fakewhatsapp"
)

// setting reads a number from the environment.
func setting(t *testing.T, name string, usual int) int {
	text, given := os.LookupEnv(name)
	if !given {
		return usual
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		t.Fatalf("%s must be a whole number above 0", name)
	}
	return n
}

// venue is a chat on any platform, in which one owner writes.
type venue struct {
	id string
	// say writes a message. Its result has the platform deliver that message once more.
	say   func(text string) (again func())
	shown func() []string // what paws has written there
}

// platforms is an installation on all three bridges.
type platforms struct {
	in       *installation
	slack    slackChat
	discord  discordServer
	whatsApp whatsApp
}

func (in *installation) useAllPlatforms() platforms {
	p := platforms{in, in.useSlack(), in.useDiscord(), in.useWhatsApp()}
	p.whatsApp.link()
	return p
}

func (p platforms) workspace(v venue) string {
	return coordinator.Workspace(filepath.Join(p.in.dataDir, "workspaces"), v.id)
}

// awaitDiscord waits for the first connection, before which Discord keeps nothing for a bot.
func (p platforms) awaitDiscord() {
	p.discord.Await("the slash commands", func() bool { return p.discord.Commands() != "[]" })
}

// slackVenue is a direct chat, or a thread that the first message begins.
func (p platforms) slackVenue(n int, group bool) venue {
	user := fmt.Sprint("UWRITER", n)
	p.in.addOwner("slack:" + user)
	channel, thread, mention := fakeslack.DirectChat(user), "", ""
	if group {
		channel, mention = fmt.Sprint("CROOM", n), fakeslack.Mention+" "
	}
	say := func(text string) func() {
		ts := p.slack.Post(fakeslack.Message{Channel: channel, Thread: thread, User: user, Text: mention + text})
		if group && thread == "" {
			thread = ts
		}
		return func() { p.slack.Repeat(channel, ts) }
	}
	return venue{"slack:" + channel, say, func() (texts []string) {
		for _, m := range p.slack.Replies(channel) {
			texts = append(texts, m.Text)
		}
		return texts
	}}
}

func (p platforms) discordVenue(n int, group bool) venue {
	user := fmt.Sprint(100 + n)
	p.in.addOwner("discord:" + user)
	channel, to, mention := fakediscord.DirectChat(user), "", ""
	if group {
		channel, to, mention = discordChannel, discordChannel, "<@"+fakediscord.Bot+"> "
	}
	say := func(text string) func() {
		id := p.discord.Post(fakediscord.Message{Channel: to, Author: user, Text: mention + text})
		return func() { p.discord.Repeat(channel, id) }
	}
	return venue{"discord:" + channel, say, func() (texts []string) {
		for _, m := range p.discord.Replies(channel) {
			texts = append(texts, m.Text)
		}
		return texts
	}}
}

func (p platforms) whatsAppVenue(n int, group bool) venue {
	person := p.whatsApp.Person(fmt.Sprint("+1555010", 1000+n), "Writer")
	p.in.addOwner("whatsapp:" + person.Number)
	person.Acquaint(filepath.Join(p.in.dataDir, "whatsapp.db"))
	chat, in := person.Number, ""
	if group {
		in = p.whatsApp.Group(p.whatsApp.Account, person)
		chat = in
		p.in.set("chats", `{"whatsapp:%s": {activation: always}}`, in)
	}
	say := func(text string) func() {
		m := fakewhatsapp.Message{Text: text, In: in}
		m.ID = person.Send(m)
		return func() { person.Send(m) }
	}
	return venue{"whatsapp:" + chat, say, func() (texts []string) {
		for _, m := range p.whatsApp.Shown(chat) {
			if m.Content.GetReactionMessage() == nil {
				texts = append(texts, m.Text)
			}
		}
		return texts
	}}
}
