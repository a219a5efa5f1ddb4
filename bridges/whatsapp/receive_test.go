package whatsapp_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/proto/waWeb"

	"paws/bridges"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/internal/fake/fakewhatsapp"
)

func TestAcknowledgesOnlyAfterTheCommit(t *testing.T) {
	t.Parallel()
	w := running(t)
	entered, release := make(chan struct{}), make(chan struct{})
	w.intake.Gate(func([]bridges.Message) error { close(entered); <-release; return nil })
	w.ann.Say("hello")
	<-entered
	w.Fail(fakewhatsapp.Fault{NoReceipt: true})
	w.send(outgoing(w.Account.Number, "an early acknowledgement would arrive before this"))
	if w.Unacked() != 1 {
		t.Error("acknowledged before the commit")
	}
	close(release)
	w.hear("hello")
}

func TestAFailedCommitIsNotOvertaken(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func() error{
		"error": func() error { return errors.New("the disk is full") },
		"panic": func() error { panic("a bug") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := running(t)
			group := w.Group(w.Account, w.ann)
			var failures atomic.Int32
			w.intake.Gate(func(m []bridges.Message) error {
				if m[0].Text == "one" && failures.Add(1) <= 3 {
					return fail()
				}
				return nil
			})
			w.ann.Send(message{Text: "one", In: group}) // with its key, which is taken the first time
			w.ann.Say("two")
			w.hear("one", "two")
		})
	}
}

func TestAFailureOfTheKeyDatabaseLosesNothing(t *testing.T) {
	t.Parallel()
	w := running(t)
	db, err := sql.Open("sqlite", w.options.Path+"?_pragma=busy_timeout(10000)")
	w.must(err)
	defer func() { w.must(db.Close()) }()
	_, err = db.Exec(`CREATE TRIGGER broken BEFORE INSERT ON whatsmeow_event_buffer BEGIN SELECT RAISE(FAIL, 'the disk is full'); END`)
	w.must(err)
	w.ann.Say("one")
	w.ann.Say("two")
	w.awaitStatus(bridges.Connecting, "the disk is full")
	_, err = db.Exec(`DROP TRIGGER broken`)
	w.must(err)
	w.hear("one", "two")
}

func TestAFailureOfPostgresLosesNothing(t *testing.T) {
	if !databasetest.OnPostgres() {
		t.Skip("it is about PostgreSQL")
	}
	w, place := newWorld(t), databasetest.Place(t)
	w.options.Postgres = func() (*sql.DB, error) { return database.PostgresPool(place) }
	w.bridge = w.newBridge()
	w.link()
	w.restart()
	db, err := w.options.Postgres()
	w.must(err)
	defer func() { w.stop(); w.must(db.Close()) }()
	_, err = db.Exec(`ALTER TABLE whatsmeow_event_buffer ADD CONSTRAINT broken CHECK (false) NOT VALID`)
	w.must(err)
	w.ann.Say("one")
	w.ann.Say("two")
	w.awaitStatus(bridges.Connecting, "broken")
	_, err = db.Exec(`ALTER TABLE whatsmeow_event_buffer DROP CONSTRAINT broken`)
	w.must(err)
	w.hear("one", "two")
}

func TestABacklogPastTheLibrarysQueueKeepsItsOrder(t *testing.T) {
	t.Parallel()
	w := running(t)
	logins, release := w.Logins(), make(chan struct{})
	w.intake.Gate(func([]bridges.Message) error { <-release; return nil })
	want := []string{"first"}
	w.ann.Say("first")
	w.Flood(2100)
	for i := range 10 {
		want = append(want, fmt.Sprint(i))
		w.ann.Say(fmt.Sprint(i))
	}
	// The commit is held until the bridge has given up on this connection.
	_, err := w.bridge.Send(t.Context(), outgoing(w.ann.Number, "its answer is stuck behind the flood"))
	close(release)
	w.hear(want...)
	if err == nil || w.Logins() == logins {
		t.Error("the overflow went unnoticed")
	}
}

