package whatsapp

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	// ackTimeout bounds how long one send holds whatsmeow's lock on all sends.
	ackTimeout = 30 * time.Second
	// signature marks what paws writes on a shared number, which would pass for the person's own words.
	signature     = "🐾"
	typingRefresh = 10 * time.Second
	signTimeout   = 5 * time.Second
)

// attempt is a send to one person that is under way.
type attempt struct {
	to      person
	missing atomic.Bool
}

// leftOut notes a device for which the message could not be encrypted. whatsmeow sends it
// to the others and reports success, even if that leaves out the person's phone.
func (a *attempt) leftOut(device any) {
	if jid, ok := device.(types.JID); ok && jid.Device == 0 && (a.to.is(jid) || a.to.lid.IsEmpty()) {
		a.missing.Store(true)
	}
}

// Send implements bridges.Bridge. Buttons are left out: WhatsApp shows them only for business accounts.
func (b *Bridge) Send(ctx context.Context, out bridges.Outgoing) (string, error) {
	to, err := address(out.Chat.ID)
	if err != nil {
		return "", refused(err)
	}
	s, _ := b.current()
	if s == nil {
		return "", unavailable(errOffline)
	}
	ctx, cancel := s.within(ctx)
	defer cancel()
	message, err := s.compose(ctx, to, out)
	if err != nil {
		return "", err
	}
	id, sending := messageID(out.Key), new(attempt)
	if sending.to, err = s.store.resolve(ctx, to); err == nil {
		s.sending.Store(id, sending)
		defer s.sending.Delete(id)
	}
	_, err = s.client.SendMessage(ctx, to, message, whatsmeow.SendRequestExtra{ID: id, Timeout: ackTimeout})
	switch {
	case err != nil && s.ctx.Err() != nil: // whichever way whatsmeow noticed
		return "", &bridges.SendError{Outcome: bridges.MaybeSent, Err: errors.New("the connection to WhatsApp ended during the send")}
	case err != nil:
		return "", sendFailure(err)
	case sending.missing.Load():
		return "", &bridges.SendError{Outcome: bridges.MaybeSent, Err: errors.New("WhatsApp gave no keys for the recipient's phone")}
	}
	s.carried.Store(true)
	return id, nil
}

func (s *session) compose(ctx context.Context, to types.JID, out bridges.Outgoing) (*waE2E.Message, error) {
	about, err := s.contextFor(ctx, to, out)
	if err != nil {
		return nil, unavailable(err)
	}
	text := out.Text
	if first, _ := utf8.DecodeRuneInString(text); s.shared && unicode.IsLetter(first) {
		text = signature + " " + text
	} else if s.shared { // lists, quotes and code must start their line
		text = strings.TrimSpace(signature + "\n" + text)
	}
	switch {
	case out.File != nil:
		return s.upload(ctx, out.File, text, about)
	case about.Expiration == nil && about.StanzaID == nil:
		return &waE2E.Message{Conversation: &text}, nil
	}
	return &waE2E.Message{ExtendedTextMessage: &waE2E.ExtendedTextMessage{Text: &text, ContextInfo: about}}, nil
}

// contextFor gives a message its chat's timer, and its quote.
func (s *session) contextFor(ctx context.Context, to types.JID, out bridges.Outgoing) (*waE2E.ContextInfo, error) {
	about := new(waE2E.ContextInfo)
	seconds, err := s.store.timer(ctx, out.Chat.ID)
	if err != nil {
		return nil, err
	}
	if seconds > 0 {
		about.Expiration = &seconds
	}
	if out.ReplyTo != "" {
		id, author := s.origin(ctx, to, out.ReplyTo)
		quoted, _ := s.excerpts.Get(out.Chat.ID + out.ReplyTo)
		about.StanzaID, about.Participant, about.QuotedMessage = &id, new(author.String()), &waE2E.Message{Conversation: &quoted}
	}
	return about, nil
}

// origin undoes qualify.
func (s *session) origin(ctx context.Context, chat types.JID, messageID string) (id string, author types.JID) {
	id, author = messageID, chat
	if name, rest, ok := strings.Cut(messageID, "/"); ok && chat.Server == types.GroupServer {
		author, _ = address(name)
		id = rest
	} else if sentByPaws(id) {
		author = s.self.phone
	}
	if known, err := s.store.resolve(ctx, author); err == nil && !known.lid.IsEmpty() {
		author = known.lid
	}
	return id, author
}

// Find implements bridges.Bridge. A linked device cannot read a chat back, but it is sent the
// receipts that it missed. Without one, the message goes again under the same id.
func (b *Bridge) Find(_ context.Context, out bridges.Outgoing, _ time.Time) (string, error) {
	if id := messageID(out.Key); b.delivered.Contains(id) {
		return id, nil
	}
	return "", nil
}

// DirectChat implements bridges.Opener.
func (b *Bridge) DirectChat(ctx context.Context, senderID string) (bridges.Chat, error) {
	jid, err := address(senderID)
	if err != nil {
		return bridges.Chat{}, refused(err)
	}
	s, _ := b.current()
	if s == nil {
		return bridges.Chat{}, unavailable(errOffline)
	}
	id, err := s.store.chatID(ctx, jid)
	if err != nil {
		return bridges.Chat{}, unavailable(err)
	}
	return bridges.Chat{Platform: Platform, ID: id}, nil
}

// Typing implements bridges.Typist. On a shared number it reacts to the message instead,
// since typing would seem to be the person's, and does not show in notes to self.
func (b *Bridge) Typing(ctx context.Context, m bridges.Message) {
	chat, err := address(m.Chat.ID)
	if err != nil {
		return
	}
	s, err := b.awaitLive(ctx)
	if err != nil {
		return
	}
	b.showSign(ctx, chat, m, types.ChatPresenceComposing, "👀")
	for !s.shared && uplink.Sleep(ctx, typingRefresh) {
		b.showSign(ctx, chat, m, types.ChatPresenceComposing, "")
	}
	<-ctx.Done()
	b.showSign(ctx, chat, m, types.ChatPresencePaused, whatsmeow.RemoveReactionText)
}

// showSign is not cut short by the turn's end, and its failure is not worth a word.
func (b *Bridge) showSign(ctx context.Context, chat types.JID, m bridges.Message, state types.ChatPresence, reaction string) {
	s, _ := b.current()
	if s == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signTimeout)
	defer cancel()
	id, author := s.origin(ctx, chat, m.ID)
	if m.Direct {
		chat = author
	}
	if s.shared {
		_, _ = s.client.SendMessage(ctx, chat, s.client.BuildReaction(chat, author, id, reaction))
	} else {
		_ = s.client.SendChatPresence(ctx, chat, state, types.ChatPresenceMediaText)
	}
}
