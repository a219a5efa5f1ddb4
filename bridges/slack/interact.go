package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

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

// click admits the command of a button that was pressed.
func (l *link) click(ctx context.Context, request *socketmode.Request) {
	var p struct {
		Type          string
		User, Channel struct{ ID string }
		Message       message
		Actions       []struct {
			ID    string `json:"action_id"`
			TS    string `json:"action_ts"`
			Value string
		}
	}
	if lenient(json.Unmarshal(request.Payload, &p)) != nil || p.Type != "block_actions" || p.User.ID == "" || p.Channel.ID == "" ||
		len(p.Actions) == 0 || !strings.HasPrefix(p.Actions[0].ID, actionPrefix) {
		l.ack(request.EnvelopeID)
		return
	}
	m := interaction(p.Channel.ID, p.User.ID, "click:"+p.User.ID+":"+p.Actions[0].TS, p.Actions[0].Value)
	if p.Message.isReply() {
		m.Chat.Thread = p.Message.ThreadTS
	}
	l.admit(ctx, request.EnvelopeID, m)
}

// slash admits a use of the slash command. Slack offers it in every chat, even in a
// direct one between two people, so paws first makes sure that it can answer there.
func (l *link) slash(ctx context.Context, request *socketmode.Request) {
	var p struct {
		Channel string `json:"channel_id"`
		User    string `json:"user_id"`
		Trigger string `json:"trigger_id"`
		Text    string
	}
	if lenient(json.Unmarshal(request.Payload, &p)) != nil || p.Channel == "" || p.User == "" || p.Trigger == "" {
		l.ack(request.EnvelopeID)
		return
	}
	brief, cancel := context.WithTimeout(ctx, membershipTimeout)
	defer cancel()
	channel, err := l.api.GetConversationInfoContext(brief, &slackapi.GetConversationInfoInput{ChannelID: p.Channel})
	switch {
	case errorCode(err) == "channel_not_found", err == nil && !channel.IsMember && !channel.IsIM:
		l.reply(request.EnvelopeID, "paws is not in this chat. Invite it to the channel, or write to it directly.")
	case err != nil:
		l.reply(request.EnvelopeID, "paws could not look this chat up. Try again, or mention paws in a message.")
	default:
		text, _ := plainText(p.Text, *l.self.Load())
		l.admit(ctx, request.EnvelopeID, interaction(p.Channel, p.User, "slash:"+p.Trigger, l.slashText(text)))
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
	l.flush()
	if err := l.intake.Admit(ctx, []bridges.Message{m}, nil); err != nil {
		l.options.Log.Error("cannot store a command", "chat", m.Chat.Key(), "error", err)
		return
	}
	l.ack(envelope)
}
