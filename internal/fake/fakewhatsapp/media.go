package fakewhatsapp

import (
	"bytes"
	"compress/zlib"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/proto/waMmsRetry"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/cbcutil"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/keys"
	"google.golang.org/protobuf/proto"
)

const (
	uploadToken = "upload-token" //nolint:gosec // a fake
	macLength   = 10
)

type file struct {
	sealed, key []byte
	expired     bool
}

func (s *Server) keep(f *file) (directPath string) {
	path := "/files/" + s.nextID()
	s.files[path] = f
	return path + "?ccb=1"
}

func (s *Server) fileAt(directPath string) *file {
	path, _, _ := strings.Cut(directPath, "?")
	return s.files[path]
}

func mediaKeys(key []byte, kind whatsmeow.MediaType) (iv, cipherKey, macKey []byte) {
	derived := must(hkdf.Key(sha256.New, key, nil, string(kind), 80))
	return derived[:16], derived[16:48], derived[48:]
}

func hash(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func (s *Server) upload(data []byte, kind whatsmeow.MediaType) (directPath *string, key, sealedHash []byte) {
	defer s.lock()()
	key = keys.NewKeyPair().Priv[:]
	iv, cipherKey, macKey := mediaKeys(key, kind)
	sealed := must(cbcutil.Encrypt(cipherKey, iv, slices.Clone(data)))
	sealed = append(sealed, mac(macKey, slices.Concat(iv, sealed))[:macLength]...)
	return new(s.keep(&file{sealed: sealed, key: key})), key, hash(sealed)
}

// Photo uploads a JPEG as a phone does, and returns the message that shows it.
func (s *Server) Photo(data []byte, caption string) *waE2E.Message {
	m := &waE2E.ImageMessage{FileSHA256: hash(data), FileLength: new(uint64(len(data))), Mimetype: new("image/jpeg"), Caption: &caption}
	m.DirectPath, m.MediaKey, m.FileEncSHA256 = s.upload(data, whatsmeow.MediaImage)
	return &waE2E.Message{ImageMessage: m}
}

// Document is Photo for any other file.
func (s *Server) Document(name, mime string, data []byte) *waE2E.Message {
	m := &waE2E.DocumentMessage{FileSHA256: hash(data), FileLength: new(uint64(len(data))), Mimetype: &mime, FileName: &name}
	m.DirectPath, m.MediaKey, m.FileEncSHA256 = s.upload(data, whatsmeow.MediaDocument)
	return &waE2E.Message{DocumentMessage: m}
}

// Open downloads, checks and decrypts a file that the linked device sent.
func (s *Server) Open(m whatsmeow.DownloadableMessage) []byte {
	s.t.Helper()
	defer s.lock()()
	sealed := s.fileAt(m.GetDirectPath()).sealed
	iv, cipherKey, macKey := mediaKeys(m.GetMediaKey(), whatsmeow.GetMediaType(m))
	body, check := sealed[:len(sealed)-macLength], sealed[len(sealed)-macLength:]
	data := must(cbcutil.Decrypt(cipherKey, iv, slices.Clone(body)))
	if !bytes.HasPrefix(mac(macKey, slices.Concat(iv, body)), check) || !bytes.Equal(hash(sealed), m.GetFileEncSHA256()) || !bytes.Equal(hash(data), m.GetFileSHA256()) {
		s.t.Error("the file does not match its message")
	}
	return data
}

// Expire drops a file from the server. The phone uploads it again when asked.
func (s *Server) Expire(m whatsmeow.DownloadableMessage) {
	defer s.lock()()
	s.fileAt(m.GetDirectPath()).expired = true
}

func (s *Server) uploadAgain(request node) {
	id, iv := request.AttrGetter().String("id"), bytesOf(request, "encrypt", "enc_iv")
	for _, f := range s.files {
		key := must(hkdf.Key(sha256.New, f.key, nil, "WhatsApp Media Retry Notification", 32))
		if _, err := gcmutil.Decrypt(key, iv, bytesOf(request, "encrypt", "enc_p"), []byte(id)); err != nil {
			continue
		}
		answer := must(proto.Marshal(&waMmsRetry.MediaRetryNotification{
			StanzaID: &id, DirectPath: new(s.keep(&file{sealed: f.sealed})), Result: waMmsRetry.MediaRetryNotification_SUCCESS.Enum(),
		}))
		s.enqueue(parent("notification", attrs{"from": types.ServerJID, "id": id, "type": "mediaretry"}, request.GetChildByTag("rmr"),
			parent("encrypt", nil, node{Tag: "enc_p", Content: must(gcmutil.Encrypt(key, iv, answer, []byte(id)))}, node{Tag: "enc_iv", Content: iv})), nil)
		return
	}
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	f := s.fileAt(r.URL.Path)
	gone := f == nil || f.expired
	unlock()
	if gone {
		w.WriteHeader(http.StatusGone)
		return
	}
	_, _ = w.Write(f.sealed)
}

func (s *Server) takeFile(w http.ResponseWriter, r *http.Request) {
	sealed, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Query().Get("auth") != uploadToken || r.PathValue("token") != base64.URLEncoding.EncodeToString(hash(sealed)) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	defer s.lock()()
	_, _ = fmt.Fprintf(w, `{"url": "https://mmg.whatsapp.net%s", "direct_path": %[1]q}`, s.keep(&file{sealed: sealed}))
}

// SyncHistory has the account's phone send past chats, as it does after linking.
func (s *Server) SyncHistory(history *waHistorySync.HistorySync) {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	must(packer.Write(must(proto.Marshal(history))))
	must(0, packer.Close())
	s.Account.Send(Message{Content: &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{
		Type:                    waE2E.ProtocolMessage_HISTORY_SYNC_NOTIFICATION.Enum(),
		HistorySyncNotification: &waE2E.HistorySyncNotification{InitialHistBootstrapInlinePayload: packed.Bytes()},
	}}})
}
