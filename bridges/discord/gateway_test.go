package discord

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
	fake "paws/internal/fake/fakediscord"
)

func TestBrokenConnectionLosesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault      func(*world)
		identifies int
	}{
		"cut":             {func(w *world) { w.Disconnect(0) }, 1},
		"closed":          {func(w *world) { w.Disconnect(4000) }, 1},
		"deaf":            {func(w *world) { w.Deafen() }, 1},
		"timed out":       {func(w *world) { w.ForgetSession(); w.Disconnect(4009) }, 2},
		"invalid session": {func(w *world) { w.ForgetSession(); w.Disconnect(0) }, 2},
		// These frames deadlock discordgo's own loop.
		"early frames": {func(w *world) { w.OpenWith(opHeartbeatAck, opReconnect); w.Disconnect(0) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.SetHeartbeat(300 * time.Millisecond)
			w.start().Say(ann, "one")
			w.hear("one")
			c.fault(w)
			w.Say(ann, "two")
			w.hear("two")
			w.Say(ann, "three")
			w.hear("three")
			equal(t, w.Calls("IDENTIFY"), c.identifies)
			equal(t, w.intake.Statuses()[2].State, bridges.Connecting)
		})
	}
}

func TestFatalErrorsNameTheirRemedy(t *testing.T) {
	t.Parallel()
	for remedy, fault := range map[string]func(*world){
		"Message Content Intent": func(w *world) { w.Reject(4014) },
		"upgrade paws":           func(w *world) { w.Reject(4013) },
		"Reset Token":            func(w *world) { w.Reject(4004) },
		"bridges.discord.token":  func(w *world) { w.options.Token = "wrong" },
	} {
		w := newWorld(t)
		fault(w)
		err := w.newBridge().Run(t.Context(), w.intake)
		if err == nil || !strings.Contains(err.Error(), remedy) || w.Calls("IDENTIFY") > 1 {
			t.Fatalf("%s: Run returned %v after %d identifies", remedy, err, w.Calls("IDENTIFY"))
		}
		equal(t, w.intake.Statuses()[1:], []bridges.Status{{State: bridges.Broken, Detail: err.Error()}})
	}
}

func TestRevokedTokenKeepsTheMessageAndEndsRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b, ended := w.newBridge(), make(chan error)
	go func() { ended <- b.Run(t.Context(), w.intake) }()
	w.Await("a session", func() bool { return w.Calls("IDENTIFY") == 1 })
	w.Revoke()
	_, err := b.Send(t.Context(), bridges.Outgoing{Chat: chat(general, ""), Text: "hi"})
	equal(t, bridges.Failure(err).Outcome, bridges.Unavailable)
	equal(t, <-ended, errToken)
}

func TestSpentAllowanceStopsIdentifies(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SetIdentifiesLeft(3)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- w.newBridge().Run(ctx, w.intake) }()
	w.intake.Await(t, "a warning", func() bool {
		return slices.ContainsFunc(w.intake.Statuses(), func(s bridges.Status) bool { return strings.Contains(s.Detail, "only 3 more") })
	})
	cancel()
	equal(t, <-ended, nil)
	equal(t, w.Calls("IDENTIFY"), 0)
}

func TestCrashLoopNeverSpendsTheAllowance(t *testing.T) {
	t.Parallel()
	left := 1000
	for day := 24 * time.Hour; day > 0; left-- {
		wait := identifyWait(discordgo.SessionInformation{Total: 1000, Remaining: left, ResetAfter: int(day.Milliseconds())})
		if left >= 500 && wait != 0 || left < spareIdentifies {
			t.Fatalf("with %d left, the wait is %v", left, wait)
		}
		day -= wait + time.Second
	}
}

func TestCommandInOtherPeoplesChatIsIgnored(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	l := &link{Bridge: w.newBridge()}
	if i := l.beginInteraction(t.Context(), []byte(`{"id":"1","type":2,"channel":{"id":"`+fake.DirectChat(ann)+`","type":3}}`)); i != nil {
		t.Fatalf("it was taken as %+v", i)
	}
}
