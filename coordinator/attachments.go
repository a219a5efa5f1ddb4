package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"
	"unicode"

	"paws/accounting"
	"paws/agentcore/tools/fileeditor"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/documents"
	"paws/coordinator/media"
	"paws/coordinator/people"
	"paws/lanes"
	"paws/llm"
)

const (
	downloadTimeout = 3 * time.Minute
	// inlineText is the documents' text that goes into one message. The agent can read the rest.
	inlineText = 12 << 10
	maxText    = 4 << 20
)

var downloadPolicy = lanes.Policy{Attempts: 4, Backoff: 500 * time.Millisecond, MaxBackoff: 4 * time.Second}

// received is an attachment as the agent gets it.
type received struct {
	name  string
	about string // where it is and what it holds, for the model
	image *llm.Image
	// speech is the words of a voice note, which count as the sender's own.
	speech string
	// problem tells the sender why the agent has nothing of it.
	problem string
}

// receive fetches a message's attachments. One that fails costs only itself.
func (t *turn) receive(ctx context.Context, m bridges.Message) (files []received) {
	for _, a := range m.Attachments {
		file := received{name: fileName(a.Name)}
		if err := t.unpack(ctx, m, a, &file, inlineText/len(m.Attachments)); err != nil {
			cause := t.Secrets.Mask(sentence(err.Error()))
			file.about, file.problem = "it could not be read, and the sender has been told", fmt.Sprintf("I could not take in `%s`: %s", file.name, cause)
		}
		files = append(files, file)
	}
	return files
}

func (t *turn) unpack(ctx context.Context, m bridges.Message, a bridges.Attachment, file *received, inline int) error {
	voice := strings.HasPrefix(a.MIME, "audio/")
	if voice && t.Models.Transcription == "" {
		return errors.New("this paws cannot listen to audio. Please type it, or ask the owner to set `roles.transcription`")
	}
	spooled, err := t.download(ctx, m, a)
	if err != nil {
		return err
	}
	defer func() {
		if file.image == nil || file.image.Path != spooled {
			_ = os.Remove(spooled) // or the spool's pruning will
		}
	}()
	if voice {
		file.speech, err = t.transcribe(ctx, spooled, file.name, a.MIME)
		file.about = "a voice note, transcribed below"
		return err
	}
	saved := ""
	if t.person.Role >= people.Member { // a guest has no tools, and must not fill the disk
		if saved, err = deposit(t.env.Workspace, "inbox/"+file.name, spooled); err != nil {
			t.Log.Error("cannot save an attachment", "turn", t.id(), "error", err)
			return errors.New("it could not be saved in the workspace")
		}
		file.about = "saved as " + quote(saved) + "; "
	}
	if file.image, err = documents.Image(ctx, spooled); !errors.Is(err, documents.ErrNoPicture) {
		file.about += "a picture"
		return err
	}
	file.about += t.document(ctx, spooled, saved, inline)
	return nil
}

func (t *turn) download(ctx context.Context, m bridges.Message, a bridges.Attachment) (spooled string, err error) {
	downloader, ok := t.bridge.(bridges.Downloader)
	if !ok {
		return "", errors.New("this platform gives me no files")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		spooled, err = t.Spool.Write(func(w io.Writer) error { return downloader.Download(ctx, m, a, w) })
		if err == nil {
			return spooled, nil
		}
		if errors.Is(err, media.ErrTooLarge) {
			return "", media.ErrTooLarge
		}
		if attempt == downloadPolicy.Attempts || bridges.Failure(err).Outcome == bridges.Refused || sleep(ctx, downloadPolicy.Pause(attempt)) != nil {
			t.Log.Warn("cannot download an attachment", "turn", t.id(), "error", err)
			return "", errors.New("the download failed. Please send it again")
		}
	}
}

func deposit(workspace, name, source string) (string, error) {
	content, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return fileeditor.Deposit(workspace, name, content)
}

// document describes a file by its text. What does not fit the message is put where the agent can read it.
func (t *turn) document(ctx context.Context, spooled, saved string, inline int) string {
	text, _, err := documents.Text(ctx, spooled, maxText)
	switch text = t.Secrets.Mask(text); {
	case err != nil:
		return "no text could be read from it: " + quote(err.Error())
	case len(text) <= inline:
		return "its text is " + quote(text)
	}
	about := "its text begins " + quote(chats.Shorten(text, inline))
	if info, err := os.Stat(spooled); saved != "" && err == nil && info.Size() != int64(len(text)) { // it is not plain text itself
		if whole, err := fileeditor.Deposit(t.env.Workspace, saved+".txt", strings.NewReader(text)); err == nil {
			about = "all its text is in " + quote(whole) + "; " + about
		}
	}
	return about
}

func (t *turn) transcribe(ctx context.Context, spooled, name, mime string) (string, error) {
	if path.Ext(name) == "" { // services go by the ending
		format, _, _ := strings.Cut(strings.TrimPrefix(mime, "audio/"), ";")
		name += "." + format
	}
	const likelyTokens = 1000
	response, err := t.calls.call(ctx, need{purpose: accounting.PurposeTranscription, tokens: likelyTokens}, func(p llm.Profile) (llm.Response, error) {
		audio, err := os.Open(spooled)
		if err != nil {
			return llm.Response{}, err
		}
		defer audio.Close()
		return p.Transcriber.Transcribe(ctx, name, audio)
	})
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return "", fmt.Errorf("the transcription failed: %s. Please type it", failure.Reason)
	}
	if err == nil && strings.TrimSpace(response.Message.Text) == "" {
		return "", errors.New("no words could be heard in it")
	}
	return response.Message.Text, err
}

// fileName makes a sender's name for a file into one plain path element.
func fileName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("._-+", r) {
			return r
		}
		return '_'
	}, path.Base(strings.ReplaceAll(name, `\`, "/")))
	const longest = 100
	if len(name) > longest { // the end has the type
		name = strings.ToValidUTF8(name[len(name)-longest:], "")
	}
	return cmp.Or(strings.TrimLeft(name, ".-_"), "file")
}
