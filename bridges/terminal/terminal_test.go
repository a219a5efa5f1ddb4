package terminal

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"paws/bridges"
)

var _ interface {
	bridges.Bridge
	bridges.Live
} = New()

// stage plays the coordinator for a running bridge.
type stage struct {
	*testing.T
	bridge    *Bridge
	workers   sync.WaitGroup
	messages  chan bridges.Message
	connected chan struct{}
}

func newStage(t *testing.T) *stage {
	s := &stage{T: t, bridge: New(), messages: make(chan bridges.Message, 16), connected: make(chan struct{}, 16)}
	t.Cleanup(s.workers.Wait)
	s.workers.Go(func() { _ = s.bridge.Run(t.Context(), s) })
	<-s.connected
	return s
}

func (s *stage) Admit(_ context.Context, messages []bridges.Message, _ []bridges.Cursor) error {
	if messages[0].Text == "disk full" {
		return errors.New("the disk is full")
	}
	s.messages <- messages[0]
	return nil
}

func (*stage) Cursors(context.Context, string, int) ([]bridges.Cursor, error) { return nil, nil }
func (s *stage) Report(bridges.Status)                                        { s.connected <- struct{}{} }

// connect returns the client's end of a new session, which lasts until ctx ends.
func (s *stage) connect(ctx context.Context) net.Conn {
	near, far := net.Pipe()
	s.workers.Go(func() { s.bridge.Serve(ctx, far) })
	return near
}

// chat starts a client, and returns a function that waits for its end.
func (s *stage) chat(ctx context.Context, options Options) func() error {
	conn, done := s.connect(ctx), make(chan error, 1)
	s.workers.Go(func() { done <- Chat(s.Context(), conn, options) })
	<-s.connected
	return func() error { return <-done }
}

type script struct {
	out, err strings.Builder
	wait     func() error
}

func (s *stage) script(in io.Reader) *script {
	sc := new(script)
	sc.wait = s.chat(s.Context(), Options{In: in, Out: &sc.out, Err: &sc.err})
	return sc
}

func (sc *script) ends(t *testing.T, want error, out, notices string) {
	t.Helper()
	if err := sc.wait(); !errors.Is(err, want) || sc.out.String() != out || sc.err.String() != notices {
		t.Errorf("got %v, %q, %q; want %v, %q, %q", err, sc.out.String(), sc.err.String(), want, out, notices)
	}
}

func (s *stage) hear(want string) bridges.Message {
	s.Helper()
	m := <-s.messages
	if m.Text != want || m.Sender.ID != Owner || !m.Direct || m.Chat != mainChat() {
		s.Fatalf("got %.80q from %v in %v, want %.80q", m.Text, m.Sender, m.Chat, want)
	}
	return m
}

func mainChat() bridges.Chat { return bridges.Chat{Platform: Platform, ID: "main"} }

func (s *stage) send(out bridges.Outgoing) {
	s.Helper()
	out.Chat, out.Key = mainChat(), rand.Text()
	if _, err := s.bridge.Send(s.Context(), out); err != nil {
		s.Fatal(err)
	}
}

func (s *stage) answer(m bridges.Message, text string) {
	s.Helper()
	s.send(bridges.Outgoing{Text: text, Settles: []string{m.ID}})
}

func TestPipedLines(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	plain := "y\n\n  \n" + long + "\nlast"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, in := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), utf16, plain + "\n/exit\nunread"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStage(t)
			sc := s.script(strings.NewReader(in))
			m := s.hear("y")
			s.bridge.Stream(m.Chat, "a draft")
			s.send(bridges.Outgoing{Text: "working"})
			if synctest.Wait(); len(s.messages) > 0 {
				t.Fatal("the next line did not wait for the answer")
			}
			s.answer(m, "one\x1b[2J\u009b\r")
			s.answer(s.hear(long), "")
			s.answer(s.hear("last"), "three")
			sc.ends(t, nil, "working\none␛[2J\ufffd\nthree\n", "")
		})
	}
}

