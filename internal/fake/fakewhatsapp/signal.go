package fakewhatsapp

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"go.mau.fi/libsignal/groups"
	"go.mau.fi/libsignal/keys/identity"
	"go.mau.fi/libsignal/keys/prekey"
	"go.mau.fi/libsignal/protocol"
	"go.mau.fi/libsignal/session"
	"go.mau.fi/libsignal/util/optional"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/store"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/keys"
	"google.golang.org/protobuf/proto"
)

// memory holds one device's Signal state. Its signed key doubles as a one-time key that never runs out.
type memory struct {
	*store.NoopStore
	records map[string][]byte
	preKey  *keys.PreKey
}

func newKeys() *store.Device {
	own := keys.NewKeyPair()
	m := &memory{&store.NoopStore{}, map[string][]byte{}, own.CreateSignedPreKey(1)}
	return &store.Device{IdentityKey: own, SignedPreKey: m.preKey, RegistrationID: 1, Identities: m, Sessions: m, PreKeys: m, SenderKeys: m}
}

func (*memory) IsTrustedIdentity(context.Context, string, [32]byte) (bool, error) { return true, nil }
func (m *memory) GetPreKey(context.Context, uint32) (*keys.PreKey, error)         { return m.preKey, nil }
func (m *memory) GetSession(_ context.Context, peer string) ([]byte, error) {
	return m.records[peer], nil
}
func (m *memory) HasSession(_ context.Context, peer string) (bool, error) {
	return m.records[peer] != nil, nil
}

func (m *memory) PutSession(_ context.Context, peer string, record []byte) error {
	m.records[peer] = record
	return nil
}

func (m *memory) GetSenderKey(ctx context.Context, group, sender string) ([]byte, error) {
	return m.GetSession(ctx, group+sender)
}

func (m *memory) PutSenderKey(ctx context.Context, group, sender string, record []byte) error {
	return m.PutSession(ctx, group+sender, record)
}

func keyID(id []byte) uint32 { return binary.BigEndian.Uint32(append([]byte{0}, id...)) }

func padded(m *waE2E.Message) []byte {
	return append(must(proto.Marshal(m)), bytes.Repeat([]byte{5}, 5)...)
}

func unpadded(plain []byte, err error) (*waE2E.Message, error) {
	if err != nil {
		return nil, err
	}
	m := new(waE2E.Message)
	return m, proto.Unmarshal(plain[:len(plain)-int(plain[len(plain)-1])], m)
}

func enc(kind string, content []byte) node {
	return node{Tag: "enc", Attrs: attrs{"v": "2", "type": kind}, Content: content}
}

// encrypt encrypts for the linked device, in a new session if there is none or afresh is set.
func (d *Device) encrypt(m *waE2E.Message, afresh bool) node {
	ctx, to := context.Background(), d.server.linked
	builder := session.NewBuilderFromSignal(d.keys, to.lid.SignalAddress(), store.SignalProtobufSerializer)
	if afresh || !must(d.keys.ContainsSession(ctx, to.lid.SignalAddress())) {
		once := to.preKeys[0]
		to.preKeys = to.preKeys[1:]
		must(0, builder.ProcessBundle(ctx, prekey.NewBundle(binary.BigEndian.Uint32(to.keys.GetERegid()), uint32(to.lid.Device),
			optional.NewOptionalUint32(keyID(bytesOf(once, "id"))), keyID(to.keys.GetESkeyID()),
			publicKey(bytesOf(once, "value")), publicKey(to.keys.GetESkeyVal()), [64]byte(to.keys.GetESkeySig()),
			identity.NewKey(publicKey(to.keys.GetEIdent())))))
	}
	sealed := must(session.NewCipher(builder, to.lid.SignalAddress()).Encrypt(ctx, padded(m)))
	if sealed.Type() == protocol.PREKEY_TYPE {
		return enc("pkmsg", sealed.Serialize())
	}
	return enc("msg", sealed.Serialize())
}

// encryptForGroup hands the linked device the sender's key along with its first message.
func (d *Device) encryptForGroup(group types.JID, m *waE2E.Message) (parts []node) {
	ctx, name := context.Background(), protocol.NewSenderKeyName(group.String(), d.address(d.person.lid).SignalAddress())
	builder := groups.NewGroupSessionBuilder(d.keys, store.SignalProtobufSerializer)
	if d.keyHolders[group] != d.server.linked {
		d.keyHolders[group] = d.server.linked
		parts = append(parts, d.encrypt(&waE2E.Message{SenderKeyDistributionMessage: &waE2E.SenderKeyDistributionMessage{
			GroupID: new(group.String()), AxolotlSenderKeyDistributionMessage: must(builder.Create(ctx, name)).Serialize(),
		}}, false))
	}
	return append(parts, enc("skmsg", must(groups.NewGroupCipher(builder, name, d.keys).Encrypt(ctx, padded(m))).SignedSerialize()))
}

// decrypt opens what the linked device encrypted for this one.
func (d *Device) decrypt(ctx context.Context, sealed node) (*waE2E.Message, error) {
	from, formats := d.server.linked.lid.SignalAddress(), store.SignalProtobufSerializer
	cipher := session.NewCipher(session.NewBuilderFromSignal(d.keys, from, formats), from)
	content, _ := sealed.Content.([]byte)
	switch sealed.Attrs["type"] {
	case "pkmsg":
		return unpadded(cipher.DecryptMessage(ctx, must(protocol.NewPreKeySignalMessageFromBytes(content, formats.PreKeySignalMessage, formats.SignalMessage))))
	case "msg":
		return unpadded(cipher.Decrypt(ctx, must(protocol.NewSignalMessageFromBytes(content, formats.SignalMessage))))
	}
	return nil, errors.New("an unknown kind of encryption")
}

// decryptForGroup opens a group's message with the key that came with it.
func (d *Device) decryptForGroup(ctx context.Context, key *waE2E.SenderKeyDistributionMessage, content []byte) (*waE2E.Message, error) {
	name, formats := protocol.NewSenderKeyName(key.GetGroupID(), d.server.linked.lid.SignalAddress()), store.SignalProtobufSerializer
	builder := groups.NewGroupSessionBuilder(d.keys, formats)
	must(0, builder.Process(ctx, name, must(protocol.NewSenderKeyDistributionMessageFromBytes(key.GetAxolotlSenderKeyDistributionMessage(), formats.SenderKeyDistributionMessage))))
	return unpadded(groups.NewGroupCipher(builder, name, d.keys).Decrypt(ctx, must(protocol.NewSenderKeyMessageFromBytes(content, formats.SenderKeyMessage))))
}