func TestANumberAndItsLIDAreOnePerson(t *testing.T) {
	t.Parallel()
	w := running(t)
	laptop, stranger := w.ann.AddDevice(), w.Person("+15550100002", "Ann")
	id := w.ann.Send(message{Text: "by number", Form: fakewhatsapp.ByNumber})
	w.ann.Send(message{Text: "by number", ID: id, Form: fakewhatsapp.LIDOnly})
	laptop.Send(message{Text: "laptop", Form: fakewhatsapp.LIDOnly})
	stranger.Send(message{Text: "stranger", Form: fakewhatsapp.LIDOnly})
	got := w.hear("by number", "laptop", "stranger")
	for _, m := range got[:2] {
		if m.Chat.ID != w.ann.Number || m.Sender.ID != w.ann.Number || !slices.Equal(m.Sender.Aliases, []string{w.ann.LID}) || m.Sender.Contact {
			t.Errorf("Ann's message is %+v", m)
		}
	}
	if m := got[2]; m.Sender.ID != stranger.LID || len(m.Sender.Aliases) > 0 || m.Chat.ID != stranger.LID {
		t.Errorf("the stranger's message is %+v", m)
	}
}

func TestIDsHoldWhenANumberBecomesKnown(t *testing.T) {
	t.Parallel()
	w := running(t)
	group := w.Group(w.Account, w.ann)
	direct := w.ann.Send(message{Text: "direct", Form: fakewhatsapp.LIDOnly})
	inGroup := w.ann.Send(message{Text: "group", In: group, Form: fakewhatsapp.LIDOnly})
	w.hear("direct", "group")
	w.restart()
	w.ann.Send(message{Text: "direct", ID: direct, Form: fakewhatsapp.ByNumber})
	w.ann.Send(message{Text: "group", ID: inGroup, In: group})
	w.ann.Say("later")
	got := w.hear("direct", "group", "later")
	alerts, err := w.bridge.DirectChat(t.Context(), w.ann.Number)
	if err != nil || got[2].Chat != got[0].Chat || alerts != got[0].Chat || got[2].Sender.ID != w.ann.Number {
		t.Errorf("%+v became %+v, with alerts in %v: %v", got[0], got[2], alerts, err)
	}
}

func TestGroup(t *testing.T) {
	t.Parallel()
	w := running(t)
	bob := w.Person("+15550100002", "Bob")
	group := w.Group(w.Account, w.ann, bob)
	id := bob.Send(message{Text: "chatter", In: group})
	w.ann.Send(message{Content: mentioning(w.Account, "@ add milk"), In: group, ID: id}) // ids are the sender's choice
	got := w.hear("chatter", "add milk")

	out := outgoing(group, "Added.")
	out.ReplyTo = got[1].ID
	answer := w.send(out)
	if about := answer.Content.GetExtendedTextMessage().GetContextInfo(); answer.Text != "Added." ||
		about.GetStanzaID() != id || about.GetParticipant() != w.ann.LID || about.GetQuotedMessage().GetConversation() != "add milk" {
		t.Errorf("the answer is %v", answer.Content)
	}
	w.ann.Send(message{Content: replying(w.Account, answer.ID, "Added.", "and eggs"), In: group})
	w.ann.Send(message{Content: replying(bob, id, "chatter", "quite"), In: group})
	w.ann.Send(message{Content: mentioning(bob, "ask @"), In: group})
	w.ann.Send(message{Content: mentioning(w.Account, "@"), In: group})
	bob.Send(message{Text: "from another paws", In: group, ID: answer.ID})
	got = w.hear("chatter", "add milk", "and eggs", "quite", "ask @"+bob.Number, "@paws", "from another paws")
	for i, addressed := range []bool{false, true, true, false, false, true, false} {
		if m := got[i]; m.Addressed != addressed || m.Direct || m.Chat.ID != group || m.Sender.Contact || m.Sender.Bot != (i == 6) {
			t.Errorf("message %d is %+v", i, m)
		}
	}
	if own, bobs := *got[2].Quote, *got[3].Quote; own != (bridges.Quote{ID: answer.ID, Name: "paws", Text: "Added."}) || bobs.ID != got[0].ID {
		t.Errorf("the quotes are %+v and %+v", own, bobs)
	}
}

