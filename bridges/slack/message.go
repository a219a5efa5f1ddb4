package slack

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"paws/bridges"
	"paws/bridges/catchup"
)

// message is what paws reads of a message, in an event or in history. It leaves out
// the blocks, whose many shapes are what makes decoding fail.
type message struct {
	Type       string `json:"type"`
	Subtype    string `json:"subtype"`
	Channel    string `json:"channel"` // in events only
	User       string `json:"user"`
	BotID      string `json:"bot_id"`
	Username   string `json:"username"`
	Text       string `json:"text"`
	TS         string `json:"ts"`
	ThreadTS   string `json:"thread_ts"`
	ParentUser string `json:"parent_user_id"`
	ReplyCount int    `json:"reply_count"`
	Files      []struct {
		ID   string `json:"id"`
		Name string `json:"name"`
		MIME string `json:"mimetype"`
		Size int64  `json:"size"`
	} `json:"files"`
	// Cards are forwarded messages, link previews and the bodies of many bots' messages.
	Cards []struct {
		Forwarded bool   `json:"is_share"`
		TS        string `json:"ts"`
		Author    string `json:"author_name"`
		Text      string `json:"text"`
		Fallback  string `json:"fallback"`
	} `json:"attachments"`
	Metadata struct {
		Type    string `json:"event_type"`
		Payload struct {
			Key string `json:"key"`
		} `json:"event_payload"`
	} `json:"metadata"`
}

// isSpeech tells what someone wrote from edits, deletions, joins and the like.
func (m *message) isSpeech() bool {
	switch m.Subtype {
	case "", "file_share", "thread_broadcast", "me_message":
		return true
	}
	return false
}

func (m *message) isReply() bool { return m.ThreadTS != "" && m.ThreadTS != m.TS }

// isDirect goes by the id, because history does not state a channel's type.
func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }

// item decides what a message means to paws, whose user id is self.
func (m *message) item(channel, self string) catchup.Item {
	item := catchup.Item{Stream: catchup.Stream{Room: channel}, Position: parseTS(m.TS)}
	if m.isReply() {
		item.Stream.Thread = m.ThreadTS
	}
	switch {
	case !m.isSpeech() || item.Position == 0:
	case m.User == self:
		item.Follow = item.Stream.Thread
		if !m.isReply() && !isDirect(channel) {
			item.Follow = m.TS
		}
	case m.User != "" && m.BotID == "":
		said := m.translate(channel, self)
		item.Message = &said
		if said.Addressed || said.Direct {
			item.Follow = said.Chat.Thread
		}
	}
	return item
}

func (m *message) translate(channel, self string) bridges.Message {
	text, mentioned := plainText(m.Text, self)
	out := bridges.Message{
		Chat:      bridges.Chat{Platform: Platform, ID: channel},
		ID:        m.TS,
		Sender:    bridges.Sender{ID: cmp.Or(m.User, m.BotID), Name: m.Username, Bot: m.BotID != ""},
		Sent:      time.UnixMicro(int64(parseTS(m.TS))),
		Direct:    isDirect(channel),
		Addressed: mentioned || (m.isReply() && self != "" && m.ParentUser == self),
		Text:      text,
	}
	switch {
	case m.isReply():
		out.Chat.Thread = m.ThreadTS
	case out.Addressed && !out.Direct:
		out.Chat.Thread = m.TS
	}
	for _, file := range m.Files {
		if file.ID != "" {
			out.Attachments = append(out.Attachments, bridges.Attachment{Name: cmp.Or(file.Name, file.ID), MIME: file.MIME, Size: file.Size, Ref: file.ID})
		}
	}
	for _, card := range m.Cards {
		body, _ := plainText(cmp.Or(card.Text, card.Fallback), "")
		switch {
		case card.Forwarded && out.Quote == nil:
			out.Quote = &bridges.Quote{ID: card.TS, Name: card.Author, Text: body}
		case out.Sender.Bot:
			out.Text = strings.TrimSpace(out.Text + "\n" + body)
		}
	}
	return out
}

// parseTS reads a ts as microseconds, or returns 0. A float would lose digits.
func parseTS(ts string) catchup.Position {
	seconds, micros, _ := strings.Cut(ts, ".")
	n, err := strconv.ParseInt(seconds+micros, 10, 64)
	if err != nil || len(micros) != 6 || n < 0 {
		return 0
	}
	return catchup.Position(n)
}

func formatTS(p catchup.Position) string { return fmt.Sprintf("%d.%06d", p/1e6, p%1e6) }

func positionAt(t time.Time) catchup.Position { return catchup.Position(t.UnixMicro()) }
