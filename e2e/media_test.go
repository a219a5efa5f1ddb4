package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// sender is an owner's direct chat, on whichever platform.
type sender struct {
	say    func(text string)
	attach func(text, name, mime string, body []byte)
	shown  func() []string
	files  func() []string // their contents
}

// onEachPlatform runs a test for Slack and for Discord.
func onEachPlatform(t *testing.T, test func(t *testing.T, in *installation, chat sender)) {
	t.Run("slack", func(t *testing.T) {
		t.Parallel()
		in := install(t)
		s := in.useSlack()
		test(t, in, sender{say: s.say, shown: s.replies,
			attach: func(text, name, mime string, body []byte) {
				s.Post(fakeslack.Message{User: slackOwner, Text: text, File: &fakeslack.File{Name: name, MIME: mime, Body: body}})
			},
			files: func() (files []string) {
				for _, m := range s.Replies(fakeslack.DirectChat(slackOwner)) {
					if m.File != nil {
						files = append(files, string(m.File.Body))
					}
				}
				return files
			},
		})
	})
	t.Run("discord", func(t *testing.T) {
		t.Parallel()
		in := install(t)
		d := in.useDiscord()
		post := func(m fakediscord.Message) { // a first start reads no past
			d.Await("the slash commands", func() bool { return strings.Contains(d.Commands(), `"help"`) })
			m.Author = discordOwner
			d.Post(m)
		}
		collect := func(part func(fakediscord.Message) string) (parts []string) {
			for _, m := range d.Replies(fakediscord.DirectChat(discordOwner)) {
				parts = append(parts, part(m))
			}
			return slices.DeleteFunc(parts, func(s string) bool { return s == "" })
		}
		test(t, in, sender{
			say: func(text string) { post(fakediscord.Message{Text: text}) },
			attach: func(text, name, mime string, body []byte) {
				post(fakediscord.Message{Text: text, FileName: name, FileType: mime, File: body})
			},
			shown: func() []string { return collect(func(m fakediscord.Message) string { return m.Text }) },
			files: func() []string { return collect(func(m fakediscord.Message) string { return string(m.File) }) },
		})
	})
}

// awaitShown waits until a message holds the text, and returns all that are shown.
func (in *installation) awaitShown(chat sender, text string) []string {
	in.t.Helper()
	in.await(fmt.Sprintf("a message with %q", text), func() bool { return strings.Contains(strings.Join(chat.shown(), "\n"), text) })
	return chat.shown()
}

// useTranscriber starts a service that hears a recording's bytes as its words.
func (in *installation) useTranscriber() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, _, err := r.FormFile("file")
		if err != nil || r.URL.Path != "/v1/audio/transcriptions" || r.FormValue("model") != "ears" {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		words, _ := io.ReadAll(file)
		_, _ = fmt.Fprintf(w, `{"text": %q, "usage": {"input_tokens": 7, "output_tokens": 2}}`, words)
	}))
	in.t.Cleanup(server.Close)
	in.set("profiles.ears", `{provider: openai-compatible, base_url: "%s/v1", model: ears, price: {input: 1, output: 1}}`, server.URL)
	in.set("roles.transcription", "ears")
}

