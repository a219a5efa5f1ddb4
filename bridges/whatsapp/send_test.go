package whatsapp_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/internal/fake/fakewhatsapp"
)

func (w *world) expectFailure(out bridges.Outgoing, outcome bridges.Outcome, words string) {
	w.t.Helper()
	_, err := w.bridge.Send(w.t.Context(), out)
	if err == nil || bridges.Failure(err).Outcome != outcome || !strings.Contains(err.Error(), words) {
		w.t.Fatalf("want outcome %d with %q, got %#v: %v", outcome, words, err, err)
	}
}

func TestADoubtfulSendIsSettledByItsReceiptOrItsID(t *testing.T) {
	t.Parallel()
	for _, receipt := range []bool{true, false} {
		w := running(t)
		out := outgoing(w.ann.Number, "once")
		w.Fail(fakewhatsapp.Fault{Cut: true, NoReceipt: !receipt})
		w.expectFailure(out, bridges.MaybeSent, "")
		w.restart()
		w.AwaitAcks()
		first := w.Shown(w.ann.Number)[0]
		id, err := w.bridge.Find(t.Context(), out, time.Time{})
		if err != nil || first.Copies != 1 || (id == first.ID) != receipt {
			t.Fatalf("receipt %t: found %q for %+v: %v", receipt, id, first, err)
		}
		if again := w.send(out); again.ID != first.ID || again.Copies != 2 {
			t.Errorf("%+v was sent again as %+v", first, again)
		}
	}
}

func TestARecipientGetsAnotherCopyAfterARestart(t *testing.T) {
	t.Parallel()
	w := running(t)
	w.Fail(fakewhatsapp.Fault{Lose: true})
	id, err := w.bridge.Send(t.Context(), outgoing(w.ann.Number, "unreadable at first"))
	w.must(err)
	w.restart()
	w.ann.AskAgain(id)
	if shown := w.AwaitShown(w.ann.Number, 1)[0]; shown.ID != id || shown.Text != "unreadable at first" {
		t.Errorf("shown %+v", shown)
	}
}

func TestFailedSends(t *testing.T) {
	t.Parallel()
	w := running(t)
	out := outgoing(w.ann.Number, "hello")
	w.FailKeys()
	w.expectFailure(out, bridges.MaybeSent, "no keys")
	w.Fail(fakewhatsapp.Fault{Code: 463}, fakewhatsapp.Fault{Code: 500})
	w.expectFailure(out, bridges.Refused, "write first")
	w.expectFailure(out, bridges.MaybeSent, "500")
	w.expectFailure(outgoing("+15550100099", "hello"), bridges.Refused, "not on WhatsApp")
	w.expectFailure(outgoing(w.Group(w.ann), "hello"), bridges.Refused, "not in that group")
	w.expectFailure(outgoing(fakewhatsapp.Status, "hello"), bridges.Refused, "not a WhatsApp number")

	w.SetDown(true)
	w.awaitStatus(bridges.Connecting, "cannot reach")
	w.expectFailure(out, bridges.Unavailable, "not connected")
	w.SetDown(false)
	w.awaitStatus(bridges.Connected, "")
	if shown := w.send(out); shown.Copies != 1 {
		t.Errorf("shown %+v", shown)
	}
}

func TestPhotoOut(t *testing.T) {
	t.Parallel()
	w := running(t)
	data := bytes.Repeat([]byte("\x89PNG"), 5000)
	out := outgoing(w.Group(w.Account, w.ann), "the chart")
	out.File = &bridges.File{Name: "chart.png", MIME: "image/png", Path: filepath.Join(t.TempDir(), "spooled")}
	w.expectFailure(out, bridges.Refused, "chart.png")
	w.must(os.WriteFile(out.File.Path, data, 0o600))
	if photo := w.send(out).Content.GetImageMessage(); photo.GetCaption() != "the chart" || !bytes.Equal(w.Open(photo), data) {
		t.Errorf("the photo is %v", photo)
	}
}

func TestASharedNumberReactsInsteadOfTyping(t *testing.T) {
	t.Parallel()
	w := running(t, fakewhatsapp.Number)
	w.Account.Say("slow")
	m := w.hear("slow")[0]
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go w.bridge.Typing(ctx, m)
	w.AwaitShown(m.Chat.ID, 1)
	cancel()
	shown := w.AwaitShown(m.Chat.ID, 2)
	on, off := shown[0].Content.GetReactionMessage(), shown[1].Content.GetReactionMessage()
	if on.GetText() != "👀" || off.GetText() != "" || on.GetKey().GetID() != m.ID || !on.GetKey().GetFromMe() || off.GetKey().GetID() != m.ID {
		t.Errorf("the reactions are %v and %v", on, off)
	}
}

func TestRender(t *testing.T) {
	t.Parallel()
	got := newWorld(t).bridge.Render("**bold**, *italic* and `a ** b * c`")
	if want := []string{"*bold*, _italic_ and `a ** b * c`"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
