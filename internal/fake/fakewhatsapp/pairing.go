package fakewhatsapp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mau.fi/libsignal/ecc"
	"go.mau.fi/whatsmeow/proto/waAdv"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/keys"
	"google.golang.org/protobuf/proto"
)

// companion is the linked device.
type companion struct {
	lid      types.JID
	noiseKey []byte
	keys     *waWa6.ClientPayload_DevicePairingRegistrationData
	preKeys  []node
}

// offer is a pairing under way.
type offer struct {
	ref        string
	wrappedKey []byte // the device's key, under the code to type
	shared     []byte
	device     *companion
}

func (s *Server) offerPairing(c *connection) {
	s.pairing, c.offer.ref = c, s.nextID()
	c.send(parent("iq", attrs{"from": types.ServerJID, "id": s.nextID(), "type": "set"},
		parent("pair-device", nil, node{Tag: "ref", Content: []byte(c.offer.ref)})))
}

// Scan is the account's phone scanning a QR code with this content.
func (s *Server) Scan(qr string) {
	defer s.lock()()
	_, content, _ := strings.Cut(qr, "#")
	parts, c := strings.Split(content, ","), s.pairing
	if len(parts) != 5 || parts[0] != c.offer.ref || parts[1] != base64.StdEncoding.EncodeToString(c.noiseKey) {
		s.t.Errorf("the QR code %q is not the connected device's", qr)
		return
	}
	s.vouch(c, must(base64.StdEncoding.DecodeString(parts[3])))
}

// Type is the account's owner typing a pairing code into the phone.
func (s *Server) Type(code string) {
	defer s.lock()()
	c, own := s.pairing, keys.NewKeyPair()
	salt, iv := c.offer.wrappedKey[:32], c.offer.wrappedKey[32:48]
	block := must(aes.NewCipher(must(pbkdf2.Key(sha256.New, strings.ReplaceAll(code, "-", ""), salt, 1<<17, 32))))
	theirs, wrapped := make([]byte, 32), make([]byte, 32)
	cipher.NewCTR(block, iv).XORKeyStream(theirs, c.offer.wrappedKey[48:])
	cipher.NewCTR(block, iv).XORKeyStream(wrapped, own.Pub[:])
	c.offer.shared = agree(own, theirs)
	c.send(parent("notification", attrs{"from": types.ServerJID, "id": s.nextID(), "type": "link_code_companion_reg"},
		parent("link_code_companion_reg", nil,
			node{Tag: "link_code_pairing_ref", Content: []byte(c.offer.ref)},
			node{Tag: "link_code_pairing_wrapped_primary_ephemeral_pub", Content: slices.Concat(salt, iv, wrapped)},
			node{Tag: "primary_identity_pub", Content: s.Account.keys.IdentityKey.Pub[:]})))
}

// AskForPasskey is the phone's answer to a scan, on an account that links only with a passkey.
func (s *Server) AskForPasskey() {
	defer s.lock()()
	s.pairing.send(parent("notification", attrs{"from": types.ServerJID, "id": s.nextID(), "type": "passkey_prologue_request"},
		node{Tag: "passkey_request_options", Content: []byte(`{"rpId": "whatsapp.com"}`)}))
}

func (s *Server) pairByCode(c *connection, step node) []node {
	if step.Attrs["jid"] != s.Account.phone {
		return []node{queryError(400, "bad-request")}
	}
	if step.Attrs["stage"] == "companion_hello" {
		c.offer.wrappedKey = bytesOf(step, "link_code_pairing_wrapped_companion_ephemeral_pub")
		return []node{parent("link_code_companion_reg", nil, node{Tag: "link_code_pairing_ref", Content: []byte(c.offer.ref)})}
	}
	wrapped := bytesOf(step, "link_code_pairing_wrapped_key_bundle")
	key := must(hkdf.Key(sha256.New, c.offer.shared, wrapped[:32], "link_code_pairing_key_bundle_encryption_key", 32))
	bundle, err := gcmutil.Decrypt(key, wrapped[32:44], wrapped[44:], nil)
	if err != nil {
		return []node{queryError(401, "not-authorized")}
	}
	material := slices.Concat(c.offer.shared, agree(s.Account.keys.IdentityKey, bundle[:32]), bundle[64:])
	s.vouch(c, must(hkdf.Key(sha256.New, material, nil, "adv_secret", 32)))
	return nil
}

// vouch has the phone sign the device's identity.
func (s *Server) vouch(c *connection, secret []byte) {
	s.serial++
	phone, lid, account := s.Account.phone, s.Account.lid, s.Account.keys.IdentityKey
	phone.Device = uint16(10 + s.serial%80) //nolint:gosec // small
	lid.Device = phone.Device
	c.offer.device = &companion{lid: lid, noiseKey: c.noiseKey, keys: c.claim.DevicePairingData}

	details := must(proto.Marshal(&waAdv.ADVDeviceIdentity{RawID: new(uint32(1)), KeyIndex: new(uint32(1))}))
	signed := must(proto.Marshal(&waAdv.ADVSignedDeviceIdentity{
		Details: details, AccountSignatureKey: account.Pub[:],
		AccountSignature: sign(account, slices.Concat([]byte{6, 0}, details, c.offer.device.keys.GetEIdent())),
	}))
	c.send(parent("iq", attrs{"from": types.ServerJID, "id": s.nextID(), "type": "set", "t": time.Now().Unix()}, parent("pair-success", nil,
		node{Tag: "device-identity", Content: must(proto.Marshal(&waAdv.ADVSignedDeviceIdentityHMAC{Details: signed, HMAC: mac(secret, signed)}))},
		node{Tag: "device", Attrs: attrs{"jid": phone, "lid": lid}},
		node{Tag: "platform", Attrs: attrs{"name": "android"}})))
}

// confirmPairing checks the device's own signature, links it, and asks it to connect again.
func (s *Server) confirmPairing(c *connection, result node) error {
	if len(result.GetChildren()) == 0 {
		return nil
	}
	var signed waAdv.ADVSignedDeviceIdentity
	if err := proto.Unmarshal(bytesOf(result, "pair-device-sign", "device-identity"), &signed); err != nil {
		return fmt.Errorf("read the device's identity: %w", err)
	}
	identity := c.offer.device.keys.GetEIdent()
	content := slices.Concat([]byte{6, 1}, signed.GetDetails(), identity, s.Account.keys.IdentityKey.Pub[:])
	if !ecc.VerifySignature(publicKey(identity), content, [64]byte(signed.GetDeviceSignature())) {
		return errors.New("the device's signature is wrong")
	}
	s.linked = c.offer.device
	c.send(node{Tag: "stream:error", Attrs: attrs{"code": "515"}})
	return nil
}

func publicKey(key []byte) *ecc.DjbECPublicKey { return ecc.NewDjbECPublicKey([32]byte(key)) }

func mac(key, data []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(data)
	return h.Sum(nil)
}
