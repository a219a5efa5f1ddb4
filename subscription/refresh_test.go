package subscription_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"paws/internal/fake/fakeissuer"
	"paws/llm"
	"paws/subscription"
)

func (w *world) refreshed(want int) {
	w.t.Helper()
	if c := w.issuer.Counts(); c.Refreshed != want || c.RefreshRefused != 0 {
		w.t.Errorf("%+v, want %d refreshes and none refused", c, want)
	}
}

func TestRacingCallsMakeOneRefresh(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, w *world) {
		logins, old := []*subscription.ChatGPT{w.ChatGPT, w.another()}, w.credential()
		w.pass(59*time.Minute + 30*time.Second)
		var got [20]llm.Credential
		var calls sync.WaitGroup
		for i := range got {
			calls.Go(func() {
				var err error
				if got[i], err = logins[i%2].Credential(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		w.refreshed(1)
		if got[0] == old || len(slices.Compact(got[:])) != 1 || !slices.Contains(w.masked, got[0].Token) {
			t.Error("the calls did not all get the one new, masked token")
		}
		w.private(w.ownFile())
	})
}

func TestARefreshOutlivesItsCaller(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, w *world) {
		ctx, cancel := context.WithCancel(t.Context())
		left := make(chan struct{})
		w.issuer.Behave(fakeissuer.Behaviour{AfterRefresh: func(*http.Request) { cancel(); <-left }})
		w.pass(time.Hour)
		_, err := w.Credential(ctx)
		close(left)
		if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		w.must(w.Close())
		w.ChatGPT = w.another()
		w.credential()
		w.refreshed(1)
	})
}

func TestAFailedRefreshKeepsTheLogin(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, w *world) {
		old := w.credential()
		w.pass(59 * time.Minute)
		w.issuer.Behave(fakeissuer.Behaviour{RefreshStatus: -1})
		if w.credential() != old {
			t.Error("a token with time left was not used")
		}
		w.pass(time.Minute)
		for _, c := range []struct {
			status int
			body   string
			class  llm.Class
		}{
			{-1, "", llm.Retry}, {503, `{"error":"invalid_grant"}`, llm.Retry}, {429, "", llm.Retry}, {403, "<html>", llm.Retry},
			{200, "<html>", llm.Retry}, {200, "{}", llm.Retry}, {307, "", llm.Retry},
			{401, `{"error":"invalid_client"}`, llm.Auth}, {400, `{"error":"bad ` + old.Token + `"}`, llm.Auth},
		} {
			w.issuer.Behave(fakeissuer.Behaviour{RefreshStatus: c.status, RefreshBody: c.body})
			w.failure(c.class)
		}
		w.issuer.Behave(fakeissuer.Behaviour{})
		if w.credential() == old || len(w.notices) != 0 {
			t.Errorf("the login did not recover quietly: %q", w.notices)
		}
	})
}

func TestAnEndedLoginSaysHowToRenewIt(t *testing.T) {
	for _, body := range []string{`{"error":"invalid_grant"}`, `{"error":{"code":"refresh_token_expired"}}`} {
		onBothRoutes(t, func(t *testing.T, w *world) {
			device := w.credential().Codex
			w.pass(time.Hour)
			w.issuer.Behave(fakeissuer.Behaviour{RefreshStatus: 400, RefreshBody: body})
			if remedy := w.failure(llm.Auth).Remedy; !strings.Contains(remedy, "paws login chatgpt") || strings.Contains(remedy, "--device") != device {
				t.Errorf("remedy %q", remedy)
			}
			w.issuer.Behave(fakeissuer.Behaviour{})
			w.ChatGPT = w.another()
			w.failure(llm.Auth)
			w.refreshed(0)
			if status := w.status(); len(w.notices) != 1 || status.Connected || !strings.Contains(status.Problem, "ended") {
				t.Errorf("notices %q, status %+v", w.notices, status)
			}
			w.must(w.browser())
			w.credential()
		})
	}
}

func TestARejectedTokenIsReplacedOnce(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, w *world) {
		first := w.credential()
		w.Rejected(first.Token)
		second := w.credential()
		w.Rejected(first.Token)
		if second == first || w.credential() != second {
			t.Error("the token was not replaced exactly once")
		}
		w.Rejected(second.Token)
		w.Rejected(first.Token)
		w.credential()
		w.refreshed(2)
	})
}

func TestTokensThatCannotBeWrittenAreKept(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, w *world) {
		path := w.ownFile()
		if w.credential().Codex {
			path = w.options.OpenHandsFile
		}
		// Unlike a folder's mode, this stops root too: the write finds a folder where the file was.
		w.issuer.Behave(fakeissuer.Behaviour{AfterRefresh: func(*http.Request) {
			if err := errors.Join(os.Rename(path, path+".aside"), os.MkdirAll(filepath.Join(path, "x"), 0o700)); err != nil {
				t.Error(err)
			}
		}})
		w.pass(time.Hour)
		fresh := w.credential()
		w.must(errors.Join(os.RemoveAll(path), os.Rename(path+".aside", path)))
		if w.credential() != fresh || !strings.Contains(w.read(path), fresh.Token) {
			t.Error("the tokens were not written at the next call")
		}
		w.refreshed(1)
	})
}

