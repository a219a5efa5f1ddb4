package whatsapp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"go.mau.fi/whatsmeow/types"
)

// person is one account in its two forms, without a device. Either may be unknown.
type person struct{ phone, lid types.JID }

func personOf(forms ...types.JID) (p person) {
	for _, jid := range forms {
		switch jid.Server {
		case types.DefaultUserServer, types.HostedServer:
			p.phone = types.NewJID(jid.User, types.DefaultUserServer)
		case types.HiddenUserServer, types.HostedLIDServer:
			p.lid = types.NewJID(jid.User, types.HiddenUserServer)
		}
	}
	return p
}

func (p person) is(jid types.JID) bool {
	other := personOf(jid)
	return jid.User != "" && (!other.phone.IsEmpty() && other.phone == p.phone || !other.lid.IsEmpty() && other.lid == p.lid)
}

// ids lists the known forms as the config names them, the number first.
func (p person) ids() (ids []string) {
	if !p.phone.IsEmpty() {
		ids = append(ids, "+"+p.phone.User)
	}
	if !p.lid.IsEmpty() {
		ids = append(ids, p.lid.String())
	}
	return ids
}

// resolve fills in the form that a message left out, if it has ever been seen.
func (s *storage) resolve(ctx context.Context, forms ...types.JID) (p person, err error) {
	switch p = personOf(forms...); {
	case p.phone.IsEmpty() && p.lid.IsEmpty():
		err = errNobody
	case p.phone.IsEmpty():
		p.phone, err = s.LIDMap.GetPNForLID(ctx, p.lid)
	case p.lid.IsEmpty():
		p.lid, err = s.LIDMap.GetLIDForPN(ctx, p.phone)
	}
	return p, err
}

// name stands for a person in the ids of chats and messages, which must never change. It is
// the number, unless the person was first met without one: then it stays the LID.
func (s *storage) name(ctx context.Context, forms ...types.JID) (string, error) {
	p, err := s.resolve(ctx, forms...)
	if err != nil {
		return "", err
	}
	var pinned bool
	if err := s.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM paws_lid_names WHERE lid = $1`, p.lid.User).Scan(&pinned); err != nil {
		return "", err
	}
	if pinned {
		return p.lid.String(), nil
	}
	if p.phone.IsEmpty() {
		_, err = s.db.ExecContext(ctx, `INSERT INTO paws_lid_names (lid) VALUES ($1) ON CONFLICT DO NOTHING`, p.lid.User)
	}
	return p.ids()[0], err
}

// chatID names a group or a direct chat.
func (s *storage) chatID(ctx context.Context, chat types.JID, alternatives ...types.JID) (string, error) {
	if chat.Server == types.GroupServer {
		return chat.String(), nil
	}
	return s.name(ctx, append(alternatives, chat)...)
}

// address reads the id of a person or a chat.
func address(id string) (types.JID, error) {
	user, server, _ := strings.Cut(id, "@")
	if number, ok := strings.CutPrefix(id, "+"); ok {
		user, server = number, types.DefaultUserServer
	}
	known := server == types.DefaultUserServer || server == types.HiddenUserServer || server == types.GroupServer
	if !known || user == "" || strings.Trim(user, "0123456789-") != "" {
		return types.EmptyJID, fmt.Errorf("%q is not a WhatsApp number, LID or group", id)
	}
	return types.NewJID(user, server), nil
}

const (
	idPrefix = "3EB0" // as on every message from a linked device
	idLength = 32
	idCheck  = 8
)

// messageID derives a message's id from its key. The id ends in a check on itself, so that
// paws knows its own messages, and replies to them, without keeping a list.
func messageID(key string) string {
	stem := idPrefix + digest(key)[:idLength-len(idPrefix)-idCheck]
	return stem + digest(stem)[:idCheck]
}

// sentByPaws reports whether this or any other paws made the id.
func sentByPaws(id string) bool {
	const stem = idLength - idCheck
	return len(id) == idLength && id[stem:] == digest(id[:stem])[:idCheck]
}

func digest(text string) string { return fmt.Sprintf("%X", sha256.Sum256([]byte("paws "+text))) }
