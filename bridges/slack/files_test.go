package slack

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

func TestDownloadsThatAreNoFile(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	foreign := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token left Slack") }))
	defer foreign.Close()
	for _, c := range []struct {
		file fakeslack.File
		want string
	}{
		{fakeslack.File{Locked: true}, "files:read"},
		{fakeslack.File{Locked: true, Inline: true}, "files:read"},
		{fakeslack.File{URL: foreign.URL}, "refusing"},
		{fakeslack.File{MIME: "text/html", Body: []byte("<p>a real page")}, ""},
	} {
		s.Post(fakeslack.Message{User: "U1", File: &c.file})
		var got bytes.Buffer
		err := newBridge(s).Download(t.Context(), bridges.Message{}, bridges.Attachment{Ref: c.file.ID}, &got)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || !bytes.Equal(got.Bytes(), c.file.Body) {
			t.Errorf("%+v: got %q, %v", c.file, &got, err)
		}
	}
}

func TestFileInDoubtIsShownOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name    string
		fault   fakeslack.Fault
		discard bool
		uploads int
	}{
		{"shared, though Find came too early", fakeslack.DropAfter(), false, 1},
		{"not shared", fakeslack.DropBefore(), false, 1},
		{"discarded meanwhile", fakeslack.DropBefore(), true, 2},
	} {
		s, in := fakeslack.New(t), bridgetest.NewIntake()
		old := bridges.Cursor{Key: uploadPrefix + "OLD", Value: "F0 1"}
		out := outgoing("DU1", s.Say("U1", "hi"), 1)
		out.File = &bridges.File{Name: "a.txt", Path: filepath.Join(t.TempDir(), "spooled")}
		if err := errors.Join(os.WriteFile(out.File.Path, []byte("body"), 0o600), in.Admit(t.Context(), nil, []bridges.Cursor{old})); err != nil {
			t.Fatal(err)
		}
		s.Fail("files.completeUploadExternal", c.fault)
		for attempt := range 2 {
			b := newBridge(s)
			stop := bridgetest.Start(t, b, in)
			if _, err := b.Send(t.Context(), out); (err == nil) != (attempt == 1) {
				t.Fatalf("%s: attempt %d gave %v", c.name, attempt, err)
			}
			if stop(); c.discard {
				s.DiscardUploads()
			}
			lost := out
			lost.Key = "OLD"
			if _, err := b.Find(t.Context(), lost, time.Unix(1, 0)); err == nil || bridges.Failure(err).Outcome != bridges.Refused {
				t.Errorf("a forgotten upload gave %v", err)
			}
		}
		cursors, _ := in.Cursors(t.Context(), "", 100)
		if shown := s.Replies("DU1"); len(shown) != 1 || shown[0].Thread != out.Chat.Thread || string(shown[0].File.Body) != "body" ||
			s.Calls("files.getUploadURLExternal") != c.uploads || slices.Contains(cursors, old) {
			t.Errorf("%s: shown %+v, cursors %v", c.name, shown, cursors)
		}
	}
}
