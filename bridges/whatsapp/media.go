package whatsapp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"

	"paws/bridges"
)

const (
	maxDownload = 64 << 20 // whatever size the sender states
	maxPhoto    = 16 << 20 // a larger one goes as a document
	mediaWait   = 30 * time.Second
)

var errExpired = errors.New("WhatsApp no longer has the file; send it again")

// reference is an Attachment's Ref.
type reference struct {
	Kind          whatsmeow.MediaType `json:"kind"`
	Path          string              `json:"path"`
	Key           []byte              `json:"key"`
	Hash          []byte              `json:"hash"`
	EncryptedHash []byte              `json:"encrypted_hash"`
	ViewOnce      bool                `json:"view_once,omitempty"`

	// The message as it arrived, to ask the sender's phone for an expired file.
	ID     string `json:"id"`
	Chat   string `json:"chat"`
	Sender string `json:"sender"`
}

func (c content) attachment(info *types.MessageInfo, viewOnce bool) bridges.Attachment {
	ref := reference{ViewOnce: true}
	if !viewOnce {
		ref = reference{
			Kind: whatsmeow.GetMediaType(c.media), Path: c.media.GetDirectPath(),
			Key: c.media.GetMediaKey(), Hash: c.media.GetFileSHA256(), EncryptedHash: c.media.GetFileEncSHA256(),
			ID: info.ID, Chat: info.Chat.String(), Sender: info.Sender.String(),
		}
	}
	encoded, _ := json.Marshal(ref) //nolint:errchkjson // plain fields cannot fail
	kind, _, _ := strings.Cut(c.media.GetMimetype(), ";")
	name := c.name
	if ref.Kind != whatsmeow.MediaDocument {
		name += extension(kind)
	}
	return bridges.Attachment{Name: name, MIME: kind, Size: int64(min(c.media.GetFileLength(), math.MaxInt64)), Ref: string(encoded)} //nolint:gosec // bounded
}

// extension covers what WhatsApp's apps record. Transcribers go by it.
func extension(mime string) string {
	switch mime {
	case "image/jpeg":
		return ".jpg"
	case "audio/mpeg":
		return ".mp3"
	case "audio/mp4":
		return ".m4a"
	case "image/png", "image/webp", "audio/ogg", "audio/aac", "audio/amr", "audio/wav", "video/mp4":
		return "." + filepath.Base(mime)
	}
	return ""
}

// Tethered implements bridges.Tethered: the media servers are named over the connection.
func (*Bridge) Tethered() {}

// Download implements bridges.Downloader. A file is checked whole before any of it reaches w.
func (b *Bridge) Download(ctx context.Context, _ bridges.Message, a bridges.Attachment, w io.Writer) error {
	var ref reference
	if err := json.Unmarshal([]byte(a.Ref), &ref); err != nil {
		return fmt.Errorf("not a WhatsApp attachment: %w", err)
	}
	if ref.ViewOnce {
		return errors.New("it is set to be viewed once, which only a phone may do; send it as an ordinary file")
	}
	waiting, cancel := context.WithTimeout(ctx, mediaWait) // after a restart, turns begin before the link is up
	defer cancel()
	s, err := b.awaitLive(waiting)
	if err != nil {
		return err
	}
	file, err := scratchFile()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err = s.fetch(ctx, ref, file); errors.Is(err, errExpired) {
		if ref.Path, err = s.askForUpload(ctx, ref); err == nil {
			err = s.fetch(ctx, ref, file)
		}
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(file, 0, maxDownload))
	return err
}

func (s *session) fetch(ctx context.Context, ref reference, file *os.File) error {
	err := s.client.DownloadMediaWithPathToFile(ctx, ref.Path, ref.EncryptedHash, ref.Hash, ref.Key, ref.Kind, "", false, boundedFile{file})
	if errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith403) || errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith404) ||
		errors.Is(err, whatsmeow.ErrMediaDownloadFailedWith410) {
		return errExpired
	}
	return withoutAddress(err)
}

// askForUpload has the phone upload an expired file again, and returns its new path.
func (s *session) askForUpload(ctx context.Context, ref reference) (string, error) {
	answer := make(chan *events.MediaRetry, 1)
	s.reuploads.Store(ref.ID, answer)
	defer s.reuploads.Delete(ref.ID)
	chat, sender := parse(ref.Chat), parse(ref.Sender)
	source := types.MessageSource{Chat: chat, Sender: sender, IsFromMe: s.self.is(sender), IsGroup: chat.Server == types.GroupServer}
	if err := s.client.SendMediaRetryReceipt(ctx, &types.MessageInfo{MessageSource: source, ID: ref.ID}, ref.Key); err != nil {
		return "", err
	}
	select {
	case event := <-answer:
		if result, err := whatsmeow.DecryptMediaRetryNotification(event, ref.Key); err == nil && result.GetDirectPath() != "" {
			return result.GetDirectPath(), nil
		}
	case <-time.After(mediaWait):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	return "", errExpired
}

// boundedFile refuses to grow past maxDownload.
type boundedFile struct{ whatsmeow.File }

func (f boundedFile) Write(p []byte) (int, error) {
	if at, err := f.Seek(0, io.SeekCurrent); err != nil || at+int64(len(p)) > maxDownload {
		return 0, cmp.Or(err, fmt.Errorf("the file is larger than %d MiB", maxDownload>>20))
	}
	return f.File.Write(p)
}

// scratchFile has no name, so a crash leaves nothing behind.
func scratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "paws-whatsapp-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// withoutAddress drops the address from a failed request, since it holds an access token.
func withoutAddress(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach WhatsApp's file server: %w", failure.Err)
	}
	return err
}

// upload returns the message that shows a file.
func (s *session) upload(ctx context.Context, f *bridges.File, caption string, about *waE2E.ContextInfo) (*waE2E.Message, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, refused(fmt.Errorf("read %s: %w", f.Name, err))
	}
	defer func() { _ = file.Close() }()
	kind := whatsmeow.MediaDocument
	if stat, err := file.Stat(); err == nil && stat.Size() <= maxPhoto && (f.MIME == "image/jpeg" || f.MIME == "image/png") {
		kind = whatsmeow.MediaImage
	}
	scratch, err := scratchFile()
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Close() }()
	up, err := s.client.UploadReader(ctx, file, scratch, kind)
	if err != nil {
		return nil, sendFailure(withoutAddress(err))
	}
	now := time.Now().Unix()
	if kind == whatsmeow.MediaImage {
		return &waE2E.Message{ImageMessage: &waE2E.ImageMessage{
			URL: &up.URL, DirectPath: &up.DirectPath, MediaKey: up.MediaKey, MediaKeyTimestamp: &now, Mimetype: &f.MIME,
			FileSHA256: up.FileSHA256, FileEncSHA256: up.FileEncSHA256, FileLength: &up.FileLength, Caption: &caption, ContextInfo: about,
		}}, nil
	}
	return &waE2E.Message{DocumentMessage: &waE2E.DocumentMessage{
		FileName: &f.Name, Title: &f.Name, Mimetype: new(cmp.Or(f.MIME, "application/octet-stream")),
		URL: &up.URL, DirectPath: &up.DirectPath, MediaKey: up.MediaKey, MediaKeyTimestamp: &now,
		FileSHA256: up.FileSHA256, FileEncSHA256: up.FileEncSHA256, FileLength: &up.FileLength, Caption: &caption, ContextInfo: about,
	}}, nil
}
