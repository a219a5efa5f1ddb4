// Package bridgetest holds every bridge to the contracts of package bridges.
//
// A bridge's test describes its loopback service as a Platform and calls Run. Intake
// and Start serve that bridge's other tests too.
package bridgetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"paws/bridges"
	"paws/internal/fake/monitor"
)

// Platform is a service on which one person has a direct chat with paws. A check that
// needs an optional field is skipped without it, unless the bridge implements the
// interface that the field is for.
type Platform struct {
	// New makes a bridge for the same account each time, as a restart does.
	New func() bridges.Bridge
	// Sender is the person's Sender.ID.
	Sender string
	// Say writes to paws as the person, whether or not a bridge is running.
	Say func(text string)
	// Shown lists paws's messages as the person sees them now, oldest first.
	Shown func() []Shown

	// Unacked counts the messages that the service would deliver again. It is nil if
	// the platform has no acknowledgements.
	Unacked func() int
	// Expire makes the service give up on delivering what was said so far, so that only
	// history has it. It is nil if the platform has no history.
	Expire func()
	// Fail makes the next send meet the fault, at the step that would show the message.
	// It returns false, and does nothing, if the platform has no such fault.
	Fail func(Fault) bool
	// Fits says whether a chunk fits one message. It is nil if there is no limit.
	Fits func(chunk string) bool
	// Crowd lists what would ping a crowd if a chunk held it, such as "@everyone".
	Crowd []string

	// SayFile sends paws a file as the person. A Downloader needs it.
	SayFile func(name, mime string, content []byte)
	// Typing says whether the person sees that paws is working. A Typist needs it.
	Typing func() bool
	// Click presses the button with the label, under the message with the id.
	Click func(id, label string)

	// NoFiles is set if the bridge cannot send files.
	NoFiles bool
	// TypingLingers is set if the sign of typing cannot be taken away, and only runs out.
	TypingLingers bool
	// Transient is set if nothing outlives a bridge: the person can neither write while
	// it is down nor have a message delivered again.
	Transient bool
}

// Shown is one of paws's messages.
type Shown struct {
	// ID is what Send or Find returned for it.
	ID, Text string
	FileName string
	File     []byte
}

// Fault is what can go wrong with a send.
type Fault string

// The faults of a send.
const (
	CutBefore Fault = "cut before acceptance" // no answer, and no message
	CutAfter  Fault = "cut after acceptance"  // no answer, but the message is shown
	Refusal   Fault = "refusal"               // turned down for good
	Throttle  Fault = "throttle"              // turned down with a request for a short pause
)

// Run runs the suite. Each check gets a platform of its own from open, and they run side by side.
func Run(t *testing.T, open func(t *testing.T) Platform) {
	t.Helper()
	checks := map[string]func(*stage){
		"messages arrive in order":      (*stage).checkOrder,
		"a failed commit loses nothing": (*stage).checkFailedCommit,
		"downtime loses nothing":        (*stage).checkDowntime,
		"it can run again":              (*stage).checkRunAgain,
		"own sends are not received":    (*stage).checkOwnSends,
		"refusal":                       (*stage).checkRefusal,
		"throttle":                      (*stage).checkThrottle,
		"render":                        (*stage).checkRender,
		"download":                      (*stage).checkDownload,
		"upload":                        (*stage).checkUpload,
		"edit":                          (*stage).checkEdit,
		"typing":                        (*stage).checkTyping,
		"buttons":                       (*stage).checkButtons,
		"direct chat":                   (*stage).checkDirectChat,
	}
	for _, fault := range []Fault{CutBefore, CutAfter} {
		checks["text "+string(fault)] = func(s *stage) { s.checkCut(fault, false) }
		checks["file "+string(fault)] = func(s *stage) { s.checkCut(fault, true) }
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(&stage{t: t, Platform: open(t), intake: NewIntake()})
		})
	}
}

// Start runs a bridge until stop is called or the test ends, and returns once it has connected.
func Start(t testing.TB, b bridges.Bridge, in *Intake) (stop func()) {
	t.Helper()
	before := len(in.Statuses())
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := b.Run(ctx, in); err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	in.Await(t, "a connection", func() bool {
		return slices.ContainsFunc(in.Statuses()[before:], func(s bridges.Status) bool { return s.State == bridges.Connected })
	})
	return stop
}

// NewKey returns a fresh Outgoing.Key.
func NewKey() string {
	var key [12]byte
	_, _ = rand.Read(key[:]) // never fails
	return fmt.Sprintf("%X", key)
}

// stage is the state of one check.
type stage struct {
	t *testing.T
	Platform
	intake *Intake
	bridge bridges.Bridge
	stop   func()
}

// start replaces the running bridge, if any, with a new one.
func (s *stage) start() {
	s.t.Helper()
	if s.stop != nil {
		s.stop()
	}
	s.bridge = s.New()
	s.stop = Start(s.t, s.bridge, s.intake)
}

// greet starts a bridge and returns the person's first message.
func (s *stage) greet() bridges.Message {
	s.t.Helper()
	s.start()
	s.Say("hello")
	return s.hear("hello")[0]
}

// hear waits until the texts are all that has arrived, the last one included.
func (s *stage) hear(want ...string) []bridges.Message {
	s.t.Helper()
	messages := s.intake.AwaitMessages(s.t, len(want))
	got := make([]string, len(messages))
	for i, m := range messages {
		got[i] = m.Text
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("received %q, want %q", got, want)
	}
	return messages
}

// eventually polls, because a Platform gives no signal of its changes.
func (s *stage) eventually(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(monitor.Patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s; shown: %+v", what, s.Shown())
		}
	}
}

// skipUnless skips a check that does not apply.
func (s *stage) skipUnless(applies bool, lack string) {
	if !applies {
		s.t.Skip("the platform has no " + lack)
	}
}

// optional returns the bridge as an optional interface, or skips the check.
func optional[T any](s *stage) T {
	b, ok := s.bridge.(T)
	s.skipUnless(ok, "such interface")
	return b
}
