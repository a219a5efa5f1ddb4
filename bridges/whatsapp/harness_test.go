package whatsapp_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mau.fi/whatsmeow/proto/waE2E"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/bridges/whatsapp"
	"paws/internal/fake/fakewhatsapp"
)

type message = fakewhatsapp.Message

// world is a WhatsApp with an account for paws, and Ann, who writes to it.
type world struct {
	*fakewhatsapp.Server
	t       *testing.T
	ann     *fakewhatsapp.Person
	options whatsapp.Options
	intake  *bridgetest.Intake
	bridge  *whatsapp.Bridge
	stop    func()
}

// newWorld shares the account with its person if people has its number.
func newWorld(t *testing.T, people ...string) *world {
	server := fakewhatsapp.New(t)
	w := &world{Server: server, t: t, ann: server.Person("+15550100001", "Ann"), intake: bridgetest.NewIntake(), stop: func() {}}
	w.options = whatsapp.Options{Path: filepath.Join(t.TempDir(), "whatsapp.db"), People: people}
	w.bridge = w.newBridge()
	return w
}

// running returns a world whose bridge is linked and connected.
func running(t *testing.T, people ...string) *world {
	w := newWorld(t, people...)
	w.link()
	w.ann.Acquaint(w.options.Path)
	w.restart()
	return w
}

func (w *world) newBridge() *whatsapp.Bridge { return whatsapp.New(w.options).Through(w.Server) }

func (w *world) link() whatsapp.Account {
	w.t.Helper()
	account, err := w.bridge.Login(w.t.Context(), "", func(p whatsapp.Prompt) { w.Scan(p.QR) })
	w.must(err)
	return account
}

func (w *world) restart() {
	w.t.Helper()
	w.stop()
	w.bridge = w.newBridge()
	w.stop = bridgetest.Start(w.t, w.bridge, w.intake)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// hear waits for these texts, which must be all that has been admitted.
func (w *world) hear(want ...string) []bridges.Message {
	w.t.Helper()
	w.intake.AwaitMessages(w.t, len(want))
	w.AwaitAcks()
	var got []string
	for _, m := range w.intake.Messages() {
		got = append(got, m.Text)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("admitted %q, want %q", got, want)
	}
	return w.intake.Messages()
}

// awaitStatus waits until the latest status has this state, and these words in its detail.
func (w *world) awaitStatus(state bridges.State, words string) {
	w.t.Helper()
	w.intake.Await(w.t, string(state)+" "+words, func() bool {
		all := w.intake.Statuses()
		return len(all) > 0 && all[len(all)-1].State == state && strings.Contains(all[len(all)-1].Detail, words)
	})
}

func outgoing(chat, text string) bridges.Outgoing {
	return bridges.Outgoing{Chat: bridges.Chat{Platform: whatsapp.Platform, ID: chat}, Key: bridgetest.NewKey(), Text: text}
}

// send returns the message as the recipient sees it.
func (w *world) send(out bridges.Outgoing) fakewhatsapp.Shown {
	w.t.Helper()
	id, err := w.bridge.Send(w.t.Context(), out)
	w.must(err)
	for _, shown := range w.Shown(out.Chat.ID) {
		if shown.ID == id {
			return shown
		}
	}
	w.t.Fatalf("%s does not show %s", out.Chat.ID, id)
	return fakewhatsapp.Shown{}
}

func text(text string, about *waE2E.ContextInfo) *waE2E.Message {
	return &waE2E.Message{ExtendedTextMessage: &waE2E.ExtendedTextMessage{Text: &text, ContextInfo: about}}
}

func mentioning(p *fakewhatsapp.Person, format string) *waE2E.Message {
	digits := strings.TrimSuffix(p.LID, "@lid")
	return text(strings.ReplaceAll(format, "@", "@"+digits), &waE2E.ContextInfo{MentionedJID: []string{p.LID}})
}

func replying(author *fakewhatsapp.Person, id, quoted, reply string) *waE2E.Message {
	return text(reply, &waE2E.ContextInfo{StanzaID: &id, Participant: &author.LID, QuotedMessage: &waE2E.Message{Conversation: &quoted}})
}