func TestSharedNumber(t *testing.T) {
	t.Parallel()
	w := running(t, fakewhatsapp.Number)
	owner := w.Account
	owner.Say("note")
	answer := w.send(outgoing(owner.Number, "Noted."))
	list := w.send(outgoing(owner.Number, "- one"))
	if answer.Text != "🐾 Noted." || list.Text != "🐾\n- one" {
		t.Errorf("the answers are %q and %q", answer.Text, list.Text)
	}
	w.restart()
	owner.Send(message{ID: answer.ID, Text: "🐾 *Noted*, reformatted"})
	owner.Send(message{Text: "@paws to Ann", To: w.ann})
	owner.Send(message{Text: "to Ann again", To: w.ann, Form: fakewhatsapp.ByNumber})
	w.ann.Say("from Ann")
	owner.Send(message{Text: "next note", Form: fakewhatsapp.ByNumber})
	got := w.hear("note", "from Ann", "next note")
	for _, m := range []bridges.Message{got[0], got[2]} {
		if !m.Direct || m.Chat.ID != owner.Number || m.Sender.ID != owner.Number || m.Sender.Contact {
			t.Errorf("a note to self is %+v", m)
		}
	}
	if !got[1].Sender.Contact {
		t.Errorf("a contact's message is %+v", got[1])
	}
	if states := w.AwaitStates(0); len(states) > 0 {
		t.Errorf("the owner was shown as %q", states)
	}
}

func TestSharedNumberInAGroup(t *testing.T) {
	t.Parallel()
	w := running(t, fakewhatsapp.Number)
	owner, group := w.Account, w.Group(w.Account, w.ann)
	answer := w.send(outgoing(group, "Dinner is at six."))
	own := owner.Send(message{Text: "the owner's own talk", In: group})
	owner.Send(message{Text: "@pawsome is a word", In: group})
	owner.Send(message{Text: "@paws echoed", In: group, ID: answer.ID})
	w.ann.Send(message{Content: mentioning(owner, "hi @"), In: group})
	w.ann.Send(message{Content: replying(owner, own, "talk", "to the owner"), In: group})
	w.ann.Send(message{Content: replying(owner, answer.ID, answer.Text, "to paws"), In: group})
	owner.Send(message{Text: "@Paws, add milk", In: group})
	got := w.hear("hi @"+owner.Number, "to the owner", "to paws", "add milk")
	for i, addressed := range []bool{false, false, true, true} {
		if m := got[i]; m.Addressed != addressed || m.Sender.Contact == addressed {
			t.Errorf("message %d is %+v", i, m)
		}
	}
	if got[3].Sender.ID != owner.Number || got[2].Quote.Text != "Dinner is at six." {
		t.Errorf("the owner is %+v, and the quote %+v", got[3].Sender, got[2].Quote)
	}
}

func TestWhatIsNotAMessageToPaws(t *testing.T) {
	t.Parallel()
	w := running(t)
	id := w.ann.Say("first")
	key := &waCommon.MessageKey{ID: &id}
	w.ann.Send(message{Text: "a status post", In: fakewhatsapp.Status})
	w.ann.Send(message{Content: &waE2E.Message{ReactionMessage: &waE2E.ReactionMessage{Key: key, Text: new("👍")}}})
	w.ann.Send(message{Content: &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{
		Type: waE2E.ProtocolMessage_MESSAGE_EDIT.Enum(), Key: key, EditedMessage: text("edited", nil),
	}}})
	w.Account.Say("typed on the spare phone")
	w.Account.Send(message{Text: "typed to Ann", To: w.ann})
	w.ann.Send(message{Content: &waE2E.Message{LocationMessage: &waE2E.LocationMessage{DegreesLatitude: new(52.5), DegreesLongitude: new(13.4), Name: new("Berlin")}}})
	w.hear("first", "Location: 52.500000, 13.400000 Berlin")
}

