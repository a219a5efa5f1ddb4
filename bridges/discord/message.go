package discord

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
)

type user struct {
	ID       snowflake `json:"id"`
	Username string    `json:"username"`
	Name     string    `json:"global_name"`
	Bot      bool      `json:"bot"`
	System   bool      `json:"system"`
}

func (u user) name() string { return cmp.Or(u.Name, u.Username) }

type member struct {
	User  user     `json:"user"` // in interactions only
	Nick  string   `json:"nick"`
	Roles []string `json:"roles"`
}

type attachment struct {
	ID   snowflake `json:"id"`
	Name string    `json:"filename"`
	MIME string    `json:"content_type"`
	Size int64     `json:"size"`
	URL  string    `json:"url"`
}

// message is what paws reads of a message, in an event or in history. discordgo's own type
// fails a whole page for one component that it does not know.
type message struct {
	ID      snowflake             `json:"id"`
	Type    discordgo.MessageType `json:"type"`
	Channel snowflake             `json:"channel_id"`
	Author  user                  `json:"author"`
	Webhook snowflake             `json:"webhook_id"`
	Content string                `json:"content"`
	// Guild, ChannelType and Member come in events only.
	Guild        snowflake              `json:"guild_id"`
	ChannelType  *discordgo.ChannelType `json:"channel_type"`
	Member       member                 `json:"member"`
	Mentions     []user                 `json:"mentions"`
	MentionRoles []snowflake            `json:"mention_roles"`
	Attachments  []attachment           `json:"attachments"`
	Reference    struct {
		ID snowflake `json:"message_id"`
	} `json:"message_reference"`
	Referenced *message `json:"referenced_message"`
	Forwarded  []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
	Stickers []struct {
		Name string `json:"name"`
	} `json:"sticker_items"`
	Embeds []struct {
		Title       string `json:"title"`
		Description string `json:"description"`
	} `json:"embeds"`
}

// isSpeech tells what someone wrote from joins, pins and the like.
func (m *message) isSpeech() bool {
	return m.ID != 0 && m.Author.ID != 0 && (m.Type == discordgo.MessageTypeDefault || m.Type == discordgo.MessageTypeReply)
}

func (m *message) isFromBot() bool { return m.Author.Bot || m.Author.System || m.Webhook != 0 }

func (m *message) isFromPerson() bool { return m.isSpeech() && !m.isFromBot() }

// addresses reports whether the message mentions the bot or its own role, or replies to it.
func (m *message) addresses(self, role snowflake) bool {
	return slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == self }) ||
		role != 0 && slices.Contains(m.MentionRoles, role) ||
		m.Referenced != nil && m.Referenced.Author.ID == self
}

// files returns the message's attachments, with those of a message that it forwards.
func (m *message) files() []attachment {
	if len(m.Forwarded) > 0 {
		return slices.Concat(m.Attachments, m.Forwarded[0].Message.Attachments)
	}
	return m.Attachments
}

func (m *message) translate(p place, self, role snowflake) *bridges.Message {
	out := &bridges.Message{
		Chat:      p.chat(),
		ID:        m.ID.String(),
		Sender:    bridges.Sender{ID: m.Author.ID.String(), Name: cmp.Or(m.Member.Nick, m.Author.name()), Roles: m.Member.Roles, Bot: m.isFromBot()},
		Sent:      m.ID.time(),
		Direct:    p.guild == 0,
		Addressed: !m.isFromBot() && m.addresses(self, role),
		Text:      m.text(self, role),
	}
	switch {
	case m.Referenced != nil:
		out.Quote = &bridges.Quote{ID: m.Referenced.ID.String(), Name: m.Referenced.Author.name(), Text: m.Referenced.text(self, role)}
	case len(m.Forwarded) > 0:
		out.Quote = &bridges.Quote{ID: m.Reference.ID.String(), Text: m.Forwarded[0].Message.text(self, role)}
	case m.Type == discordgo.MessageTypeReply && m.Reference.ID != 0: // to a deleted message
		out.Quote = &bridges.Quote{ID: m.Reference.ID.String()}
	}
	for _, a := range m.files() {
		out.Attachments = append(out.Attachments, bridges.Attachment{Name: a.Name, MIME: a.MIME, Size: a.Size, Ref: a.ID.String() + " " + a.URL})
	}
	return out
}

// text returns what the message says, without the mention of paws.
func (m *message) text(self, role snowflake) string {
	text := m.Content
	if strings.Contains(text, "<@") {
		for _, mention := range []string{"<@" + self.String() + ">", "<@!" + self.String() + ">", "<@&" + role.String() + ">"} {
			text = strings.ReplaceAll(strings.ReplaceAll(text, mention+" ", ""), mention, "")
		}
		text = m.nameMentions(strings.TrimSpace(text))
	}
	for _, sticker := range m.Stickers {
		text += "\n(sticker: " + sticker.Name + ")"
	}
	if m.isFromBot() { // a person's embeds are link previews
		for _, embed := range m.Embeds {
			text += "\n" + strings.TrimSpace(embed.Title+"\n"+embed.Description)
		}
	}
	return strings.TrimSpace(text)
}

// nameMentions shows people by name, except in a command, which needs their ids.
func (m *message) nameMentions(text string) string {
	if strings.HasPrefix(text, "/") || strings.HasPrefix(text, "!") {
		return text
	}
	var pairs []string
	for _, u := range m.Mentions {
		pairs = append(pairs, "<@"+u.ID.String()+">", "@"+u.name(), "<@!"+u.ID.String()+">", "@"+u.name())
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
