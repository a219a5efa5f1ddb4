package fakewhatsapp

import (
	"cmp"
	"fmt"
	"strings"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
)

// Status is the chat of status posts.
const Status = "status@broadcast"

// Person is an account. It writes from its phone unless another device is named.
type Person struct {
	*Device
	Number, LID string // as paws writes them

	name       string
	phone, lid types.JID
	devices    []*Device
}

// Device is a person's phone, or another device of theirs.
type Device struct {
	server     *Server
	person     *Person
	number     uint16
	keys       *store.Device
	keyHolders map[types.JID]*companion // who has this device's key for each group
}

// Person returns the account of a number such as "+15550100001", and makes it if it is new.
func (s *Server) Person(number, name string) *Person {
	defer s.lock()()
	phone := types.NewJID(strings.TrimPrefix(number, "+"), types.DefaultUserServer)
	if known := s.find(phone); known != nil {
		return known
	}
	lid := types.NewJID(fmt.Sprint(90000000000000+len(s.people)), types.HiddenUserServer)
	p := &Person{Number: number, LID: lid.String(), name: name, phone: phone, lid: lid}
	p.Device = p.addDevice(s)
	s.people = append(s.people, p)
	return p
}

// AddDevice gives the person a further device.
func (p *Person) AddDevice() *Device {
	defer p.server.lock()()
	return p.addDevice(p.server)
}

func (p *Person) addDevice(s *Server) *Device {
	d := &Device{server: s, person: p, number: uint16(len(p.devices)), keys: newKeys(), keyHolders: map[types.JID]*companion{}} //nolint:gosec // few
	p.devices = append(p.devices, d)
	return d
}

// Group makes a group, and returns its id.
func (s *Server) Group(members ...*Person) string {
	defer s.lock()()
	jid := types.NewJID(fmt.Sprint(120363000000000000+len(s.groups)), types.GroupServer)
	s.groups[jid] = members
	return jid.String()
}

// SetGroupTimer sets after how many seconds a group's messages disappear.
func (s *Server) SetGroupTimer(group string, seconds int) {
	defer s.lock()()
	s.enqueue(parent("notification", attrs{"from": must(types.ParseJID(group)), "id": s.nextID(), "type": "w:gp2"},
		node{Tag: "ephemeral", Attrs: attrs{"expiration": seconds}}), nil)
}

func (s *Server) find(jid types.JID) *Person {
	for _, p := range s.people {
		if jid.ToNonAD() == p.phone || jid.ToNonAD() == p.lid {
			return p
		}
	}
	return nil
}

func (d *Device) address(form types.JID) types.JID {
	form.Device = d.number
	return form
}

// Form is how a stanza names its sender.
type Form int

// The forms.
const (
	ByLID    Form = iota // with the number beside it
	ByNumber             // with the LID beside it
	LIDOnly
)

// Message is a message for the linked account.
type Message struct {
	Text    string
	Content *waE2E.Message // instead of Text
	ID      string         // a new one if empty
	In      string         // a group or Status; if empty, a direct chat
	To      *Person        // whom the account itself writes to; if nil, itself
	Form    Form
	// Garbled spoils the first copy. Withheld sends no content, as for a photo to be viewed once.
	Garbled, Withheld bool
}

// Say sends a text to the linked account, and returns its id.
func (d *Device) Say(text string) string { return d.Send(Message{Text: text}) }

// Send returns the message's id.
func (d *Device) Send(m Message) string {
	defer d.server.lock()()
	m.ID, m.Content = cmp.Or(m.ID, d.server.nextID()), cmp.Or(m.Content, &waE2E.Message{Conversation: &m.Text})
	d.send(m, false)
	return m.ID
}

func (d *Device) send(m Message, again bool) {
	s, p, content := d.server, d.person, m.Content
	from, other, otherForm, mode := p.lid, p.phone, "pn", "lid"
	if m.Form == ByNumber {
		from, other, otherForm, mode = p.phone, p.lid, "lid", "pn"
	}
	head := attrs{"id": m.ID, "type": "text", "notify": p.name, "from": d.address(from), "addressing_mode": mode}
	otherKey := "sender_" + otherForm
	switch to := cmp.Or(m.To, p); {
	case m.In != "":
		head["from"], head["participant"], otherKey = must(types.ParseJID(m.In)), d.address(from), "participant_"+otherForm
	case p == s.Account:
		head["recipient"], other, otherKey = to.lid, to.phone, "peer_recipient_"+otherForm
		if m.Form == ByNumber {
			head["recipient"], other = to.phone, to.lid
		}
		content = &waE2E.Message{DeviceSentMessage: &waE2E.DeviceSentMessage{DestinationJID: new(fmt.Sprint(head["recipient"])), Message: content}}
	}
	if m.Form != LIDOnly {
		head[otherKey] = other
	}
	var parts []node
	switch {
	case m.Withheld:
		parts = []node{{Tag: "unavailable", Attrs: attrs{"type": "view_once"}}}
	case m.In != "" && !again:
		parts = d.encryptForGroup(head["from"].(types.JID), content)
	default:
		parts = []node{d.encrypt(content, again)}
	}
	if m.Garbled && !again {
		sealed := parts[len(parts)-1].Content.([]byte)
		sealed[len(sealed)-20] ^= 1
	}
	s.enqueue(parent("message", head, parts...), func() { d.send(m, true) })
}
