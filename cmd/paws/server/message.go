package server

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strings"

	"paws/bridges"
	"paws/coordinator"
)

// maxKey bounds an idempotency key, in bytes.
const maxKey = 200

// message is a caller's message.
type message struct {
	Role    string `json:"role"`
	Content []struct {
		Type   string   `json:"type"`
		Text   string   `json:"text"`
		Images []string `json:"image_urls"`
	} `json:"content"`
	Run bool   `json:"run"`
	ID  string `json:"event_id"`
}

// take checks a message, and puts its pictures in the spool.
func (a *api) take(m message) (out coordinator.RemoteMessage, err error) {
	var texts, images []string
	for _, part := range m.Content {
		switch part.Type {
		case "text", "":
			texts = append(texts, part.Text)
		case "image":
			images = append(images, part.Images...)
		default:
			return out, invalid("The type of a message's content must be text or image.")
		}
	}
	out = coordinator.RemoteMessage{ID: m.ID, Text: strings.Join(texts, "\n"), Run: m.Run}
	switch {
	case m.Role != "" && m.Role != "user":
		return out, invalid("A message's role must be user.")
	case m.ID != "" && !plainKey(m.ID):
		return out, invalid("event_id must be up to %d printable ASCII characters.", maxKey)
	case len(images) > coordinator.MaxAttachments:
		return out, invalid("A message may have %d pictures at most.", coordinator.MaxAttachments)
	case len(images) == 0 || len(out.Text) > coordinator.MaxMessage:
		return out, checkText(out.Text)
	}
	for _, url := range images {
		file, err := a.spool(url)
		if err != nil {
			return out, err
		}
		out.Files = append(out.Files, file)
	}
	return out, nil
}

func checkText(text string) error {
	if len(text) > coordinator.MaxMessage {
		return refuse(http.StatusRequestEntityTooLarge, "The text is too long: the limit is %d KiB.", coordinator.MaxMessage>>10)
	}
	if strings.TrimSpace(text) == "" {
		return invalid("The message has no text.")
	}
	return nil
}

func plainKey(key string) bool {
	return key != "" && len(key) <= maxKey && !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' })
}

// spool stores a picture. It takes no address, so that a caller cannot have paws fetch anything.
func (a *api) spool(url string) (bridges.Attachment, error) {
	head, encoded, _ := strings.Cut(url, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	format, isImage := strings.CutPrefix(http.DetectContentType(data), "image/")
	if err != nil || !strings.HasPrefix(head, "data:") || !isImage {
		return bridges.Attachment{}, invalid("A picture must be a data: URL that holds a PNG, JPEG, GIF or WebP image in base64.")
	}
	file, err := a.Coordinator.Spool.Copy("picture."+format, bytes.NewReader(data))
	if err != nil {
		return bridges.Attachment{}, err
	}
	return bridges.Attachment{Name: file.Name, MIME: file.MIME, Size: int64(len(data)), Ref: file.Path}, nil
}
