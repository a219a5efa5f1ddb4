package subscription_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"paws/internal/fake/fakeissuer"
	"paws/llm"
	"paws/subscription"
)

func TestSignInListAndLogOut(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, w *world) {
		status, credential := w.status(), w.credential()
		if !status.Connected || status.Email != fakeissuer.Email || time.Until(status.Expires) < 50*time.Minute {
			t.Errorf("status %+v", status)
		}
		if device := status.SharedFile != ""; credential.Codex != device || (credential.Account == fakeissuer.Account) != device {
			t.Errorf("credential %+v", credential)
		}
		if !slices.Contains(w.masked, credential.Token) {
			t.Error("the token was not masked")
		}
		w.private(w.ownFile())
		w.issuer.ForgetAccess() // the listing has to refresh
		if models, err := w.Models(t.Context()); err != nil || !slices.Equal(models, []string{"plan-model", "plan-model-mini"}) {
			t.Errorf("models %v, %v", models, err)
		}

		w.must(w.another().Logout(t.Context()))
		w.failure(llm.Auth)
		w.noSecretIn(w.read(w.ownFile()))
		if _, err := os.Stat(w.options.OpenHandsFile); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("OpenHands' file: %v", err)
		}
		if revoked := w.issuer.Counts().Revoked == 1; revoked == credential.Codex {
			t.Errorf("revoked: %v", revoked)
		}
	})
}

func TestTheBrowserBringsTheCallback(t *testing.T) {
	w := newWorld(t)
	attempt := w.start()
	done := make(chan error, 1)
	go func() { done <- attempt.Wait(t.Context()) }()
	visit := func(address string) (int, string) {
		response, err := http.Get(address)
		w.must(err)
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(page)
	}
	callback := w.issuer.Consent(attempt.URL)
	if status, _ := visit(strings.Replace(callback, "/auth/callback", "/favicon.ico", 1)); status != http.StatusNotFound {
		t.Errorf("another path: %d", status)
	}
	if status, _ := visit(strings.Replace(callback, "state=paws", "state=pawsX", 1)); status != http.StatusBadRequest {
		t.Errorf("another state: %d", status)
	}
	if _, page := visit(callback); !strings.Contains(page, "is signed in") {
		t.Errorf("page %q", page)
	}
	w.must(<-done)
	w.credential()
}

func TestTheIssuedClientOutlivesALogout(t *testing.T) {
	w := newWorld(t)
	w.must(w.browser())
	w.must(w.Logout(t.Context()))
	w.must(w.browser())
	if n := w.issuer.Counts().Registered; n != 1 {
		t.Errorf("registered %d times", n)
	}
	attempt, err := w.StartBrowser(t.Context(), holder, true)
	w.must(err)
	w.must(w.paste(attempt, w.issuer.Consent(attempt.URL)))
	w.pass(time.Hour)
	w.credential() // is refreshed as the new client
	if n := w.issuer.Counts().Registered; n != 2 {
		t.Errorf("registered %d times", n)
	}
}

func TestABadTokenLeavesTheOldLogin(t *testing.T) {
	for name, c := range map[string]struct {
		fakeissuer.Behaviour
		cause  string
		device bool // the device route checks this too
	}{
		"signature": {fakeissuer.Behaviour{WrongKey: true}, "signature", true},
		"issuer":    {fakeissuer.Behaviour{Claims: map[string]any{"iss": "someone-else"}}, "issuer", true},
		"expired":   {fakeissuer.Behaviour{Claims: map[string]any{"exp": 1000}}, "clock", true},
		"no expiry": {fakeissuer.Behaviour{Claims: map[string]any{"exp": nil}}, "exp", true},
		"no user":   {fakeissuer.Behaviour{Claims: map[string]any{"sub": nil}}, "no user", true},
		"audience":  {fakeissuer.Behaviour{Claims: map[string]any{"aud": "oaiapp_other"}}, "audience", false},
		"nonce":     {fakeissuer.Behaviour{Claims: map[string]any{"nonce": "other"}}, "nonce", false},
		"scope":     {fakeissuer.Behaviour{Scope: "openid chatgpt.tokens.use.direct.not"}, "scope", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.must(w.browser())
			before := w.credential()
			w.issuer.Behave(c.Behaviour)
			w.fails(w.browser(), c.cause)
			if c.device {
				w.fails(w.device(), c.cause)
			}
			if _, err := os.Stat(w.options.OpenHandsFile); w.credential() != before || err == nil {
				t.Error("the login has changed")
			}
		})
	}
}