func TestFailuresGoToErrAndTheNextLineWorks(t *testing.T) {
	for line, notice := range map[string]string{
		"fail": "no quota", "disk full": "not sent: the disk is full", strings.Repeat("x", maxMessage+1): errTooLong.Error(),
	} {
		s := newStage(t)
		sc := s.script(strings.NewReader(line + "\nnext\n"))
		if line == "fail" {
			s.send(bridges.Outgoing{Text: notice, Failed: true, Settles: []string{s.hear(line).ID}})
		}
		s.answer(s.hear("next"), "fine")
		sc.ends(t, ErrTurnFailed, "fine\n", notice+"\n")
	}
}

func TestButtonsLetTheNextLineThrough(t *testing.T) {
	s := newStage(t)
	sc := s.script(strings.NewReader("delete it\n/usage\n!Approve\n"))
	turn := s.hear("delete it")
	s.send(bridges.Outgoing{Text: "Sure?", Buttons: []bridges.Button{{Label: "Yes", Command: "/approve 7"}}})
	s.answer(s.hear("/usage"), "little")
	s.answer(s.hear("!Approve"), "")
	s.answer(turn, "deleted")
	sc.ends(t, nil, "Sure?\n  Yes: /approve 7\nlittle\ndeleted\n", "")
}

func TestAnswerGoesToWhoAsked(t *testing.T) {
	s := newStage(t)
	var scripts []*script
	var asked []bridges.Message
	for _, text := range []string{"a", "b", "c", "d"} {
		scripts, asked = append(scripts, s.script(strings.NewReader(text))), append(asked, s.hear(text))
	}
	s.send(bridges.Outgoing{Text: "an old failure", Failed: true, Settles: []string{"of a session that left"}})
	s.answer(asked[1], "B")
	s.send(bridges.Outgoing{Text: "A and C", Settles: []string{asked[0].ID, asked[2].ID}})
	s.answer(asked[3], "D")
	scripts[0].ends(t, nil, "A and C\n", "")
	scripts[1].ends(t, nil, "B\n", "")
	scripts[2].ends(t, nil, "A and C\n", "")
	scripts[3].ends(t, nil, "D\n", "an old failure\n")
}

func TestSendCountsOnlyOncePrinted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t)
		out := bridges.Outgoing{Chat: mainChat(), Key: "K", Text: "reminder"}
		fails := func(want bridges.Outcome) time.Duration {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := s.bridge.Send(ctx, out)
			if err == nil || bridges.Failure(err).Outcome != want {
				t.Fatalf("got %v, want outcome %d", err, want)
			}
			return bridges.Failure(err).RetryAfter
		}
		if pause := fails(bridges.Unavailable); pause < time.Hour {
			t.Errorf("with no session, the pause is %v", pause)
		}

		in, typing := io.Pipe()
		pager, stdout := io.Pipe()
		wait := s.chat(t.Context(), Options{In: in, Out: stdout})
		fails(bridges.MaybeSent) // nobody reads the output yet
		var printed []byte
		var reader sync.WaitGroup
		reader.Go(func() { printed, _ = io.ReadAll(pager) })
		if _, err := s.bridge.Send(t.Context(), out); err != nil {
			t.Fatal(err)
		}
		err := errors.Join(typing.Close(), wait(), stdout.Close())
		if reader.Wait(); err != nil || string(printed) != "reminder\n" {
			t.Errorf("got %q, %v", printed, err)
		}
		synctest.Wait()
		fails(bridges.Unavailable)
	})
}

func TestLostConnection(t *testing.T) {
	s := newStage(t)
	ctx, stop := context.WithCancel(t.Context())
	wait := s.chat(ctx, Options{In: strings.NewReader("hi\n")})
	s.hear("hi")
	stop()
	if err := wait(); !errors.Is(err, ErrDisconnected) {
		t.Errorf("got %v", err)
	}
}

func TestBadName(t *testing.T) {
	if err := Chat(t.Context(), newStage(t).connect(t.Context()), Options{Name: "../x"}); err == nil || !strings.Contains(err.Error(), "name") {
		t.Errorf("got %v", err)
	}
}

func TestRender(t *testing.T) {
	for markdown, want := range map[string]string{" \r\n": "", "\n**a**\x1b]52;c;x\a\u202e\n": "**a**␛]52;c;x␇\ufffd", "a\r\n\tb": "a\n\tb"} {
		if got := New().Render(markdown); strings.Join(got, "|") != want || len(got) != min(len(want), 1) {
			t.Errorf("%q gave %q", markdown, got)
		}
	}
}
