package slack

import (
	"slices"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

// Without its acknowledgement, Slack tells the user that a command failed, and they give it again.
func TestWhatPrecedesARefreshIsAcknowledged(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	s.Post(fakeslack.Message{Channel: "C1", User: "U1", Text: "long ago"})
	s.Expire()
	bridgetest.Start(t, newBridge(s), in)
	s.FailAlways("apps.connections.open", fakeslack.Unavailable()) // so that nothing comes again

	in.Gate(func([]bridges.Message) error { time.Sleep(100 * time.Millisecond); return nil }) // a slow disk
	s.Slash("U1", "C1", "hello")
	s.Frame(map[string]any{"type": "disconnect", "reason": "warning"})
	s.Await("the socket's end", func() bool { open, _ := s.Sockets(); return open == 0 })
	if s.Unacked() > 0 {
		t.Error("the socket was closed before the command was acknowledged")
	}
}

func TestBeingTurnedAwayNamesTheRemedyAndSlowsDown(t *testing.T) {
	t.Parallel()
	for reason, remedy := range map[string]string{"link_disabled": "Socket Mode", "too_many_websockets": "other programs"} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s, in := fakeslack.New(t), bridgetest.NewIntake()
			bridgetest.Start(t, newBridge(s), in)
			var last time.Time
			for n := range 3 {
				last = time.Now()
				s.Frame(map[string]any{"type": "disconnect", "reason": reason})
				s.AwaitSocket(n + 2)
			}
			if pause := time.Since(last); pause < time.Second {
				t.Errorf("the third pause was %v", pause)
			}
			if !slices.ContainsFunc(in.Statuses(), func(s bridges.Status) bool { return strings.Contains(s.Detail, remedy) }) {
				t.Errorf("statuses: %v", in.Statuses())
			}
		})
	}
}
