package bridgetest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"paws/bridges"
	"paws/internal/fake/monitor"
)

func (s *stage) text(chat bridges.Chat, text string) bridges.Outgoing {
	return bridges.Outgoing{Chat: chat, Key: NewKey(), Text: text}
}

func (s *stage) file(chat bridges.Chat) bridges.Outgoing {
	s.skipUnless(!s.NoFiles, "files")
	path := filepath.Join(s.t.TempDir(), "spooled")
	if err := os.WriteFile(path, content(), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return bridges.Outgoing{Chat: chat, Key: NewKey(), File: &bridges.File{Name: "report.pdf", MIME: "application/pdf", Path: path}}
}

// patiently repeats a call for as long as the bridge says that nothing was sent and it should wait.
func (s *stage) patiently(what string, call func() error) {
	s.t.Helper()
	s.eventually(what, func() bool {
		err := call()
		if err != nil && bridges.Failure(err).Outcome != bridges.Unavailable {
			s.t.Fatalf("%s: %v", what, err)
		}
		return err == nil
	})
}

func (s *stage) send(out bridges.Outgoing) (id string) {
	s.t.Helper()
	s.patiently("Send", func() (err error) {
		id, err = s.bridge.Send(s.t.Context(), out)
		return err
	})
	if id == "" {
		s.t.Fatal("Send returned no id")
	}
	return id
}

// settle does what the coordinator does with a send that may have arrived.
func (s *stage) settle(out bridges.Outgoing, since time.Time) (id string) {
	s.t.Helper()
	s.patiently("Find", func() (err error) {
		id, err = s.bridge.Find(s.t.Context(), out, since)
		return err
	})
	if id == "" {
		id = s.send(out)
	}
	return id
}

// expect waits until the person sees just these messages.
func (s *stage) expect(want ...Shown) {
	s.t.Helper()
	s.eventually(fmt.Sprint(len(want), " messages"), func() bool { return len(s.Shown()) >= len(want) })
	got := s.Shown()
	if !slices.EqualFunc(got, want, func(a, b Shown) bool {
		return a.ID == b.ID && a.Text == b.Text && a.FileName == b.FileName && bytes.Equal(a.File, b.File)
	}) {
		s.t.Fatalf("shown %v, want %v", got, want)
	}
}

// String leaves out the body of a file.
func (m Shown) String() string {
	return fmt.Sprintf("{%s %q %q, %d bytes}", m.ID, m.Text, m.FileName, len(m.File))
}

func shownAs(id string, out bridges.Outgoing) Shown {
	if out.File != nil {
		return Shown{ID: id, FileName: out.File.Name, File: content()}
	}
	return Shown{ID: id, Text: out.Text}
}

func (s *stage) fail(fault Fault) { s.skipUnless(s.Fail != nil && s.Fail(fault), string(fault)) }

// checkCut sends the same content twice, so that a bridge cannot find a message by its looks alone.
func (s *stage) checkCut(fault Fault, file bool) {
	chat, since := s.greet().Chat, time.Now()
	out := s.text(chat, "same")
	if file {
		out = s.file(chat)
	}
	first := shownAs(s.send(out), out)
	out.Key = NewKey()
	s.fail(fault)
	ctx, cancel := context.WithTimeout(s.t.Context(), monitor.Patience)
	defer cancel()
	id, err := s.bridge.Send(ctx, out)
	if err != nil {
		switch outcome := bridges.Failure(err).Outcome; {
		case outcome == bridges.Refused, outcome == bridges.Unavailable && fault == CutAfter:
			s.t.Fatalf("the bridge is sure that nothing was sent: %v", err)
		case !s.Transient:
			s.start() // nothing in memory may be needed
		}
		id = s.settle(out, since)
	}
	last := s.text(chat, "last")
	s.expect(first, shownAs(id, out), shownAs(s.send(last), last))
}

func (s *stage) checkRefusal() {
	chat := s.greet().Chat
	s.fail(Refusal)
	if _, err := s.bridge.Send(s.t.Context(), s.text(chat, "refused")); err == nil || bridges.Failure(err).Outcome != bridges.Refused {
		s.t.Fatalf("a refusal gave %#v", err)
	}
	next := s.text(chat, "next")
	s.expect(shownAs(s.send(next), next))
}

func (s *stage) checkThrottle() {
	out := s.text(s.greet().Chat, "patience")
	s.fail(Throttle)
	_, err := s.bridge.Send(s.t.Context(), out)
	if err == nil || bridges.Failure(err).Outcome != bridges.Unavailable || bridges.Failure(err).RetryAfter <= 0 {
		s.t.Fatalf("a request for a pause gave %#v", err)
	}
	s.expect()
	s.expect(shownAs(s.send(out), out))
}

func (s *stage) checkRender() {
	b := s.New()
	if chunks := b.Render(" \n\t"); len(chunks) > 0 {
		s.t.Errorf("blank text gave %q", chunks)
	}
	for _, unit := range []string{"word & <é> ", "word😀", "- **word**\n", "```\nword < 1\n```\n", "|word|b|\n|-|-|\n|1|2|\n\n"} {
		const n = 2000
		chunks := b.Render(strings.Repeat(unit, n))
		for _, chunk := range chunks {
			if strings.TrimSpace(chunk) == "" || s.Fits != nil && !s.Fits(chunk) {
				s.t.Errorf("%q gave a chunk that is blank or too long, of %d bytes", unit, len(chunk))
			}
		}
		if got := strings.Count(strings.Join(chunks, ""), "word"); got != n {
			s.t.Errorf("%q: %d of %d words are left", unit, got, n)
		}
	}
	for _, ping := range s.Crowd {
		for _, form := range []string{"%s", "hi %s!", "**%s**", "`%s`", "```\n%s\n```", "[%s](https://example.com)", "|a|\n|-|\n|%s|"} {
			if got := strings.Join(b.Render(fmt.Sprintf(form, ping)), ""); got == "" || strings.Contains(got, ping) {
				s.t.Errorf("%s in %q gave %q", ping, form, got)
			}
		}
	}
}

func (s *stage) checkUpload() {
	out := s.file(s.greet().Chat)
	id := s.send(out)
	if err := os.Remove(out.File.Path); err != nil { // as the coordinator does
		s.t.Fatal(err)
	}
	s.expect(shownAs(id, out))
	s.Say("one")
	s.hear("hello", "one")
}

func (s *stage) checkEdit() {
	out, since := s.text(s.greet().Chat, "The ans"), time.Now()
	editor := optional[bridges.Editor](s)
	id := s.send(out)
	out.Text = "The answer"
	for range 2 {
		s.patiently("Edit", func() error { return editor.Edit(s.t.Context(), id, out) })
	}
	s.eventually("the edit", func() bool {
		return slices.ContainsFunc(s.Shown(), func(m Shown) bool { return m.Text == out.Text })
	})
	if found := s.settle(out, since); found != id {
		s.t.Errorf("after an edit, %s was settled as %s", id, found)
	}
	s.expect(shownAs(id, out))
	s.Say("one")
	s.hear("hello", "one")
}

func (s *stage) checkTyping() {
	m := s.greet()
	typist := optional[bridges.Typist](s)
	if s.Typing() {
		s.t.Fatal("paws is typing unasked")
	}
	var typing sync.WaitGroup
	defer typing.Wait()
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	typing.Go(func() { typist.Typing(ctx, m) })
	s.eventually("the sign", s.Typing)
	cancel()
	typing.Wait()
	s.eventually("the sign to go", func() bool { return s.TypingLingers || !s.Typing() })
}

func (s *stage) checkDirectChat() {
	s.start()
	chat, err := optional[bridges.Opener](s).DirectChat(s.t.Context(), s.Sender)
	if err != nil {
		s.t.Fatal(err)
	}
	out := s.text(chat, "alert")
	s.expect(shownAs(s.send(out), out))
	s.Say("seen")
	if reply := s.hear("seen")[0]; reply.Chat != chat {
		s.t.Errorf("the reply to an alert in %v came in %v", chat, reply.Chat)
	}
}
