package whatsapp

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	commitAttempts = 3
	commitPause    = 100 * time.Millisecond
	excerptRunes   = 200
)

// receive takes what WhatsApp tells about chats. After an error it must be told again.
func (s *session) receive(event any) error {
	switch event := event.(type) {
	case *events.Message:
		return s.admit(event)
	case *events.UndecryptableMessage:
		if event.UnavailableType == events.UnavailableTypeViewOnce { // no copy will follow
			return s.admit(&events.Message{Info: event.Info, IsViewOnce: true, Message: &waE2E.Message{ImageMessage: &waE2E.ImageMessage{}}})
		}
		s.Log.Warn("cannot decrypt a WhatsApp message; its sender is asked for another copy", "id", event.Info.ID)
	case *events.Receipt:
		s.noteReceipt(event)
	case *events.MediaRetry:
		if waiting, ok := s.reuploads.Load(event.MessageID); ok {
			uplink.Offer(waiting.(chan *events.MediaRetry), event)
		}
	case *events.GroupInfo:
		if event.Ephemeral != nil {
			return s.store.setTimer(s.ctx, event.JID.String(), event.Ephemeral.DisappearingTimer)
		}
	case *events.JoinedGroup:
		return s.store.setTimer(s.ctx, event.JID.String(), event.DisappearingTimer)
	case *events.HistorySync:
		return s.noteTimers(event)
	}
	return nil
}

func (s *session) noteReceipt(receipt *events.Receipt) {
	switch receipt.Type { //nolint:exhaustive // the others prove nothing
	case types.ReceiptTypeDelivered, types.ReceiptTypeInactive, types.ReceiptTypeRead, types.ReceiptTypeSender:
		for _, id := range receipt.MessageIDs {
			if sentByPaws(id) && (!receipt.IsFromMe || s.self.is(receipt.Chat)) {
				s.delivered.Add(id, struct{}{})
			}
		}
	}
}

