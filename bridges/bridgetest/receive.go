package bridgetest

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"paws/bridges"
)

var errDiskFull = errors.New("the disk is full")

func (s *stage) checkOrder() {
	s.start()
	var want []string
	for i := range 20 {
		want = append(want, fmt.Sprint("héllo ", i/2)) // equal texts are different messages
		s.Say(want[i])
	}
	messages := s.hear(want...)
	for _, m := range messages {
		if m.ID == "" || m.Chat.Platform == "" || m.Chat.ID == "" || m.Chat != messages[0].Chat || !m.Direct ||
			m.Sender.ID != s.Sender || m.Sender.Bot || time.Since(m.Sent).Abs() > time.Hour {
			s.t.Fatalf("a direct message from %s arrived as %+v", s.Sender, m)
		}
	}
	s.awaitAcks()
}

func (s *stage) awaitAcks() {
	s.t.Helper()
	s.eventually("acknowledgements", func() bool { return s.Unacked == nil || s.Unacked() == 0 })
}

func (s *stage) checkFailedCommit() {
	s.skipUnless(!s.Transient, "redelivery")
	s.greet()
	s.awaitAcks()
	var refused atomic.Pointer[bridges.Message]
	var failures atomic.Int32
	s.intake.Gate(func(messages []bridges.Message) error {
		for _, m := range messages {
			if m.Text == "one" {
				refused.Store(&m)
				failures.Add(1)
				return errDiskFull
			}
		}
		return nil // a later message that overtakes is caught below
	})
	s.Say("one")
	s.Say("two")
	s.eventually("a failed commit to be tried again", func() bool { return failures.Load() >= 2 })
	s.stop()
	if s.Unacked != nil && s.Unacked() < 2 {
		s.t.Fatal("a message was acknowledged although its commit failed")
	}
	s.intake.Gate(nil)
	s.start()
	s.Say("three")
	if again, first := s.hear("hello", "one", "two", "three")[1], refused.Load(); again.ID != first.ID || again.Chat != first.Chat {
		s.t.Errorf("%+v came again as %+v", *first, again)
	}
	s.awaitAcks()
}

func (s *stage) checkDowntime() {
	s.skipUnless(!s.Transient, "queue or history")
	s.greet()
	s.stop()
	s.Say("one")
	s.Say("two")
	if s.Expire != nil {
		s.Expire()
	}
	s.Say("three")
	s.start()
	s.hear("hello", "one", "two", "three")
	s.start()
	s.Say("four")
	s.hear("hello", "one", "two", "three", "four")
}

// checkRunAgain hands the connection to another process, and back.
func (s *stage) checkRunAgain() {
	s.skipUnless(!s.Transient, "connection to hand over")
	chat, first := s.greet().Chat, s.bridge
	s.start()
	s.Say("one")
	s.hear("hello", "one")
	s.stop()
	s.Say("two")
	s.bridge, s.stop = first, Start(s.t, first, s.intake)
	s.Say("three")
	s.hear("hello", "one", "two", "three")
	s.expect(Shown{ID: s.send(s.text(chat, "answer")), Text: "answer"})
}

func (s *stage) checkOwnSends() {
	chat := s.greet().Chat
	id := s.send(s.text(chat, "answer"))
	s.expect(Shown{ID: id, Text: "answer"})
	s.Say("one")
	s.hear("hello", "one")
	if !s.Transient {
		s.send(s.text(chat, "last answer")) // lies beyond the cursor, so history has it
		s.start()
		s.Say("two")
		s.hear("hello", "one", "two")
	}
}

// content is the body of a file. It takes several reads, and is no text.
func content() []byte { return bytes.Repeat([]byte("%PDF\x00\xff\r\n"), 20_000) }

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errDiskFull }

func (s *stage) checkDownload() {
	s.greet()
	optional[bridges.Downloader](s)
	s.SayFile("report.pdf", "application/pdf", content())
	m := s.intake.AwaitMessages(s.t, 2)[1]
	if len(m.Attachments) != 1 {
		s.t.Fatalf("a file arrived as %+v", m)
	}
	a := m.Attachments[0]
	if a.Name != "report.pdf" || a.MIME != "application/pdf" || a.Size != 0 && a.Size != int64(len(content())) {
		s.t.Errorf("the attachment is %+v", a)
	}
	s.start() // Ref has to outlive the bridge
	downloader := optional[bridges.Downloader](s)
	var got bytes.Buffer
	if err := downloader.Download(s.t.Context(), m, a, &got); err != nil || !bytes.Equal(got.Bytes(), content()) {
		s.t.Errorf("downloaded %d of %d bytes: %v", got.Len(), len(content()), err)
	}
	if err := downloader.Download(s.t.Context(), m, a, fullDisk{}); !errors.Is(err, errDiskFull) {
		s.t.Errorf("the writer's error came back as %v", err)
	}
}

func (s *stage) checkButtons() {
	s.skipUnless(s.Click != nil, "buttons")
	chat := s.greet().Chat
	out := s.text(chat, "Sure?")
	out.Buttons = []bridges.Button{{Label: "Yes", Command: "/approve 7"}, {Label: "No", Command: "/deny 7"}}
	s.Click(s.send(out), "No")
	click := s.hear("hello", "/deny 7")[1]
	if click.Chat != chat || !click.Addressed || !click.Direct || click.Sender.ID != s.Sender || click.ID == "" {
		s.t.Errorf("a click in %v arrived as %+v", chat, click)
	}
	s.start()
	s.Say("one")
	s.hear("hello", "/deny 7", "one")
}