func TestANewSigningKeyIsFetched(t *testing.T) {
	w := newWorld(t)
	w.must(w.browser())
	w.must(w.browser())
	w.issuer.Behave(fakeissuer.Behaviour{NewKey: true})
	w.must(w.browser())
	if n := w.issuer.Counts().KeyFetches; n != 2 {
		t.Errorf("%d fetches", n)
	}
}

func TestBadCallbacks(t *testing.T) {
	w := newWorld(t)
	edited := func(edit func(url.Values)) error {
		attempt := w.start()
		u, err := url.Parse(w.issuer.Consent(attempt.URL))
		w.must(err)
		query := u.Query()
		edit(query)
		u.RawQuery = query.Encode()
		return w.paste(attempt, u.String())
	}
	w.fails(edited(func(q url.Values) { q.Del("client_id") }), "no client_id")
	w.fails(edited(func(q url.Values) { q.Set("code", q.Get("code")+"x") }), "Plus or Pro")
	w.fails(edited(func(q url.Values) { q.Del("code"); q.Set("error", "access_denied") }), "declined: access_denied")
	w.failure(llm.Auth)

	older, newer := w.start(), w.start()
	address := w.issuer.Consent(newer.URL)
	w.fails(w.paste(newer, w.issuer.Consent(older.URL)), "another sign-in")
	w.fails(w.paste(newer, address[:strings.Index(address, "&state")]), "cut short")
	w.must(w.paste(newer, address))
	w.fails(edited(func(q url.Values) { q.Set("client_id", "oaiapp_other") }), "other than this installation")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	w.fails(older.Wait(ctx), "canceled")
}

func TestFindCallback(t *testing.T) {
	const address = "http://127.0.0.1:4711/auth/callback?code=ac_1.x-y&scope=openid+email&state=pawsABC"
	want, _ := subscription.FindCallback(address)
	for _, text := range []string{
		"  " + address + "\r\n", "here you go: " + address + ".", "<" + address + ">", "`" + address + "`", "“" + address + "”",
		"<" + address + "|127.0.0.1:4711/auth/callback?code=ac…>", "[127.0.0.1:4711/auth/callback?code=a](" + address + ")",
		strings.TrimPrefix(address, "http://"), strings.ReplaceAll(address, "&", "&amp;"), "/login " + address + "#",
	} {
		if got, ok := subscription.FindCallback(text); !ok || got != want || got.Code != "ac_1.x-y" {
			t.Errorf("%q: %+v", text, got)
		}
	}
	for _, text := range []string{
		"what is /auth/callback for?", "http://127.0.0.1:3000/auth/callback", "http://127.0.0.1:3000/auth/callback?code=1&state=myapp",
		"https://example.com/auth/callback?code=1", "http://127.0.0.1:3000/auth/callbacks?code=1",
	} {
		if _, ok := subscription.FindCallback(text); ok {
			t.Errorf("%q is not ours", text)
		}
	}
}

func FuzzFindCallback(f *testing.F) {
	f.Add("see", "thanks")
	f.Add("127.0.0.1:%zz/auth/callback?", "<")
	f.Fuzz(func(t *testing.T, before, after string) {
		if _, ok := subscription.FindCallback(before + " http://127.0.0.1:1/auth/callback?code=c&state=pawsA " + after); !ok {
			t.Error("the words around the address hid it")
		}
	})
}

func TestDevicePolling(t *testing.T) {
	w := newWorld(t)
	now := time.Now()
	w.options.Now = func() time.Time { return now.Add(time.Duration(w.ahead.Load())) }
	w.ChatGPT = w.another()
	start := func() subscription.Device {
		d, err := w.StartDevice(t.Context(), holder)
		if err != nil || d.UserCode != fakeissuer.UserCode || d.Interval != 20*time.Millisecond || d.URL != w.issuer.URL+"/codex/device" {
			t.Fatalf("%+v, %v", d, err)
		}
		return d
	}
	poll := func(d subscription.Device, want bool, wantErr error) {
		t.Helper()
		if done, err := w.PollDevice(t.Context(), d.Handle); done != want || !errors.Is(err, wantErr) {
			t.Fatalf("got %v, %v", done, err)
		}
	}
	d := start()
	for range 3 {
		w.pass(d.Interval)
		poll(d, false, nil)
		poll(d, false, nil)
	}
	if n := w.issuer.Counts().Polls; n != 3 {
		t.Errorf("%d polls in three intervals", n)
	}
	w.issuer.EnterCode()
	for range 2 {
		w.pass(d.Interval)
		poll(d, true, nil)
	}

	poll(subscription.Device{Handle: "unknown"}, false, subscription.ErrExpired)
	d = start()
	w.pass(16 * time.Minute)
	poll(d, false, subscription.ErrExpired)
	d = start()
	for range 16 {
		start()
	}
	poll(d, false, subscription.ErrExpired)
	d = start()
	w.must(w.Logout(t.Context()))
	poll(d, false, subscription.ErrExpired)
	w.issuer.Behave(fakeissuer.Behaviour{NoDevice: true})
	w.fails(w.device(), "turned off")
}