// noteTimers is all that paws takes from the phone's history. whatsmeow keeps its LIDs and tokens.
func (s *session) noteTimers(history *events.HistorySync) error {
	for _, conversation := range history.Data.GetConversations() {
		jid, err := address(conversation.GetID())
		if err != nil || conversation.GetEphemeralExpiration() == 0 {
			continue
		}
		phone, _ := address(conversation.GetPnJID())
		if known, err := s.store.resolve(s.ctx, jid, phone); err == nil && known.phone.IsEmpty() {
			continue // naming the chat now would tie it to the LID
		}
		chat, err := s.store.chatID(s.ctx, jid, phone)
		if err == nil {
			err = s.store.setTimer(s.ctx, chat, conversation.GetEphemeralExpiration())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) admit(event *events.Message) (err error) {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	m, err := s.translate(s.ctx, event)
	if m == nil || err != nil {
		return err
	}
	if !m.Direct {
		s.excerpts.Add(m.Chat.ID+m.ID, excerpt(m.Text))
	}
	for attempt := 1; ; attempt++ {
		if err = s.intake.Admit(s.ctx, []bridges.Message{*m}, nil); err == nil {
			s.carried.Store(true)
			return nil
		}
		if attempt == commitAttempts || !uplink.Sleep(s.ctx, commitPause) {
			return err
		}
	}
}

// translate returns nil for what is not a person's message that paws may see.
func (s *session) translate(ctx context.Context, event *events.Message) (*bridges.Message, error) {
	info, body := &event.Info, contentOf(event.Message)
	group := info.Chat.Server == types.GroupServer
	setting := event.Message.GetProtocolMessage()
	setsTimer := setting != nil && setting.GetType() == waE2E.ProtocolMessage_EPHEMERAL_SETTING
	// Edits, reactions and keys are empty. Keys share their id with the message that they open.
	if body.empty() && !setsTimer || event.IsEdit || info.Edit != "" || info.Chat.IsBot() || info.Sender.IsBot() {
		return nil, nil
	}
	other := info.SenderAlt
	if info.IsFromMe {
		other = info.RecipientAlt
	}
	if !group && personOf(info.Chat) == (person{}) { // a status, broadcast or channel
		return nil, nil
	}
	chat, err := s.store.chatID(ctx, info.Chat, other)
	if err != nil {
		return nil, err
	}
	if setsTimer {
		return nil, s.store.setTimer(ctx, chat, setting.GetEphemeralExpiration())
	}
	if info.IsFromMe && sentByPaws(info.ID) {
		return nil, nil
	}
	if !event.IsViewOnce {
		if err := s.store.setTimer(ctx, chat, body.context.GetExpiration()); err != nil {
			return nil, err
		}
	}
	m := &bridges.Message{Chat: bridges.Chat{Platform: Platform, ID: chat}, Sent: info.Timestamp, Direct: !group}
	m.Text, m.Addressed = s.addressing(body)
	if forPaws := s.shared && (s.self.is(info.Chat) || group && m.Addressed); info.IsFromMe && !forPaws {
		return nil, nil
	}
	if body.media != nil {
		m.Attachments = []bridges.Attachment{body.attachment(info, event.IsViewOnce)}
	}
	if err := s.identify(ctx, m, info, body); errors.Is(err, errNobody) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return m, nil
}

// addressing says whether a message calls on paws, and takes the call out of its text. On a
// shared number a mention, or a reply to what the person wrote, is meant for that person.
func (s *session) addressing(body content) (text string, addressed bool) {
	text, addressed = cutCall(body.text)
	if s.self.is(parse(body.context.GetParticipant())) && (!s.shared || sentByPaws(body.context.GetStanzaID())) {
		addressed = true
	}
	for _, mention := range body.context.GetMentionedJID() {
		if jid := parse(mention); !s.shared && s.self.is(jid) {
			text, addressed = replaceMention(text, jid.User, ""), true
		}
	}
	if text = strings.TrimSpace(text); text == "" && body.media == nil {
		text = "@paws" // a bare call still wants an answer
	}
	return text, addressed
}

// identify fills in all that names a person: the sender, the ids, the quote and the mentions.
func (s *session) identify(ctx context.Context, m *bridges.Message, info *types.MessageInfo, body content) error {
	sender, err := s.store.resolve(ctx, info.SenderAlt, info.Sender)
	if err != nil {
		return err
	}
	if info.IsFromMe {
		sender = s.self
	}
	m.Sender = bridges.Sender{
		ID: sender.ids()[0], Aliases: sender.ids()[1:], Name: info.PushName, Bot: sentByPaws(info.ID),
		Contact: s.shared && !info.IsFromMe && (m.Direct || !m.Addressed),
	}
	if m.ID, err = s.qualify(ctx, m, info.ID, sender.phone, sender.lid); err != nil {
		return err
	}
	if id, author := body.context.GetStanzaID(), parse(body.context.GetParticipant()); id != "" {
		m.Quote = &bridges.Quote{ID: id, Text: contentOf(body.context.GetQuotedMessage()).text}
		if s.self.is(author) && sentByPaws(id) {
			m.Quote.Name, m.Quote.Text = "paws", strings.TrimSpace(strings.TrimPrefix(m.Quote.Text, signature))
		} else if known, err := s.store.resolve(ctx, author); err == nil {
			m.Quote.Name = known.ids()[0]
			if m.Quote.ID, err = s.qualify(ctx, m, id, author); err != nil {
				return err
			}
		}
	}
	mentions := body.context.GetMentionedJID()
	for _, mention := range mentions[:min(len(mentions), maxMentions)] { // a LID's digits would pass for a number
		if known, err := s.store.resolve(ctx, parse(mention)); err == nil {
			m.Text = replaceMention(m.Text, parse(mention).User, "@"+known.ids()[0])
		}
	}
	return nil
}

// qualify makes a message's id unique in its chat. In a group each sender picks its own ids,
// and a reply has to name the author.
func (s *session) qualify(ctx context.Context, m *bridges.Message, id string, author ...types.JID) (string, error) {
	if m.Direct {
		return id, nil
	}
	name, err := s.store.name(ctx, author...)
	return name + "/" + id, err
}

func parse(text string) types.JID {
	jid, err := types.ParseJID(text)
	if err != nil {
		return types.EmptyJID
	}
	return jid
}

func excerpt(text string) string {
	runes := 0
	for i := range text {
		if runes++; runes > excerptRunes {
			return text[:i] + "…"
		}
	}
	return text
}
