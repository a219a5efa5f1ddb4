package slack

import (
	"context"
	"errors"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
)

const (
	// The whole app may make 50 edits a minute, and take 20 reactions away.
	editsPerMinute     = 48
	reactionsPerMinute = 20

	workingReaction = "eyes"
	reactionTimeout = 5 * time.Second
)

// Edit replaces a message's text and buttons, and keeps it findable by out's key. Once
// the app's edits for the minute are used up, it is Unavailable and asks Slack nothing.
func (b *Bridge) Edit(ctx context.Context, id string, out bridges.Outgoing) error {
	err := b.withinLimit(ctx, "chat.update", false, func() error {
		if wait := b.edits.spend(editsPerMinute); wait > 0 {
			return &bridges.SendError{Outcome: bridges.Unavailable, RetryAfter: wait, Err: errors.New("slack allows no more edits this minute")}
		}
		// Without these two, Slack would parse the text anew and keep the old buttons.
		options := append(content(out), slackapi.MsgOptionParse(false), slackapi.MsgOptionAttachments(buttons(out)...))
		_, _, _, err := b.api.UpdateMessageContext(ctx, out.Chat.ID, id, options...)
		return err
	})
	if _, known := errors.AsType[*bridges.SendError](err); err == nil || known {
		return err
	}
	// A repeated edit shows nothing twice, so an outage need not spend attempts.
	return b.classifyUnsent(err)
}

// Typing puts a reaction on m until ctx ends. It shows none that the rate limit would
// keep it from taking away, and none for a click or slash command, which is no message.
func (b *Bridge) Typing(ctx context.Context, m bridges.Message) {
	if ctx.Err() != nil || parseTS(m.ID) == 0 || b.reads.paced("reactions.remove") || b.reactions.spend(reactionsPerMinute) > 0 {
		<-ctx.Done()
		return
	}
	// Neither call ends with ctx: an addition that is cut short could land after its removal.
	react := func(method string, patient bool, call func(context.Context, string, slackapi.ItemRef) error) error {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), reactionTimeout)
		defer cancel()
		return b.withinLimit(brief, method, patient, func() error {
			return call(brief, workingReaction, slackapi.NewRefToMessage(m.Chat.ID, m.ID))
		})
	}
	err := react("reactions.add", false, b.api.AddReactionContext)
	<-ctx.Done()
	if code := errorCode(err); rateLimit(err) > 0 || code != "" && code != "already_reacted" {
		return
	}
	if err := react("reactions.remove", true, b.api.RemoveReactionContext); err != nil && errorCode(err) != "no_reaction" {
		b.options.Log.Warn("cannot take a reaction away", "chat", m.Chat.Key(), "error", err)
	}
}
