package e2e

import (
	"slices"
	"strings"
	"testing"

	"paws/internal/fake/fakediscord"
)

const discordOwner, discordRole, discordChannel = "11", "31", "21"

// discordServer has an owner, a role that makes members, and a channel.
type discordServer struct {
	*fakediscord.Server
	in *installation
}

func (in *installation) useDiscord() discordServer {
	server := fakediscord.New(in.t)
	server.Add(fakediscord.Channel{ID: discordChannel})
	in.set("bridges.discord", `{token: "Bot %s", api_url: %q, allow_roles: ["<@&%s>"]}`, in.secret(fakediscord.Token), server.URL(), discordRole)
	in.addOwner("discord:" + discordOwner)
	return discordServer{server, in}
}

// connect starts paws, and waits until it has registered its commands.
func (d discordServer) connect() *process {
	serve := d.in.serve()
	d.Await("the slash commands", func() bool { return strings.Contains(d.Commands(), `"help"`) })
	return serve
}

// await waits for a reply that holds the text, and returns all replies.
func (d discordServer) await(channel, text string) (replies []string) {
	d.in.t.Helper()
	d.Await(text, func() bool {
		replies = nil
		for _, m := range d.Replies(channel) {
			replies = append(replies, m.Text)
		}
		return slices.ContainsFunc(replies, func(reply string) bool { return strings.Contains(reply, text) })
	})
	return replies
}

func TestDiscordAnswersOnceThroughAKillAndACutPost(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.useModel(repeat)
	d, direct := in.useDiscord(), fakediscord.DirectChat(discordOwner)
	serve := d.connect()
	d.Fail(fakediscord.CutAfter)
	d.Say(discordOwner, "one")
	d.await(direct, "re: one")
	serve.kill()
	d.Say(discordOwner, "two")
	in.serve()
	d.await(direct, "re: two")
	d.Say(discordOwner, "three")
	if got := d.await(direct, "re: three"); !slices.Equal(got, []string{"re: one", "re: two", "re: three"}) {
		t.Errorf("the replies are %q", got)
	}
}

func TestDiscordSlashCommandNeedsARole(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.useModel(repeat)
	d := in.useDiscord()
	d.connect()
	const stranger, member, private = "12", "13", 64
	d.Grant(member, discordRole)
	if receipt := d.AwaitReceipt(d.Slash(discordChannel, stranger, "help", "")); receipt.Data.Flags != private {
		t.Errorf("a stranger got the receipt %+v", receipt)
	}
	d.Slash(discordChannel, member, "whoami", "")
	if got := d.await(discordChannel, "discord:"+member); len(got) != 1 {
		t.Errorf("the replies are %q", got)
	}
}

func TestDiscordConfigRefusesNames(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.useModel(repeat)
	in.set("bridges.discord", `{token: abc, allow_roles: [Moderators], api_url: %q}`, fakediscord.New(t).URL())
	if got := in.run("", "serve"); !strings.Contains(got.stderr, "Copy Role ID") {
		t.Errorf("serve gave %+v", got)
	}
}
