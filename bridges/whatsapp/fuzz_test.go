package whatsapp

import (
	"strings"
	"testing"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"google.golang.org/protobuf/proto"
)

func FuzzContent(f *testing.F) {
	for _, m := range []*waE2E.Message{
		{Conversation: new("hello @123")},
		{ImageMessage: &waE2E.ImageMessage{Caption: new("@1234, look")}},
		{PollCreationMessage: &waE2E.PollCreationMessage{Name: new("Lunch?")}},
		{LocationMessage: &waE2E.LocationMessage{}},
		{ContactMessage: &waE2E.ContactMessage{Vcard: new("BEGIN:VCARD\nTEL:+1\nEND:VCARD")}},
	} {
		data, _ := proto.Marshal(m)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m waE2E.Message
		if proto.Unmarshal(data, &m) != nil {
			return
		}
		text := contentOf(&m).text
		if replaced := replaceMention(text, "123", "@Ann"); !strings.Contains(text, "@123") && replaced != text {
			t.Errorf("%q became %q", text, replaced)
		}
	})
}