func TestAPhotoAPDFAndAVoiceNote(t *testing.T) {
	t.Parallel()
	onEachPlatform(t, func(t *testing.T, in *installation, chat sender) {
		model := in.useModel(repeat)
		in.useTranscriber()
		in.serve()
		var photo bytes.Buffer
		in.must(png.Encode(&photo, image.NewGray(image.Rect(0, 0, 8, 8))))
		chat.attach("photo", "IMG 1.png", "image/png", photo.Bytes())
		in.awaitShown(chat, "re: photo")
		chat.attach("letter", "school.pdf", "application/pdf", []byte(onePagePDF("Trip on Friday")))
		in.awaitShown(chat, "re: letter")
		chat.attach("damaged", "cut.png", "image/png", photo.Bytes()[:12])
		in.awaitShown(chat, "re: damaged")
		chat.attach("", "voice-message.ogg", "audio/ogg", []byte("add milk"))
		in.awaitShown(chat, "re: add milk")

		requests := model.Requests()
		if images := requests[0].Last().Images; len(images) != 1 || !strings.HasPrefix(images[0], "data:image/png;base64,") {
			t.Errorf("the photo came as %.60q", images)
		}
		if text := requests[1].LastUser(); !strings.Contains(text, "Trip on Friday") {
			t.Errorf("the letter came as %q", text)
		}
		if images := requests[2].Last().Images; len(images) != 0 {
			t.Errorf("the damaged photo came as %.60q", images)
		}
		if saved, _ := filepath.Glob(in.dataDir + "/workspaces/*/inbox/school.pdf"); len(saved) != 1 {
			t.Errorf("the letter is in %q", saved)
		}
		if u := in.usage(); u.Calls != 5 || u.Input.Known != model.Bill().Reported.Input+7 || u.Cost.Missing != 0 {
			t.Errorf("the usage is %+v", u)
		}
	})
}

func TestAStreamedAnswerEndsAsOneMessageThroughAKill(t *testing.T) {
	t.Parallel()
	onEachPlatform(t, func(t *testing.T, in *installation, chat sender) {
		start := strings.Repeat("so far ", 12)
		model := in.useModel(fakemodel.Sequence(
			fakemodel.Answer{Text: start, Pieces: make(chan string)}, fakemodel.Answer{Text: "the whole answer"}, fakemodel.Answer{Text: "the next"}))
		serve := in.serve()
		chat.say("tell me")
		in.awaitShown(chat, "so far")
		serve.kill()
		in.serve()
		in.awaitShown(chat, "the whole answer")
		chat.say("more")
		if got := in.awaitShown(chat, "the next"); !slices.Equal(got, []string{"the whole answer", "the next"}) {
			t.Errorf("the chat shows %q", got)
		}
		if missing := model.checkBill(); missing != 1 {
			t.Errorf("%d calls are missing", missing)
		}
	})
}

func TestALongAnswerComesAsAFile(t *testing.T) {
	t.Parallel()
	onEachPlatform(t, func(t *testing.T, in *installation, chat sender) {
		long := "```go\n" + strings.Repeat("fmt.Println(\"a line of code\")\n", 2500) + "```"
		in.useModel(fakemodel.Always(fakemodel.Answer{Text: long}))
		in.serve()
		chat.say("/usage footer on")
		in.awaitShown(chat, "is now on")
		chat.say("write it")
		in.await("the file", func() bool { return len(chat.files()) > 0 })
		if files := chat.files(); len(files) != 1 || files[0] != long {
			t.Errorf("%d files, of which the first ends in %q", len(files), files[0][len(files[0])-60:])
		}
		// The excerpt stops inside the code, which must not take in the cost.
		if start := chat.shown()[1]; !strings.Contains(start, "Cost: ") || strings.Index(start, "Cost: ") > strings.Index(start, "```") {
			t.Errorf("the chat shows %q", start)
		}
	})
}

func TestOverloadIsAnsweredByTheFallbackAtItsOwnPrice(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.useModel(fakemodel.Always(fakemodel.Answer{Status: 529, Text: "Overloaded"}))
	spare := fakemodel.Start(t, fakemodel.Always(fakemodel.Answer{Text: "Here.", Usage: fakemodel.Usage{Input: 1000, Output: 100}}))
	in.set("profiles.spare", `{provider: openai-compatible, base_url: %q, model: small, api_key: %q, price: {input: 1, output: 4}}`, spare.URL, fakemodel.Key)
	in.set("profiles.default.fallback", "[spare]")
	chat := in.useSlack()
	in.serve()
	chat.say("hello")
	chat.expect("Here.\n\n(Answered by `spare` (small), because `default` is failing.)")
	if u := in.usage(); u.Cost.Known["USD"] != "0.0014" || u.Cost.Missing != 0 {
		t.Errorf("the usage is %+v", u)
	}
}
