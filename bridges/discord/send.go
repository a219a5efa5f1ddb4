package discord

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
	"paws/bridges/markup"
	"paws/bridges/uplink"
)

const (
	chunkRunes                       = 2000
	maxButtons, rowButtons           = 25, 5
	maxButtonLabel, maxButtonCommand = 80, 100
	typingInterval                   = 8 * time.Second // the sign lasts for ten
	// deletedID stands for a message that was sent, and deleted before its id was learnt.
	deletedID = "deleted"
)

// post is the body of a send or an edit. discordgo's own type has no nonce.
type post struct {
	Content      string                           `json:"content"`
	Nonce        string                           `json:"nonce,omitempty"`
	EnforceNonce bool                             `json:"enforce_nonce,omitempty"`
	Mentions     discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Flags        discordgo.MessageFlags           `json:"flags"`
	Reference    *discordgo.MessageReference      `json:"message_reference,omitempty"`
	Components   []discordgo.ActionsRow           `json:"components"`
}

func noMentions() discordgo.MessageAllowedMentions {
	return discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}}
}

func newPost(out bridges.Outgoing) *post {
	// A preview makes Discord fetch a link that the model wrote, which can carry data out.
	return &post{Content: out.Text, Mentions: noMentions(), Flags: discordgo.MessageFlagsSuppressEmbeds, Components: buttonRows(out.Buttons)}
}

// buttonRows leaves out a button that would make Discord refuse the message.
func buttonRows(offered []bridges.Button) []discordgo.ActionsRow {
	var buttons []discordgo.MessageComponent
	for i, b := range offered {
		repeated := slices.ContainsFunc(offered[:i], func(other bridges.Button) bool { return other.Command == b.Command })
		if b.Command != "" && utf8.RuneCountInString(b.Command) <= maxButtonCommand && !repeated && len(buttons) < maxButtons {
			label := clip(cmp.Or(b.Label, b.Command), maxButtonLabel)
			buttons = append(buttons, discordgo.Button{Label: label, CustomID: b.Command, Style: discordgo.SecondaryButton})
		}
	}
	rows := []discordgo.ActionsRow{}
	for row := range slices.Chunk(buttons, rowButtons) {
		rows = append(rows, discordgo.ActionsRow{Components: row})
	}
	return rows
}

// Render turns Markdown into chunks in Discord's dialect.
func (b *Bridge) Render(markdown string) []string {
	return markup.Render(markup.Discord, markdown, chunkRunes)
}

// Send posts one chunk or file and returns its id.
func (b *Bridge) Send(ctx context.Context, out bridges.Outgoing) (string, error) {
	channel, err := target(out.Chat)
	if err != nil {
		return "", err
	}
	body := newPost(out)
	body.Nonce, body.EnforceNonce = out.Key, out.Key != ""
	if parseID(out.ReplyTo) != 0 {
		body.Reference = &discordgo.MessageReference{MessageID: out.ReplyTo, FailIfNotExists: new(false)}
	}
	r := request{method: http.MethodPost, path: channelPath(channel) + "/messages", body: body}
	if out.File != nil {
		if r.file, err = openUpload(out.File); err != nil {
			return "", err
		}
		defer func() { _ = r.file.content.Close() }()
	}
	began := time.Now()
	var sent struct {
		ID snowflake `json:"id"`
	}
	err = b.api.call(ctx, r, &sent)
	switch refused := refusal(err); {
	case err == nil && sent.ID != 0:
		b.sent.Add(sent.ID, out.Key)
		return sent.ID.String(), nil
	case err == nil:
		err = errors.New("the response names no message")
	case refused.Code == discordgo.ErrCodeUnknownMessage: // the nonce's message
		return deletedID, nil
	case refused.Code == codeReplyNeedsHistory && body.Reference != nil:
		out.ReplyTo = ""
		return b.Send(ctx, out)
	case refused.Status >= http.StatusBadGateway:
		// This may hide a post, but an outage must not use up the message's attempts.
		if id, unread := b.search(ctx, channel, out, began); id == 0 && unread == nil {
			return "", classifyRead(err)
		}
	}
	return "", classify(err)
}

// Edit replaces the text and the buttons of a sent message.
func (b *Bridge) Edit(ctx context.Context, id string, out bridges.Outgoing) error {
	channel, err := target(out.Chat)
	if err != nil {
		return err
	}
	if parseID(id) == 0 {
		return refuse("the message to edit is gone")
	}
	route := channelPath(channel) + "/messages/"
	switch err := b.api.call(ctx, request{method: http.MethodPatch, path: route + id, route: route, body: newPost(out)}, nil); {
	case refusal(err).Status >= http.StatusBadGateway: // an outage, and repeating an edit does no harm
		return classifyRead(err)
	case err != nil:
		return classify(err)
	}
	return nil
}

// Typing shows that paws is typing. Discord takes the sign away with the next message, or
// after ten seconds. It is left out while answers need the rate limit.
func (b *Bridge) Typing(ctx context.Context, m bridges.Message) {
	channel, err := target(m.Chat)
	for err == nil {
		failed := b.api.call(ctx, request{priority: optional, method: http.MethodPost, path: channelPath(channel) + "/typing"}, nil)
		if isRefused(failed) || !uplink.Sleep(ctx, typingInterval) {
			break
		}
	}
	<-ctx.Done()
}
