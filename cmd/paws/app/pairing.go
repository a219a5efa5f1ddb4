package app

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"paws/bridges"
	"paws/bridges/discord"
	"paws/bridges/slack"
	"paws/bridges/whatsapp"
	"paws/cmd/paws/control"
	"paws/internal/config"
)

// CodeLife is how long a pairing code counts.
const CodeLife = 10 * time.Minute

// pairStream, followed by a platform, names the control stream that gives PairSteps.
const pairStream = "pair."

// PairStep is news of a pairing. One of its exported fields is set.
type PairStep struct {
	Note    string `json:"note,omitempty"` // why the bridge has not connected yet
	Code    string `json:"code,omitempty"`
	Account string `json:"account,omitempty"` // who has sent the code
	Error   string `json:"error,omitempty"`

	chat bridges.Chat // where the code was sent
}

// codeAccepted claims no more than is known: only set-up can say whether it has saved the owner.
const codeAccepted = "That is the right code. Go back to `paws setup` to finish."

// Pair shows a one-time code, and gives keep the account that sends it in a direct chat. It uses the
// running service, or else runs the platform's bridge itself, so other messages are handled as ever.
// What that account says next stays unacknowledged until keep returns, and so is not taken for a stranger's.
func Pair(ctx context.Context, cfg *config.Config, platform string, show func(PairStep), keep func(account string) error) error {
	client, err := control.Dial(cfg.DataDir)
	done := func() error { return nil }
	if errors.Is(err, control.ErrNotRunning) {
		var a *App
		if a, err = newApp(cfg, Terminal, io.Discard).open(ctx, platform); err == nil {
			client, done = a.control.Client(), a.start(ctx)
		}
	}
	if err != nil {
		return err
	}
	conn, err := client.Stream(ctx, pairStream+platform)
	if err != nil {
		return errors.Join(err, done())
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for steps := json.NewDecoder(conn); ; {
		var step PairStep
		switch err := steps.Decode(&step); {
		case err != nil:
			return errors.Join(errors.New("stopped waiting for the code"), done())
		case step.Error != "":
			return errors.Join(errors.New(step.Error), done())
		case step.Account != "":
			return errors.Join(done(), keep(step.Account))
		}
		show(step)
	}
}

// pairings holds each platform's watch. It is filled while the App opens.
type pairings map[string]*watch

// watch stands between a bridge and its intake, and looks out for a code.
type watch struct {
	bridges.Intake
	pending atomic.Pointer[pairing]

	mu      sync.Mutex
	status  bridges.Status
	changed chan struct{} // signalled when status changes
}

// pairing is one code.
type pairing struct {
	code    string
	sent    atomic.Pointer[bridges.Message] // the message that held it
	matched chan struct{}
	over    <-chan struct{}
}

// These keep each bridge's optional methods, which a wrapper of the interface would hide.
type (
	watchedSlack struct {
		*slack.Bridge
		watch *watch
	}
	watchedDiscord struct {
		*discord.Bridge
		watch *watch
	}
	watchedWhatsApp struct {
		*whatsapp.Bridge
		watch *watch
	}
)

func (b watchedSlack) Run(ctx context.Context, in bridges.Intake) error {
	return b.watch.run(ctx, b.Bridge, in)
}

func (b watchedDiscord) Run(ctx context.Context, in bridges.Intake) error {
	return b.watch.run(ctx, b.Bridge, in)
}

func (b watchedWhatsApp) Run(ctx context.Context, in bridges.Intake) error {
	return b.watch.run(ctx, b.Bridge, in)
}

func (a *App) pairable(all map[string]bridges.Bridge) map[string]bridges.Bridge {
	a.pairings = pairings{}
	for platform, bridge := range all {
		w := &watch{changed: make(chan struct{}, 1)}
		switch bridge := bridge.(type) {
		case *slack.Bridge:
			all[platform], a.pairings[platform] = watchedSlack{bridge, w}, w
		case *discord.Bridge:
			all[platform], a.pairings[platform] = watchedDiscord{bridge, w}, w
		case *whatsapp.Bridge:
			all[platform], a.pairings[platform] = watchedWhatsApp{bridge, w}, w
		}
	}
	return all
}

func (w *watch) run(ctx context.Context, bridge bridges.Bridge, intake bridges.Intake) error {
	w.Intake = intake
	return bridge.Run(ctx, w)
}

func (w *watch) Report(status bridges.Status) {
	w.Intake.Report(status)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status = status
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *watch) Admit(ctx context.Context, messages []bridges.Message, cursors []bridges.Cursor) error {
	p := w.pending.Load()
	if p == nil {
		return w.Intake.Admit(ctx, messages, cursors)
	}
	messages = slices.Clone(messages)
	if at := slices.IndexFunc(messages, p.matches); at >= 0 && p.sent.Load() == nil {
		// Recorded like a bot's, the code starts no turn, now or when history is read again.
		messages[at].Sender.Bot, messages[at].Text = true, ""
		if err := w.Intake.Admit(ctx, messages[:at+1], nil); err != nil {
			return err
		}
		if p.sent.CompareAndSwap(nil, new(messages[at])) {
			close(p.matched)
		}
		messages = messages[at+1:]
	}
	if sent := p.sent.Load(); sent != nil && slices.ContainsFunc(messages, func(m bridges.Message) bool { return m.Sender.ID == sent.Sender.ID }) {
		select {
		case <-p.over:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return w.Intake.Admit(ctx, messages, cursors)
}

// matches forgives the letter case, and the spaces, signs and formatting that come with a paste.
func (p *pairing) matches(m bridges.Message) bool {
	if !m.Direct || m.Sender.Bot || m.Sender.Contact || len(m.Text) > 100 {
		return false
	}
	text := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToUpper(m.Text))
	// A code has no 0, 1 or 8, so those are misread letters.
	return subtle.ConstantTimeCompare([]byte(strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(text)), []byte(p.code)) == 1
}

func (a *App) addPairing() error {
	for platform, w := range a.pairings {
		a.control.HandleStream(pairStream+platform, func(ctx context.Context, conn net.Conn) {
			ctx, send := control.Feed[PairStep](ctx, conn)
			tell := func(step PairStep) {
				if step.Account != "" { // first, since set-up stops this App once it has the account
					a.announce(step.chat, codeAccepted)
				}
				step.Note, step.Error = a.secrets.Mask(step.Note), a.secrets.Mask(step.Error)
				send(step)
			}
			if only := a.coordinator.Only; only != "" && only != platform {
				tell(PairStep{Error: "a chat holds the data folder, so " + platform + " is not connected; leave that chat first"})
			} else if err := w.pair(ctx, platform, tell); err != nil {
				tell(PairStep{Error: err.Error()})
			}
		})
	}
	return nil
}

// pair offers a code of 60 random bits, which counts until it expires or ctx ends.
func (w *watch) pair(ctx context.Context, platform string, tell func(PairStep)) error {
	ctx, cancel := context.WithTimeout(ctx, CodeLife)
	defer cancel()
	p := &pairing{code: rand.Text()[:12], matched: make(chan struct{}), over: ctx.Done()}
	if !w.pending.CompareAndSwap(nil, p) {
		return errors.New(`another "paws setup" is waiting for its code`)
	}
	defer w.pending.Store(nil)
	for shown := false; ; {
		w.mu.Lock()
		status := w.status
		w.mu.Unlock()
		switch {
		case status.State == bridges.Broken:
			return errors.New(status.Detail)
		case status.State == bridges.Connected && !shown:
			shown = true
			tell(PairStep{Code: p.code[:4] + "-" + p.code[4:8] + "-" + p.code[8:]})
		case status.State == bridges.Connecting && status.Detail != "":
			tell(PairStep{Note: status.Detail})
		}
		select {
		case <-w.changed:
		case <-p.matched:
			sent := p.sent.Load()
			tell(PairStep{Account: platform + ":" + sent.Sender.ID, chat: sent.Chat})
			<-ctx.Done()
			return nil
		case <-ctx.Done():
			return fmt.Errorf(`no code arrived within %.0f minutes; "paws setup" gives a new one`, CodeLife.Minutes())
		}
	}
}
