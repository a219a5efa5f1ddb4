package discord

import (
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"paws/bridges"
	"paws/bridges/bridgetest"
	fake "paws/internal/fake/fakediscord"
)

const (
	ann, ben                = "11", "12"
	general, public, secret = "21", "22", "23"
	mention                 = "<@" + fake.Bot + ">"
)

// world is a Discord with a channel and two threads in it, and an intake that outlives bridges.
type world struct {
	*fake.Server
	t       *testing.T
	intake  *bridgetest.Intake
	options Options
	tune    func(*Bridge)
	bridge  *Bridge
	stop    func()
	heard   int
}

func newWorld(t *testing.T) *world {
	w := &world{Server: fake.New(t), t: t, intake: bridgetest.NewIntake(), tune: func(*Bridge) {}, stop: func() {}}
	w.options = Options{Token: fake.Token, APIURL: w.URL()}
	w.Add(fake.Channel{ID: general})
	w.Add(fake.Channel{ID: public, Parent: general, Type: fake.PublicThread})
	w.Add(fake.Channel{ID: secret, Parent: general, Type: fake.PrivateThread})
	return w
}

func (w *world) newBridge() *Bridge {
	w.bridge = New(w.options)
	w.bridge.identifyDistance, w.bridge.ackDeadline = 0, time.Minute
	w.tune(w.bridge)
	return w.bridge
}

// start replaces the running bridge, if any, with a new one.
func (w *world) start() *world {
	w.stop()
	w.stop = bridgetest.Start(w.t, w.newBridge(), w.intake)
	return w
}

func (w *world) sayIn(channel, text string) string {
	return w.Post(fake.Message{Channel: channel, Author: ann, Text: text})
}

// next waits for n more messages.
func (w *world) next(n int) []bridges.Message {
	w.t.Helper()
	w.heard += n
	return w.intake.AwaitMessages(w.t, w.heard)[w.heard-n : w.heard]
}

// hear waits for the next messages, which must have these texts.
func (w *world) hear(want ...string) []bridges.Message {
	w.t.Helper()
	messages := w.next(len(want))
	equal(w.t, texts(messages), want)
	return messages
}

func texts(messages []bridges.Message) (out []string) {
	for _, m := range messages {
		out = append(out, m.Text)
	}
	return out
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func chat(id, thread string) bridges.Chat {
	return bridges.Chat{Platform: Platform, ID: id, Thread: thread}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	bridgetest.Run(t, func(t *testing.T) bridgetest.Platform {
		w, direct := newWorld(t), fake.DirectChat(ann)
		faults := map[bridgetest.Fault]fake.Fault{
			bridgetest.CutBefore: fake.CutBefore, bridgetest.CutAfter: fake.CutAfter, bridgetest.Refusal: fake.Refuse, bridgetest.Throttle: fake.Throttle,
		}
		return bridgetest.Platform{
			New: func() bridges.Bridge { return w.newBridge() }, Sender: ann,
			Say: func(text string) { w.Say(ann, text) },
			Shown: func() (shown []bridgetest.Shown) {
				for _, m := range w.Replies(direct) {
					shown = append(shown, bridgetest.Shown{ID: m.ID, Text: m.Text, FileName: m.FileName, File: m.File})
				}
				return shown
			},
			Expire: w.ForgetSession,
			Fail:   func(f bridgetest.Fault) bool { w.Fail(faults[f]); return true },
			Fits:   func(chunk string) bool { return utf8.RuneCountInString(chunk) <= 2000 },
			Crowd:  []string{"@everyone", "@here"},
			SayFile: func(name, mime string, content []byte) {
				w.Post(fake.Message{Author: ann, FileName: name, FileType: mime, File: content})
			},
			Typing:        func() bool { return w.Calls("POST /channels/"+direct+"/typing") > 0 },
			TypingLingers: true,
			Click:         func(id, label string) { w.Click(direct, ann, id, label) },
		}
	})
}