func TestALogoutElsewhereVoidsSignIns(t *testing.T) {
	w := newWorld(t)
	attempt := w.start()
	d, err := w.StartDevice(t.Context(), holder)
	w.must(err)
	w.must(w.another().Logout(t.Context()))
	w.issuer.EnterCode()
	w.fails(w.AwaitDevice(t.Context(), d), "cancelled")
	w.fails(w.paste(attempt, w.issuer.Consent(attempt.URL)), "cancelled")
	w.failure(llm.Auth)
}

func TestThePlanServesOnePerson(t *testing.T) {
	w := newWorld(t)
	linked, other := []string{"discord:9", "slack:U1"}, []string{"slack:U2"}
	w.fails(w.Permit(linked, false), "nobody is signed in")
	w.must(w.browser())
	w.must(w.Permit(linked, false))
	w.fails(w.Permit(nil, false), "only the person")
	w.fails(w.Permit(linked, true), "/login allow-tasks")
	w.fails(w.AllowTasks(t.Context(), other, true), "only the person")
	w.must(w.another().AllowTasks(t.Context(), linked, true))
	w.must(w.Permit(linked, true))
	w.fails(w.Permit(other, false), "only the person")
	w.fails(w.Permit(other, true), "only the person")

	w.must(w.browser())
	w.must(w.Permit(linked, true))
	w.issuer.Behave(fakeissuer.Behaviour{Subject: "user-2"})
	w.must(w.browser())
	w.fails(w.Permit(linked, true), "consent")
}

func TestLimits(t *testing.T) {
	w := newWorld(t)
	w.must(w.device())
	w.credential()
	w.Observe(http.Header{
		"X-Codex-Primary-Used-Percent": {"12.5"}, "X-Codex-Primary-Window-Minutes": {"300"}, "X-Codex-Primary-Reset-At": {"1800000000"},
		"X-Codex-Secondary-Used-Percent": {"0"}, "X-Codex-Secondary-Window-Minutes": {"0"},
	})
	w.Observe(http.Header{"X-Codex-Primary-Used-Percent": {"NaN"}})
	if l := w.status().Limits; len(l) != 1 || l[0].UsedPercent != 12.5 || l[0].Window != 5*time.Hour || l[0].Resets.Unix() != 1800000000 {
		t.Errorf("limits %+v", l)
	}
	w.issuer.Behave(fakeissuer.Behaviour{Subject: "user-2"})
	w.must(w.device())
	before := w.status().Limits
	if w.credential(); before != nil || w.status().Limits != nil {
		t.Error("another user's limits are shown")
	}
}

func TestOpenRouter(t *testing.T) {
	w := newWorld(t)
	router := subscription.NewOpenRouter(w.options)
	attempt, err := router.Start(t.Context())
	w.must(err)
	address := w.issuer.Consent(attempt.URL)
	w.fails(w.paste(attempt, strings.Replace(address, "/paws", "/pawsX", 1)), "another sign-in")
	w.must(w.paste(attempt, address))
	if key, err := subscription.NewOpenRouter(w.options).Key(); err != nil || key != w.issuer.Secrets()[1] || !slices.Contains(w.masked, key) {
		t.Errorf("key %q, %v", key, err)
	}
	w.private(w.options.Dir + "/openrouter.json")
	w.must(router.Logout())
	if key, err := router.Key(); key != "" || err != nil {
		t.Errorf("key %q, %v", key, err)
	}
}

func TestSigningInRepairsADamagedFile(t *testing.T) {
	onBothRoutes(t, func(_ *testing.T, w *world) {
		text := w.read(w.ownFile())
		w.must(os.WriteFile(w.ownFile(), []byte(text[:len(text)-5]), 0o600))
		w.failure(llm.Auth)
		w.fails(w.Permit(holder.Accounts, false), "cannot be read")
		w.must(w.device())
		w.credential()
	})
}