func TestOpenHandsFileKeepsItsFormat(t *testing.T) {
	w := newWorld(t)
	w.must(w.device())
	w.pass(time.Hour)
	token, file := w.credential().Token, w.shared()
	expires, _ := file["expires_at"].(float64)
	if life := time.UnixMilli(int64(expires)).Sub(w.options.Now()); len(file) != 5 || file["type"] != "oauth" || file["vendor"] != "openai" ||
		file["access_token"] != token || file["refresh_token"] == "" || life < 50*time.Minute || life > time.Hour {
		t.Errorf("file %v", file)
	}
	w.private(w.options.OpenHandsFile)
	w.noSecretIn(w.read(w.ownFile()))

	before := w.read(w.options.OpenHandsFile)
	w.must(w.browser())
	w.pass(time.Hour)
	w.credential()
	if w.must(w.Logout(t.Context())); w.read(w.options.OpenHandsFile) != before {
		t.Error("the other route touched the file")
	}
}

func TestAdoptingOpenHandsLogin(t *testing.T) {
	w := newWorld(t)
	adopt := func(want bool) {
		t.Helper()
		if adopted, err := w.Adopt(t.Context(), holder); adopted != want || err != nil {
			t.Fatalf("got %v, %v", adopted, err)
		}
	}
	adopt(false)
	access, refresh := w.issuer.DeviceTokens()
	w.openHandsWrites(access, refresh, -time.Hour)
	w.failure(llm.Auth) // nobody has said whose it is
	adopt(true)
	adopt(true)
	if w.refreshed(1); w.credential().Token != w.shared()["access_token"] {
		t.Error("the file is not shared in place")
	}
	w.private(w.options.OpenHandsFile)
	w.must(w.Logout(t.Context()))
	w.shared() // is still there
	w.openHandsWrites(access, refresh, -time.Hour)
	adopt(false)
}

func TestOpenHandsChangesTheFile(t *testing.T) {
	w := newWorld(t)
	w.must(w.device())
	w.pass(time.Hour)
	w.issuer.Behave(fakeissuer.Behaviour{BeforeRefresh: func(r *http.Request) bool {
		access, refresh := w.issuer.Spend(r.PostFormValue("refresh_token"))
		w.openHandsWrites(access, refresh, time.Hour)
		return true
	}})
	if w.credential().Token != w.shared()["access_token"] || len(w.notices) != 0 {
		t.Error("losing the race for a refresh ended the login")
	}

	w.issuer.Behave(fakeissuer.Behaviour{WrongKey: true})
	access, refresh := w.issuer.DeviceTokens()
	w.openHandsWrites(access, refresh, time.Hour)
	if c := w.credential(); c.Token != access || c.Account != "" {
		t.Errorf("a token that cannot be verified gave %+v", c)
	}

	w.issuer.Behave(fakeissuer.Behaviour{Subject: "user-2"})
	access, refresh = w.issuer.DeviceTokens()
	w.openHandsWrites(access, refresh, time.Hour)
	w.fails(new(w.failure(llm.Auth)), "different")
	w.must(os.Rename(w.options.OpenHandsFile, w.options.OpenHandsFile+".aside"))
	w.fails(new(w.failure(llm.Auth)), "removed")
	w.must(os.Rename(w.options.OpenHandsFile+".aside", w.options.OpenHandsFile))
	if w.must(w.Logout(t.Context())); w.shared()["access_token"] != access {
		t.Error("a logout took someone else's login")
	}
}

func TestTheAccountReturnsWithTheKeys(t *testing.T) {
	w := newWorld(t)
	w.must(w.device())
	w.ChatGPT = w.another()
	w.issuer.Behave(fakeissuer.Behaviour{NoKeys: true})
	if w.credential().Account+w.credential().Account != "" || w.issuer.Counts().KeyFetches != 2 {
		t.Errorf("an account without keys, or too many fetches: %+v", w.issuer.Counts())
	}
	w.issuer.Behave(fakeissuer.Behaviour{})
	if w.pass(2 * time.Minute); w.credential().Account != fakeissuer.Account {
		t.Error("no account")
	}
}

func TestTwoInstallationsShareOneRefresh(t *testing.T) {
	w := newWorld(t)
	w.must(w.device())
	w.options.Dir = t.TempDir()
	second := w.another()
	_, err := second.Adopt(t.Context(), holder)
	w.must(err)
	w.pass(time.Hour)
	done := make(chan error)
	go func() {
		_, err := second.Credential(t.Context())
		done <- err
	}()
	w.credential()
	w.must(<-done)
	w.refreshed(1)
}

func BenchmarkCredential(b *testing.B) {
	issuer := fakeissuer.New(b)
	c := subscription.NewChatGPT(subscription.Options{Dir: b.TempDir(), Origin: issuer.URL})
	attempt, err := c.StartBrowser(b.Context(), holder, false)
	if err != nil {
		b.Fatal(err)
	}
	callback, _ := subscription.FindCallback(issuer.Consent(attempt.URL))
	if err := errors.Join(attempt.Accept(callback), attempt.Wait(b.Context())); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := c.Credential(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
