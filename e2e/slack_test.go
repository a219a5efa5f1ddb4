package e2e

import (
	"fmt"
	"slices"

	"paws/coordinator"
	"paws/internal/fake/fakeslack"
)

const slackOwner = "UOWNER"

// slackChat is an owner's direct chat with paws.
type slackChat struct {
	*fakeslack.Server
	in *installation
}

func (in *installation) useSlack() slackChat {
	server := fakeslack.New(in.t)
	in.set("bridges.slack", `{bot_token: %q, app_token: %q, api_url: %q}`, in.secret(fakeslack.BotToken), in.secret(fakeslack.AppToken), server.URL())
	in.addOwner("slack:" + slackOwner)
	chat := slackChat{server, in}
	in.t.Cleanup(func() { in.checkNoSecret("the Slack chat", fmt.Sprint(chat.replies())) })
	return chat
}

func (c slackChat) say(text string) { c.Say(slackOwner, text) }

func (c slackChat) workspace() string {
	return coordinator.Workspace(c.in.dataDir+"/workspaces", "slack:"+fakeslack.DirectChat(slackOwner))
}

func (c slackChat) replies() (texts []string) {
	for _, m := range c.Replies(fakeslack.DirectChat(slackOwner)) {
		texts = append(texts, m.Text)
	}
	return texts
}

// await waits for at least n replies, and returns all.
func (c slackChat) await(n int) []string {
	c.in.t.Helper()
	c.AwaitReplies(fakeslack.DirectChat(slackOwner), n)
	return c.replies()
}

// expect waits for these replies, which must be all that there have been.
func (c slackChat) expect(want ...string) {
	c.in.t.Helper()
	if got := c.await(len(want)); !slices.Equal(got, want) {
		c.in.t.Fatalf("the replies are\n%.80q, not\n%.80q", got, want)
	}
}

// expectOnly is expect, and shows that no more are on their way: they would come before the
// answer to a further message. The model must answer that one as repeat does.
func (c slackChat) expectOnly(want ...string) {
	c.in.t.Helper()
	c.expect(want...)
	c.say("anything else?")
	c.expect(append(slices.Clip(want), "re: anything else?")...)
}

// beginSlowTurn starts paws on Slack, and returns while the model holds its answer to "slow" behind gate.
func (in *installation) beginSlowTurn(gate <-chan struct{}) (model, slackChat, *process) {
	in.t.Helper()
	model, chat := in.useModel(holdFirst(gate, repeat)), in.useSlack()
	serve := in.serve()
	chat.say("slow")
	model.awaitCalls(1)
	return model, chat, serve
}
