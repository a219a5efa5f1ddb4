package slack

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

func outgoing(channel, thread string, n int) bridges.Outgoing {
	return bridges.Outgoing{Chat: bridges.Chat{Platform: Platform, ID: channel, Thread: thread}, Key: fmt.Sprintf("%024X", n), Text: "same text"}
}

func TestFailedSendsAreClassifiedAndSettled(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault fakeslack.Fault
		want  bridges.Outcome
	}{
		{fakeslack.DropBefore(), bridges.MaybeSent},
		{fakeslack.DropAfter(), bridges.MaybeSent},
		{fakeslack.Fault{Accept: true, Code: "fatal_error"}, bridges.MaybeSent},
		{fakeslack.Fault{Accept: true, Status: http.StatusBadGateway}, bridges.MaybeSent},
		{fakeslack.Unavailable(), bridges.Unavailable},
		{fakeslack.RateLimited(), bridges.Unavailable},
		{fakeslack.Fault{Status: http.StatusTooManyRequests}, bridges.Unavailable},
		{fakeslack.Fault{Status: http.StatusForbidden}, bridges.Unavailable},
		{fakeslack.Refusal("token_revoked"), bridges.Unavailable},
		{fakeslack.Refusal("is_archived"), bridges.Refused},
	} {
		for _, threaded := range []bool{false, true} {
			s := fakeslack.New(t)
			s.SetPageSize(2)
			b, began, thread := newBridge(s), time.Now(), ""
			if ts := s.Say("U1", "hi"); threaded {
				thread = ts
			}
			if _, err := b.Send(t.Context(), outgoing("DU1", thread, 1)); err != nil {
				t.Fatal(err)
			}
			s.Fail("chat.postMessage", c.fault)
			out := outgoing("DU1", thread, 2)
			if _, err := b.Send(t.Context(), out); err == nil || bridges.Failure(err).Outcome != c.want || s.Calls("chat.postMessage") != 2 {
				t.Fatalf("%+v: got %#v after %d posts", c.fault, err, s.Calls("chat.postMessage"))
			}
			for range 3 {
				s.Post(fakeslack.Message{User: "U1", Thread: thread, Text: "later"})
			}
			var want string
			if c.fault.Accept {
				want = s.Replies("DU1")[1].TS
			}
			if got, err := b.Find(t.Context(), out, began); got != want || err != nil {
				t.Errorf("%+v: Find gave %q, %v; want %q", c.fault, got, err, want)
			}
		}
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	s.Say("U1", "hi")
	b, out := newBridge(s), outgoing("DU1", "", 1)
	expect := func(want bridges.Outcome) func(string, error) {
		return func(_ string, err error) {
			t.Helper()
			if err == nil || bridges.Failure(err).Outcome != want {
				t.Errorf("got %#v, want outcome %d", err, want)
			}
		}
	}
	s.Fail("chat.postMessage", fakeslack.Fault{Accept: true, Status: http.StatusServiceUnavailable}, fakeslack.Unavailable())
	if ts, err := b.Send(t.Context(), out); err != nil || ts != s.Replies("DU1")[0].TS {
		t.Errorf("a post behind a 503 gave %q, %v", ts, err)
	}
	s.Fail("conversations.history", fakeslack.Unavailable(), fakeslack.DropBefore(), fakeslack.Refusal("missing_scope"))
	expect(bridges.MaybeSent)(b.Send(t.Context(), outgoing("DU1", "", 2)))
	expect(bridges.Unavailable)(b.Find(t.Context(), out, time.Now()))
	expect(bridges.Refused)(b.Find(t.Context(), out, time.Now()))

	hangUp := httptest.NewServer(http.NotFoundHandler()) // speaks no TLS, so no request gets a connection
	defer hangUp.Close()
	unreachable := New(Options{BotToken: fakeslack.BotToken, APIURL: strings.Replace(hangUp.URL, "http", "https", 1)})
	expect(bridges.Unavailable)(unreachable.Send(t.Context(), out))
}

func TestRateLimitPausesOneChannel(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	s.Say("U1", "hi")
	s.Say("U2", "hi")
	b := newBridge(s)
	s.Fail("chat.postMessage", fakeslack.Fault{Status: http.StatusTooManyRequests, RetryAfter: "600"})
	for n := range 2 {
		if _, err := b.Send(t.Context(), outgoing("DU1", "", n)); err == nil || bridges.Failure(err).RetryAfter < 5*time.Minute {
			t.Errorf("the limited channel gave %#v", err)
		}
	}
	for n := range 20 {
		if _, err := b.Send(t.Context(), outgoing("DU2", "", n)); err != nil {
			t.Fatal(err)
		}
	}
	if posts := s.Calls("chat.postMessage"); posts != 21 {
		t.Errorf("%d posts, want none during the pause", posts)
	}
}

func TestRevokedTokenEndsRun(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	b, ended := newBridge(s), make(chan error)
	go func() { ended <- b.Run(t.Context(), bridgetest.NewIntake()) }()
	s.AwaitSocket(1)
	s.Fail("chat.postMessage", fakeslack.Refusal("token_revoked"))
	_, _ = b.Send(t.Context(), outgoing("DU1", "", 1))
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "bot_token") {
		t.Errorf("Run gave %v", err)
	}
}

func TestOwnerIsReachedWithLongTextThatPingsNobody(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	b := newBridge(s)
	chat, err := b.DirectChat(t.Context(), "U7")
	if err != nil {
		t.Fatal(err)
	}
	for n, chunk := range b.Render(strings.Repeat("<!channel> a & b ", 400)) {
		out := outgoing(chat.ID, "", n)
		out.Text = chunk
		if _, err := b.Send(t.Context(), out); err != nil || strings.Contains(chunk, "<!") {
			t.Fatalf("%q: %v", chunk, err)
		}
	}
	if n := len(s.Replies(fakeslack.DirectChat("U7"))); n < 3 {
		t.Errorf("%d chunks arrived", n)
	}
}

func TestNamesAreCached(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	b := newBridge(s)
	for range 2 {
		if name, err := b.Name(t.Context(), "U1"); name != "Name of U1" || err != nil {
			t.Errorf("got %q, %v", name, err)
		}
		if _, err := b.Name(t.Context(), "nobody"); err == nil {
			t.Error("an unknown user has a name")
		}
	}
	if calls := s.Calls("users.info"); calls != 2 {
		t.Errorf("%d look-ups", calls)
	}
}

func TestEarlier(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	s.SetPageSize(2)
	root := s.Post(fakeslack.Message{Channel: "C1", Extra: `{"subtype":"bot_message","bot_id":"B2","attachments":[{"fallback":"disk full"}]}`})
	var ids []string
	for _, text := range []string{"a", "b", "c", "asked", "after"} {
		ids = append(ids, s.Post(fakeslack.Message{Channel: "C1", Thread: root, User: "U1", Text: text}))
	}
	m := bridges.Message{Chat: bridges.Chat{Platform: Platform, ID: "C1", Thread: root}, ID: ids[3]}
	for limit, want := range map[int][]string{2: {"b", "c"}, 9: {"disk full", "a", "b", "c"}} {
		got, err := newBridge(s).Earlier(t.Context(), m, limit)
		if err != nil || !slices.Equal(texts(got, m.Chat.Key()), want) || got[0].Sender.Bot != (limit == 9) {
			t.Errorf("limit %d: got %+v, %v", limit, got, err)
		}
	}
}
