package e2e

import (
	"regexp"
	"strings"
	"testing"

	"paws/internal/fake/fakediscord"
)

// A member on Slack adds a Discord account, which is a stranger until then and again afterwards.
func TestLinkJoinsAccountsOnTwoPlatforms(t *testing.T) {
	t.Parallel()
	const ann, annOnDiscord = "UANN", "12"
	paws := install(t)
	paws.useModel(obeys)
	slack, discord, direct := paws.useSlack(), paws.useDiscord(), fakediscord.DirectChat(annOnDiscord)
	paws.set("bridges.slack.allow", "[%s]", ann)
	discord.connect()
	slack.ask(ann, `call memory {"action":"save","text":"the gift is a kite"}`, "Saved")
	slack.ask(ann, "!timezone Tokyo", "Asia/Tokyo")
	slack.ask(ann, "!remind in 2h wrap it", "Reminder 1")
	code := regexp.MustCompile(`\w{4}-\w{4}-\w{4}`).FindString(slack.ask(ann, "!link", "other account"))

	discord.Say(annOnDiscord, "!link AAAA-AAAA-AAAA")
	discord.Say(annOnDiscord, "!link "+strings.ToLower(code))
	if got := discord.await(direct, "are now one member"); len(got) != 1 {
		t.Errorf("a stranger was told %q", got)
	}
	slack.awaitText(ann, 0, "Linked")
	slack.ask(slackOwner, "!link "+code, "wrong, used or expired")
	for _, step := range [][2]string{{"!memory", "the gift is a kite"}, {"!whoami", "Asia/Tokyo"}, {"!tasks", "wrap it"}, {"hello", "given: "}} {
		discord.Say(annOnDiscord, step[0])
		discord.await(direct, step[1])
	}
	if report := paws.output("", "usage", "--by", "person"); !strings.Contains(report, ann) || strings.Contains(report, "discord:") {
		t.Errorf("the spending is not one person's:\n%s", report)
	}

	slack.ask(ann, "!unlink", "whose role is now stranger")
	told := len(discord.await(direct, "Unlinked"))
	discord.Say(annOnDiscord, "!memory")
	discord.Say(discordOwner, "!whoami") // which is admitted after it
	discord.await(fakediscord.DirectChat(discordOwner), "owner")
	slack.ask(ann, "!memory", "the gift is a kite")
	if got := discord.Replies(direct); len(got) != told {
		t.Errorf("the account that left was told %+v", got[told:])
	}
}
