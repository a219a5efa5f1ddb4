package whatsapp

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
)

const maxMentions = 100 // that are rewritten in one message

// content is what a message says, whatever its kind.
type content struct {
	text    string
	context *waE2E.ContextInfo
	media   media
	name    string // of the file, or of its kind if it has none
}

type media interface {
	whatsmeow.DownloadableMessage
	GetMimetype() string
	GetFileLength() uint64
	GetContextInfo() *waE2E.ContextInfo
}

func (c content) empty() bool { return strings.TrimSpace(c.text) == "" && c.media == nil }

func contentOf(m *waE2E.Message) content {
	file := func(media media, name, caption string) content {
		return content{caption, media.GetContextInfo(), media, name}
	}
	if poll := cmp.Or(m.GetPollCreationMessage(), m.GetPollCreationMessageV2(), m.GetPollCreationMessageV3()); poll != nil {
		lines := []string{"Poll: " + poll.GetName()}
		for _, option := range poll.GetOptions() {
			lines = append(lines, "- "+option.GetOptionName())
		}
		return content{text: strings.Join(lines, "\n"), context: poll.GetContextInfo()}
	}
	switch {
	case m == nil:
		return content{}
	case m.ExtendedTextMessage != nil:
		return content{text: m.ExtendedTextMessage.GetText(), context: m.ExtendedTextMessage.GetContextInfo()}
	case m.ImageMessage != nil:
		return file(m.ImageMessage, "photo", m.ImageMessage.GetCaption())
	case m.DocumentMessage != nil:
		return file(m.DocumentMessage, cmp.Or(m.DocumentMessage.GetFileName(), "document"), m.DocumentMessage.GetCaption())
	case m.AudioMessage != nil:
		return file(m.AudioMessage, "voice", "")
	case m.VideoMessage != nil:
		return file(m.VideoMessage, "video", m.VideoMessage.GetCaption())
	case m.PtvMessage != nil:
		return file(m.PtvMessage, "video", "")
	case m.StickerMessage != nil:
		return file(m.StickerMessage, "sticker", "")
	case m.LocationMessage != nil:
		at := m.LocationMessage
		return content{text: place(at.GetDegreesLatitude(), at.GetDegreesLongitude(), at.GetName()+" "+at.GetAddress()), context: at.GetContextInfo()}
	case m.LiveLocationMessage != nil:
		at := m.LiveLocationMessage
		return content{text: place(at.GetDegreesLatitude(), at.GetDegreesLongitude(), at.GetCaption()), context: at.GetContextInfo()}
	case m.ContactMessage != nil:
		return content{text: m.ContactMessage.GetVcard(), context: m.ContactMessage.GetContextInfo()}
	case m.ContactsArrayMessage != nil:
		var cards []string
		for _, contact := range m.ContactsArrayMessage.GetContacts() {
			cards = append(cards, contact.GetVcard())
		}
		return content{text: strings.Join(cards, "\n"), context: m.ContactsArrayMessage.GetContextInfo()}
	}
	return content{text: m.GetConversation()}
}

func place(latitude, longitude float64, label string) string {
	return fmt.Sprintf("Location: %.6f, %.6f %s", latitude, longitude, label)
}

// cutCall takes "@paws" off the start of a text.
func cutCall(text string) (rest string, called bool) {
	const call = "@paws"
	text = strings.TrimSpace(text)
	if len(text) < len(call) || !strings.EqualFold(text[:len(call)], call) {
		return text, false
	}
	if next, _ := utf8.DecodeRuneInString(text[len(call):]); unicode.IsLetter(next) || unicode.IsDigit(next) || next == '_' {
		return text, false
	}
	return strings.TrimLeft(text[len(call):], ",: "), true
}

// replaceMention replaces "@" and these digits, where no further digit follows.
func replaceMention(text, digits, with string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "@"+digits)
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case after != "" && after[0] >= '0' && after[0] <= '9':
			out.WriteString("@" + digits)
		case with == "":
			after = strings.TrimPrefix(after, " ")
		default:
			out.WriteString(with)
		}
		text = after
	}
}