func TestHistoryGivesTimersAndNoMessages(t *testing.T) {
	t.Parallel()
	w := running(t)
	w.SyncHistory(&waHistorySync.HistorySync{
		SyncType: waHistorySync.HistorySync_INITIAL_BOOTSTRAP.Enum(),
		Conversations: []*waHistorySync.Conversation{{
			ID: &w.ann.LID, PnJID: new(w.ann.Number[1:] + "@s.whatsapp.net"), EphemeralExpiration: new(uint32(86400)),
			Messages: []*waHistorySync.HistorySyncMsg{{Message: &waWeb.WebMessageInfo{Key: &waCommon.MessageKey{ID: new("OLD")}, Message: text("old", nil)}}},
		}},
	})
	// The history is read in the background, and its timer is the only sign of that.
	for attempt := 0; w.timer(w.ann.Number) != 86400; attempt++ {
		if attempt == 500 {
			t.Fatal("the history was not read")
		}
	}
	w.ann.Say("new")
	w.hear("new")
}

// timer sends a message, and returns after how many seconds it disappears.
func (w *world) timer(chat string) uint32 {
	w.t.Helper()
	return w.send(outgoing(chat, "probe")).Content.GetExtendedTextMessage().GetContextInfo().GetExpiration()
}

func TestDisappearingChats(t *testing.T) {
	t.Parallel()
	w := running(t)
	group := w.Group(w.Account, w.ann)
	w.SetGroupTimer(group, 86400)
	w.ann.Send(message{Content: &waE2E.Message{EphemeralMessage: &waE2E.FutureProofMessage{
		Message: text("fleeting", &waE2E.ContextInfo{Expiration: new(uint32(604800))}),
	}}})
	w.hear("fleeting")
	w.restart()
	if direct, inGroup := w.timer(w.ann.Number), w.timer(group); direct != 604800 || inGroup != 86400 {
		t.Errorf("the timers are %d and %d", direct, inGroup)
	}
	w.ann.Send(message{Content: &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{Type: waE2E.ProtocolMessage_EPHEMERAL_SETTING.Enum()}}})
	w.hear("fleeting")
	if seconds := w.timer(w.ann.Number); seconds != 0 {
		t.Errorf("a timer that was turned off is %d", seconds)
	}
}

func TestAGarbledMessageArrivesOnItsSecondCopy(t *testing.T) {
	t.Parallel()
	w := running(t)
	w.ann.Send(message{Text: "at last", Garbled: true})
	w.hear("at last")
}

func TestPhotoIn(t *testing.T) {
	t.Parallel()
	w := running(t)
	data := bytes.Repeat([]byte("\xff\xd8 a photo"), 5000)
	expired, forged := w.Photo(data, "expired"), w.Photo(data, "forged")
	w.Expire(expired.GetImageMessage())
	forged.ImageMessage.FileSHA256[0] ^= 1
	for _, photo := range []*waE2E.Message{w.Photo(data, "fresh"), expired, forged} {
		w.ann.Send(message{Content: photo})
	}
	w.ann.Send(message{Withheld: true})
	got := w.hear("fresh", "expired", "forged", "")
	for _, m := range got[:2] {
		var file bytes.Buffer
		a := m.Attachments[0]
		if err := w.bridge.Download(t.Context(), m, a, &file); err != nil || !bytes.Equal(file.Bytes(), data) || a.Name != "photo.jpg" || a.MIME != "image/jpeg" {
			t.Errorf("%s: %d bytes of %s: %v", m.Text, file.Len(), a.Name, err)
		}
	}
	for i, cause := range map[int]string{2: "hash", 3: "viewed once"} {
		if err := w.bridge.Download(t.Context(), got[i], got[i].Attachments[0], io.Discard); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error about %q, got %v", cause, err)
		}
	}
}
