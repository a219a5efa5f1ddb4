package whatsapp_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"go.mau.fi/whatsmeow/store"

	"paws/bridges"
	"paws/bridges/whatsapp"
	"paws/internal/fake/fakewhatsapp"
)

// run starts the bridge without waiting for a connection.
func (w *world) run() {
	var running sync.WaitGroup
	running.Go(func() { _ = w.bridge.Run(w.t.Context(), w.intake) })
	w.t.Cleanup(running.Wait)
}

func TestLoginWhileRunning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fakewhatsapp.Number)
	w.run()
	w.awaitStatus(bridges.Broken, "paws login whatsapp")
	if _, err := os.Stat(w.options.Path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a database was made before any login: %v", err)
	}
	account, err := w.bridge.Login(t.Context(), fakewhatsapp.Number, func(p whatsapp.Prompt) { w.Type(p.Code) })
	if err != nil || account != (whatsapp.Account{Number: fakewhatsapp.Number, Shared: true}) {
		t.Fatalf("linked %+v: %v", account, err)
	}
	w.ann.Say("hello")
	w.hear("hello")
	for _, suffix := range []string{"", "-wal"} {
		if stat, err := os.Stat(w.options.Path + suffix); err != nil || stat.Mode().Perm() != 0o600 {
			t.Errorf("the keys are kept in %v: %v", stat, err)
		}
	}
}

func TestASecondLoginKeepsTheLinkAndItsMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.link()
	w.ann.Say("one")
	w.ann.Say("two")
	if !w.link().Existing {
		t.Error("linked a second time")
	}
	w.restart()
	w.hear("one", "two")
}

func TestLoginFailures(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	expect := func(words, phone string, show func(whatsapp.Prompt)) {
		t.Helper()
		if _, err := w.bridge.Login(ctx, phone, show); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("want an error with %q, got %v", words, err)
		}
	}
	expect("passkey", "", func(whatsapp.Prompt) { w.AskForPasskey() })
	expect("ran out", "", func(whatsapp.Prompt) { w.Cut() })
	expect("no code for +15550100099", "+15550100099", nil)
	expect("canceled", "", func(whatsapp.Prompt) { cancel() })
	w.link()
}

func TestUnlinkedThenLinkedAgain(t *testing.T) {
	t.Parallel()
	w := running(t)
	w.Unlink()
	w.awaitStatus(bridges.Broken, "link it again")
	w.link()
	w.ann.Say("back")
	w.hear("back")

	w.stop()
	w.Unlink()
	if w.link().Existing {
		t.Error("a link that was removed meanwhile passed for a working one")
	}
}

func TestReplacedStaysAway(t *testing.T) {
	t.Parallel()
	w := running(t)
	w.Replace()
	w.awaitStatus(bridges.Broken, "another process")
	if !w.link().Existing {
		t.Error("the link was lost")
	}
	w.awaitStatus(bridges.Connected, "")
}

func TestRefusedLogins(t *testing.T) {
	t.Parallel()
	for reason, words := range map[int]string{402: "banned the number for a time", 406: "banned, locked", 409: "refuses the connection"} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.link()
			w.RefuseLogin(reason, 1)
			w.run()
			w.intake.Await(t, "a status", func() bool { return len(w.intake.Statuses()) > 0 })
			if status := w.intake.Statuses()[0]; status.State != bridges.Broken || !strings.Contains(status.Detail, words) {
				t.Errorf("the status is %+v", status)
			}
			if reason == 402 {
				w.awaitStatus(bridges.Connected, "")
			}
		})
	}
}

//nolint:paralleltest // whatsmeow's version is global
func TestOutdated(t *testing.T) {
	version := store.GetWAVersion()
	t.Cleanup(func() { store.SetWAVersion(version) })
	w := newWorld(t)
	w.link()
	w.RequireRevision(version[2]+1, version[2]+1)
	w.restart()
	w.RequireRevision(version[2]+2, version[2]+1)
	w.Cut()
	w.awaitStatus(bridges.Broken, "update paws")
}
