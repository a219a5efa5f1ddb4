package fakewhatsapp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
)

// Shown is a message from the linked device, as a recipient's phone decrypted it.
type Shown struct {
	ID      string
	Text    string
	Content *waE2E.Message
	Copies  int // how often it arrived
}

// Shown returns a chat's messages from the linked device. A chat is a number or a group's id.
func (s *Server) Shown(chat string) []Shown { return s.AwaitShown(chat, 0) }

// AwaitShown waits until Shown has at least n.
func (s *Server) AwaitShown(chat string, n int) (all []Shown) {
	s.t.Helper()
	defer s.lock()()
	s.await(fmt.Sprint(n, " messages in ", chat), func() bool { return len(s.shown[chat]) >= n })
	for _, m := range s.shown[chat] {
		all = append(all, *m)
	}
	return all
}

// AskAgain has the device say that it could not decrypt a direct message.
func (d *Device) AskAgain(id string) {
	defer d.server.lock()()
	d.server.enqueue(parent("receipt", attrs{"id": id, "type": "retry", "from": d.address(d.person.lid)},
		node{Tag: "retry", Attrs: attrs{"id": id, "count": 1, "v": 1, "t": time.Now().Unix()}}), nil)
}

// deliver takes a message from the linked device.
func (s *Server) deliver(ctx context.Context, c *connection, n node) error {
	var fault Fault
	if len(s.faults) > 0 && n.Attrs["category"] != "peer" {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	var reader *Person
	if !fault.Lose && fault.Code == 0 {
		var err error
		if reader, err = s.show(ctx, n); err != nil {
			return err
		}
	}
	ack := node{Tag: "ack", Attrs: attrs{"class": "message", "id": n.Attrs["id"], "from": n.Attrs["to"], "t": time.Now().Unix()}}
	if fault.Code != 0 {
		ack.Attrs["error"] = fault.Code
	}
	if fault.Cut {
		s.online = nil
		c.cut()
	} else if !fault.Hold {
		c.send(ack)
	}
	if reader != nil && !fault.NoReceipt {
		receipt := node{Tag: "receipt", Attrs: attrs{"id": n.Attrs["id"], "from": n.Attrs["to"]}}
		if n.AttrGetter().JID("to").Server == types.GroupServer {
			receipt.Attrs["participant"] = reader.lid
		}
		s.enqueue(receipt, nil)
	}
	return nil
}

// show has every device decrypt its copy. It returns a recipient whose phone got one.
func (s *Server) show(ctx context.Context, n node) (reader *Person, err error) {
	to := n.AttrGetter().JID("to")
	if n.Attrs["category"] == "peer" { // a request to the account's own phone
		_, err := s.Account.decrypt(ctx, n.GetChildByTag("enc"))
		return nil, err
	}
	chat := to.String()
	var content *waE2E.Message
	parts := childrenOf(n, "participants")
	if n.GetChildByTag("enc").Attrs["count"] != nil { // another copy, for the device that asked
		parts = []node{parent("to", attrs{"jid": to}, n.GetChildByTag("enc"))}
	}
	for _, part := range parts {
		jid := part.AttrGetter().JID("jid")
		d := s.find(jid).devices[jid.Device]
		m, err := d.decrypt(ctx, part.GetChildByTag("enc"))
		if err == nil && to.Server == types.GroupServer {
			m, err = d.decryptForGroup(ctx, m.GetSenderKeyDistributionMessage(), bytesOf(n, "enc"))
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot decrypt: %w", jid, err)
		}
		if d.number == 0 && (d.person == s.find(to) || to.Server == types.GroupServer && d.person != s.Account) {
			reader, content = d.person, cmp.Or(m.GetDeviceSentMessage().GetMessage(), m)
		}
	}
	if reader == nil {
		return nil, nil
	}
	if to.Server != types.GroupServer {
		chat = reader.Number
	}
	id := n.AttrGetter().String("id")
	if at := slices.IndexFunc(s.shown[chat], func(m *Shown) bool { return m.ID == id }); at >= 0 {
		s.shown[chat][at].Copies++
	} else {
		s.shown[chat] = append(s.shown[chat], &Shown{id, content.GetConversation() + content.GetExtendedTextMessage().GetText(), content, 1})
	}
	return reader, nil
}
