package discord

import (
	"bytes"
	"context"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"paws/bridges"
	"paws/bridges/bridgetest"
	fake "paws/internal/fake/fakediscord"
)

func outgoing(text string) bridges.Outgoing {
	return bridges.Outgoing{Chat: chat(general, ""), Key: bridgetest.NewKey(), Text: text}
}

func (w *world) send(out bridges.Outgoing) string {
	w.t.Helper()
	id, err := w.bridge.Send(w.t.Context(), out)
	equal(w.t, err, nil)
	return id
}

func TestSendIsOnePost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.newBridge()
	out := outgoing("yes")
	out.Chat.Thread, out.ReplyTo = public, w.sayIn(public, "well?")
	out.Buttons = []bridges.Button{{Label: "A", Command: "/a"}, {Label: "Again", Command: "/a"}, {Label: "Long", Command: strings.Repeat("x", 101)}}
	id := w.send(out)
	equal(t, w.Replies(public), []fake.Message{{ID: id, Channel: public, Author: fake.Bot, Text: "yes", ReplyTo: out.ReplyTo, Buttons: map[string]string{"A": "/a"}}})
	equal(t, w.Calls(""), 1)

	w.Delete(public, id)
	equal(t, w.send(out), deletedID)
	equal(t, bridges.Failure(w.bridge.Edit(t.Context(), id, out)).Outcome, bridges.Refused)
	w.Delete(public, out.ReplyTo)
	out.Key = bridgetest.NewKey()
	w.send(out)
	w.Add(fake.Channel{ID: public, Parent: general, Type: fake.PublicThread, NoHistory: true})
	out.Key = bridgetest.NewKey()
	w.send(out)
	equal(t, len(w.Replies(public)), 2)
}

func TestFailedSendIsNeverRepeated(t *testing.T) {
	t.Parallel()
	for fault, want := range map[fake.Fault]bridges.Outcome{
		fake.BadGateway: bridges.Unavailable, fake.HiddenPost: bridges.MaybeSent, fake.CutBefore: bridges.MaybeSent,
		fake.Throttle: bridges.Unavailable, fake.ThrottlePage: bridges.Unavailable, fake.Refuse: bridges.Refused,
	} {
		w := newWorld(t)
		w.Fail(fault)
		_, err := w.newBridge().Send(t.Context(), outgoing("hi"))
		equal(t, []any{fault, bridges.Failure(err).Outcome, w.Calls("POST")}, []any{fault, want, 1})
		if fault == fake.ThrottlePage { // it holds for every channel
			_, err = w.bridge.Send(t.Context(), bridges.Outgoing{Chat: chat(secret, secret), Text: "hi"})
			equal(t, []any{bridges.Failure(err).RetryAfter > 50*time.Minute, w.Calls("POST")}, []any{true, 1})
		}
	}
}

func TestOutageSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	closed := httptest.NewServer(nil)
	closed.Close()
	b := New(Options{Token: fake.Token, APIURL: closed.URL})
	_, err := b.Send(t.Context(), outgoing("hi"))
	equal(t, bridges.Failure(err).Outcome, bridges.Unavailable)
	_, err = b.Find(t.Context(), outgoing("hi"), time.Now())
	equal(t, bridges.Failure(err).Outcome, bridges.Unavailable)
}

func TestFindAfterTheNonceHasExpired(t *testing.T) {
	t.Parallel()
	w, since := newWorld(t), time.Now().Add(-time.Hour)
	w.newBridge()
	out := outgoing("same\u200b ")
	earlier := out
	earlier.Key, earlier.ReplyTo = bridgetest.NewKey(), w.sayIn(general, "same")
	w.send(earlier)
	for range 120 {
		w.sayIn(general, "talk")
	}
	out.ReplyTo = w.sayIn(general, "again")
	find := func() (string, error) { return w.newBridge().Find(t.Context(), out, since) }
	id, err := find()
	equal(t, []any{id, err}, []any{"", nil})

	w.Fail(fake.CutAfter)
	_, _ = w.bridge.Send(t.Context(), out)
	w.ExpireNonces()
	id, err = find()
	equal(t, []any{id, err}, []any{w.Replies(general)[1].ID, nil})

	w.Add(fake.Channel{ID: general, NoHistory: true})
	_, err = find()
	equal(t, bridges.Failure(err).Outcome, bridges.Refused)
}

func TestDownloadRenewsAddressesAndKeepsToDiscord(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start()
	w.Post(fake.Message{Channel: public, Author: ann, FileName: "a.txt", File: []byte("content")})
	m := w.next(1)[0]
	w.ExpireFiles()
	var got bytes.Buffer
	equal(t, w.bridge.Download(t.Context(), m, m.Attachments[0], &got), nil)
	equal(t, got.String(), "content")

	w.Delete(public, m.ID)
	if err := w.bridge.Download(t.Context(), m, m.Attachments[0], &got); err == nil {
		t.Error("a deleted file was downloaded")
	}
	// To a bridge for the real Discord, the fake is a foreign host.
	err := New(Options{}).Download(t.Context(), m, m.Attachments[0], &got)
	if err == nil || !strings.Contains(err.Error(), "own hosts") {
		t.Errorf("a foreign host gave %v", err)
	}
}

func TestGlobalLimitHoldsAndFavoursSends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		var mu sync.Mutex
		var starts []time.Time
		var group sync.WaitGroup
		begin := func(p priority) {
			equal(t, l.await(t.Context(), "route", p), nil)
			mu.Lock()
			defer mu.Unlock()
			starts = append(starts, time.Now())
		}
		group.Go(func() {
			for range 200 {
				begin(background)
			}
		})
		time.Sleep(2500 * time.Millisecond)
		began := time.Now()
		for range 25 {
			begin(prompt)
		}
		equal(t, time.Since(began), 0)
		equal(t, l.await(t.Context(), "typing", optional) != nil, true)

		var sends sync.WaitGroup
		for range 500 {
			sends.Go(func() { begin(prompt) })
		}
		synctest.Wait()
		brief, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		equal(t, classify(l.await(brief, "edit", prompt)).RetryAfter > 0, true)
		sends.Wait()
		if took := time.Since(began); took > 11*window {
			t.Errorf("500 sends took %v", took)
		}
		group.Wait()
		slices.SortFunc(starts, time.Time.Compare)
		for i := range starts[globalLimit:] {
			if starts[i+globalLimit].Sub(starts[i]) < time.Second {
				t.Fatalf("more than %d requests in a second, from number %d", globalLimit, i)
			}
		}
	})
}

func TestExhaustedRoutePausesOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAPI("", "")
		x := &exchange{status: 200, header: map[string][]string{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset-After": {"2.5"}}}
		equal(t, a.judge("one", x, nil, nil), nil)
		equal(t, a.limits.await(t.Context(), "one", prompt), error(pauseError{2500 * time.Millisecond}))
		equal(t, a.limits.await(t.Context(), "other", prompt), nil)
		began := time.Now()
		equal(t, a.limits.await(t.Context(), "one", patient), nil)
		equal(t, time.Since(began), 2500*time.Millisecond)
	})
}
