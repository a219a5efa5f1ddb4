package fakewhatsapp

import (
	"bytes"
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/coder/websocket"
	"go.mau.fi/libsignal/ecc"
	"go.mau.fi/whatsmeow/proto/waCert"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/socket"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/keys"
	"golang.org/x/crypto/curve25519"
	"google.golang.org/protobuf/proto"
)

// cipherState is one direction's key and counter.
type cipherState struct {
	cipher.AEAD
	counter uint64
}

func (c *cipherState) nonce() []byte {
	c.counter++
	return binary.BigEndian.AppendUint64(make([]byte, 4), c.counter-1)
}

// handshake is the responder's state in Noise XX.
type handshake struct {
	hash, chain []byte
	key         cipherState
}

func (h *handshake) mixHash(data []byte) {
	sum := sha256.Sum256(slices.Concat(h.hash, data))
	h.hash = sum[:]
}

func (h *handshake) mixKey(own *keys.KeyPair, public []byte) {
	derived := must(hkdf.Key(sha256.New, agree(own, public), h.chain, "", 64))
	h.chain, h.key = derived[:32], cipherState{AEAD: must(gcmutil.Prepare(derived[32:]))}
}

func (h *handshake) seal(plain []byte) []byte {
	sealed := h.key.Seal(nil, h.key.nonce(), plain, h.hash)
	h.mixHash(sealed)
	return sealed
}

func (h *handshake) open(sealed []byte) ([]byte, error) {
	defer h.mixHash(sealed)
	return h.key.Open(nil, h.key.nonce(), sealed, h.hash)
}

// greet runs the handshake, and learns the client's key and who it claims to be.
func (c *connection) greet(ctx context.Context) error {
	hello, err := c.readHandshake(ctx, socket.WAConnHeader)
	if err != nil {
		return err
	}
	theirs, ephemeral, static := hello.GetClientHello().GetEphemeral(), keys.NewKeyPair(), keys.NewKeyPair()
	h := handshake{hash: []byte(socket.NoiseStartPattern), chain: []byte(socket.NoiseStartPattern)}
	h.mixHash(socket.WAConnHeader)
	h.mixHash(theirs)
	h.mixHash(ephemeral.Pub[:])
	h.mixKey(ephemeral, theirs)
	answer := &waWa6.HandshakeMessage_ServerHello{Ephemeral: ephemeral.Pub[:], Static: h.seal(static.Pub[:])}
	h.mixKey(static, theirs)
	middle := keys.NewKeyPair()
	answer.Payload = h.seal(must(proto.Marshal(&waCert.CertChain{Intermediate: certify(root(), middle, 0), Leaf: certify(middle, static, 1)})))
	if err := c.writeFrame(ctx, must(proto.Marshal(&waWa6.HandshakeMessage{ServerHello: answer}))); err != nil {
		return err
	}

	finish, err := c.readHandshake(ctx, nil)
	if err != nil {
		return err
	}
	if c.noiseKey, err = h.open(finish.GetClientFinish().GetStatic()); err != nil {
		return err
	}
	h.mixKey(ephemeral, c.noiseKey)
	payload, err := h.open(finish.GetClientFinish().GetPayload())
	if err != nil {
		return err
	}
	derived := must(hkdf.Key(sha256.New, nil, h.chain, "", 64))
	c.in.AEAD, c.out.AEAD = must(gcmutil.Prepare(derived[:32])), must(gcmutil.Prepare(derived[32:]))
	return proto.Unmarshal(payload, &c.claim)
}

func certify(issuer, subject *keys.KeyPair, issuerSerial uint32) *waCert.CertChain_NoiseCertificate {
	now := uint64(time.Now().Unix()) //nolint:gosec // after 1970
	details := must(proto.Marshal(&waCert.CertChain_NoiseCertificate_Details{
		Serial: new(issuerSerial + 1), IssuerSerial: &issuerSerial, Key: subject.Pub[:], NotBefore: new(now - 3600), NotAfter: new(now + 3600),
	}))
	return &waCert.CertChain_NoiseCertificate{Details: details, Signature: sign(issuer, details)}
}

func sign(key *keys.KeyPair, data []byte) []byte {
	signature := ecc.CalculateSignature(ecc.NewDjbECPrivateKey(*key.Priv), data)
	return signature[:]
}

func agree(own *keys.KeyPair, public []byte) []byte {
	return must(curve25519.X25519(own.Priv[:], public))
}

func (c *connection) readHandshake(ctx context.Context, header []byte) (*waWa6.HandshakeMessage, error) {
	frame, err := c.readFrame(ctx, header)
	if err != nil {
		return nil, err
	}
	message := new(waWa6.HandshakeMessage)
	return message, proto.Unmarshal(frame, message)
}

func (c *connection) readFrame(ctx context.Context, header []byte) ([]byte, error) {
	_, data, err := c.socket.Read(ctx)
	if err != nil {
		return nil, errors.Join(errGone, err)
	}
	data, ok := bytes.CutPrefix(data, header)
	if !ok || len(data) < 3 || int(data[0])<<16|int(data[1])<<8|int(data[2]) != len(data)-3 {
		return nil, errors.New("a malformed frame")
	}
	return data[3:], nil
}

func (c *connection) writeFrame(ctx context.Context, data []byte) error {
	length := binary.BigEndian.AppendUint32(nil, uint32(len(data))) //nolint:gosec // frames are small
	if err := c.socket.Write(ctx, websocket.MessageBinary, append(length[1:], data...)); err != nil {
		return errors.Join(errGone, err)
	}
	return nil
}
