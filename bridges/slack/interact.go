package slack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
)

const (
	actionPrefix = "paws_command_"
	maxLabel     = 75
	// membershipTimeout leaves time to commit within the three seconds that Slack waits.
	membershipTimeout = 2 * time.Second
)

// buttons puts out's buttons below its text. As blocks of the message itself they would
// take the text's place, and a block holds less than a chunk. The result is never nil.
func buttons(out bridges.Outgoing) []slackapi.Attachment {
	if len(out.Buttons) == 0 {
		return []slackapi.Attachment{}
	}
	row := slackapi.NewActionBlock("")
	for i, button := range out.Buttons {
		label := slackapi.NewTextBlockObject(slackapi.PlainTextType, fmt.Sprintf("%.*s", maxLabel, button.Label), false, false)
		row.Elements.ElementSet = append(row.Elements.ElementSet, slackapi.NewButtonBlockElement(fmt.Sprint(actionPrefix, i), button.Command, label))
	}
	return []slackapi.Attachment{{Blocks: slackapi.Blocks{BlockSet: []slackapi.Block{row}}}}
}

// click is the payload of a press of a button.
type click struct {
	Type          string
	User, Channel struct{ ID string }
	Message       message
	Actions       []struct {
		ID    string `json:"action_id"`
		TS    string `json:"action_ts"`
		Value string
	}
}

func (c *click) isOurs() bool {
	return c.Type == "block_actions" && c.User.ID != "" && c.Channel.ID != "" && len(c.Actions) > 0 && strings.HasPrefix(c.Actions[0].ID, actionPrefix)
}

func (c *click) message() bridges.Message {
	m := interaction(c.Channel.ID, c.User.ID, "click:"+c.User.ID+":"+c.Actions[0].TS, c.Actions[0].Value)
	if c.Message.isReply() {
		m.Chat.Thread = c.Message.ThreadTS
	}
	return m
}

// slash is the payload of a use of the slash command.
type slash struct {
	ChannelID string `json:"channel_id"`
	UserID    string `json:"user_id"`
	Trigger   string `json:"trigger_id"`
	Text      string
}

func (s *slash) isWhole() bool { return s.ChannelID != "" && s.UserID != "" && s.Trigger != "" }

// command admits a use of the slash command. Slack offers it in every chat, even in a
// direct one between two people, so paws first makes sure that it can answer there.
func (l *link) command(ctx context.Context, envelope string, s slash) {
	brief, cancel := context.WithTimeout(ctx, membershipTimeout)
	defer cancel()
	channel, err := l.api.GetConversationInfoContext(brief, &slackapi.GetConversationInfoInput{ChannelID: s.ChannelID})
	switch {
	case errorCode(err) == "channel_not_found", err == nil && !channel.IsMember && !channel.IsIM:
		l.ack(envelope, "paws is not in this chat. Invite it to the channel, or write to it directly.")
	case err != nil:
		l.ack(envelope, "paws could not look this chat up. Try again, or mention paws in a message.")
	default:
		text, _ := plainText(s.Text, *l.self.Load())
		l.admit(ctx, envelope, interaction(s.ChannelID, s.UserID, "slash:"+s.Trigger, l.slashText(text)))
	}
}

// slashText makes a command of text that names one. "new ideas, please" is none, because /new takes no arguments.
func (b *Bridge) slashText(text string) string {
	words := strings.Fields(text)
	if len(words) == 0 {
		return "/help"
	}
	if b.options.Commands != nil && slices.ContainsFunc(b.options.Commands(), func(c bridges.Command) bool {
		return strings.EqualFold(c.Name, words[0]) && (c.Args != "" || len(words) == 1)
	}) {
		return "/" + text
	}
	return text
}

func interaction(channel, user, id, text string) bridges.Message {
	return bridges.Message{
		Chat: bridges.Chat{Platform: Platform, ID: channel}, ID: id, Sender: bridges.Sender{ID: user},
		Sent: time.Now(), Direct: isDirect(channel), Addressed: true, Text: text,
	}
}

// admit commits what has no place in history. It moves no cursor, and it cannot wait
// for a gap to be filled. Without an acknowledgement, Slack tells the user that it failed.
func (l *link) admit(ctx context.Context, envelope string, m bridges.Message) {
	l.feed.Flush()
	if err := l.line.Intake.Admit(ctx, []bridges.Message{m}, nil); err != nil {
		l.options.Log.Error("cannot store a command", "chat", m.Chat.Key(), "error", err)
		return
	}
	l.ack(envelope, "")
}
