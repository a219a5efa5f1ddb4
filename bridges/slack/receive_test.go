package slack

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

const badBlock = `{"blocks":[{"type":"section","text":7}],"reply_count":"many"}`

func TestMessagesAreTranslated(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	bridgetest.Start(t, newBridge(s), in)
	var want []bridges.Message
	post := func(m fakeslack.Message, as bridges.Message) string {
		m.User = "U1"
		ts := s.Post(m)
		as.Chat.Platform, as.Chat.ID, as.ID, as.Sender.ID, as.Sent = "slack", m.Channel, ts, "U1", time.UnixMicro(int64(parseTS(ts)))
		if as.Chat.Thread == "own" {
			as.Chat.Thread = ts
		}
		want = append(want, as)
		in.AwaitMessages(t, len(want))
		return ts
	}
	type said = fakeslack.Message
	in1 := func(thread string) bridges.Chat { return bridges.Chat{Thread: thread} }
	first := post(said{Channel: "D1", Text: "a &lt; b"}, bridges.Message{Direct: true, Text: "a < b"})
	post(said{Channel: "D1", Thread: first, Text: "aside"}, bridges.Message{Chat: in1(first), Direct: true, Text: "aside"})
	post(said{Channel: "D1", Text: "odd", Extra: badBlock}, bridges.Message{Direct: true, Text: "odd"})
	post(said{Channel: "D1", Extra: `{"subtype":"file_share","files":[{"id":"F1","name":"a.pdf","mimetype":"application/pdf","size":9}]}`},
		bridges.Message{Direct: true, Attachments: []bridges.Attachment{{Name: "a.pdf", MIME: "application/pdf", Size: 9, Ref: "F1"}}})
	post(said{Channel: "D1", Text: "see", Extra: `{"attachments":[{"is_share":true,"ts":"1.000001","author_name":"A","text":"this"}]}`},
		bridges.Message{Direct: true, Text: "see", Quote: &bridges.Quote{ID: "1.000001", Name: "A", Text: "this"}})
	post(said{Channel: "C1", Text: "talk"}, bridges.Message{Text: "talk"})
	own := s.Post(said{Channel: "C1", User: fakeslack.BotUser, Text: "report"})
	s.Post(said{Channel: "C1", User: "U2", Text: fakeslack.Mention, Extra: `{"bot_id":"B2"}`})
	s.Post(said{Channel: "C1", User: "U2", Text: "joined", Extra: `{"subtype":"channel_join"}`})
	s.Emit(`{"type":"message","subtype":"message_changed","channel":"D1","ts":"1.000002","message":{"user":"U1","text":"edited"}}`)
	s.Emit(`{"type":"not_invented_yet"}`)
	root := post(said{Channel: "C1", Text: fakeslack.Mention + " help"}, bridges.Message{Chat: in1("own"), Addressed: true, Text: "help"})
	post(said{Channel: "C1", Thread: root, Text: "more"}, bridges.Message{Chat: in1(root), Text: "more"})
	post(said{Channel: "C1", Thread: own, Text: "why?"}, bridges.Message{Chat: in1(own), Addressed: true, Text: "why?"})
	s.AwaitAcks()
	if got := in.AwaitMessages(t, len(want)); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestPlainText(t *testing.T) {
	for raw, want := range map[string]string{
		"<@UPAWS>: !help":                          "!help",
		"ask <@UPAWS|paws> and <@U2> in <#C1|ops>": "ask and @U2 in #ops",
		"<!here> <!subteam^S1|@team>":              "@here @team",
		"<http://example.com|example.com> <mailto:a@example.com|a@example.com>": "example.com a@example.com",
		"<https://example.com/?a=1&amp;b=2|docs>":                               "docs (https://example.com/?a=1&b=2)",
		"&lt;@UPAWS&gt; &amp;lt; <> <":                                          "<@UPAWS> &lt;  <",
	} {
		if got, mentioned := plainText(raw, "UPAWS"); got != want || mentioned != strings.Contains(raw, "<@UPAWS") {
			t.Errorf("%q gave %q, %v; want %q", raw, got, mentioned, want)
		}
	}
}

func TestSteadyStateCommitsBeforeAckAndMakesNoCalls(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	entered, verdict := make(chan struct{}, 1000), make(chan error)
	in.Gate(func([]bridges.Message) error { entered <- struct{}{}; return <-verdict })
	bridgetest.Start(t, newBridge(s), in)
	s.Say("U0", "first")
	<-entered
	verdict <- errors.New("disk full")
	<-entered
	if s.Unacked() != 1 {
		t.Error("an event was acknowledged before its commit")
	}
	close(verdict)
	// Once the rooms are listed, a new chat costs no read; until then, it costs one.
	for i := 1; ; i++ {
		before := s.Calls("")
		s.Say(fmt.Sprint("UNEW", i), "hello")
		if in.AwaitMessages(t, i+1); s.Calls("") == before {
			break
		}
		if i == 100 {
			t.Fatal("every new chat costs a Web API call")
		}
	}
	s.AwaitAcks()
	commits := in.Commits()
	s.Post(fakeslack.Message{Channel: "DU0", User: fakeslack.BotUser, Text: "echo"})
	s.AwaitAcks()
	if in.Commits() != commits {
		t.Error("the bot's own message cost a commit")
	}
}

func TestQueuedEventsShareACommit(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	release := make(chan struct{})
	s.Fail("auth.test", fakeslack.Fault{Wait: release})
	for i := range 500 {
		s.Say("U1", fmt.Sprint(i))
	}
	// The socket opens while auth.test is still under way.
	go func() { s.AwaitSocket(1); close(release) }()
	in.Gate(func([]bridges.Message) error { time.Sleep(20 * time.Millisecond); return nil }) // a slow disk
	bridgetest.Start(t, newBridge(s), in)
	s.AwaitAcks()
	if got := in.AwaitMessages(t, 500); got[499].Text != "499" || in.Commits() > 250 {
		t.Errorf("the last message is %q, after %d commits", got[499].Text, in.Commits())
	}
}

func TestCatchUpAfterDowntime(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	say := func(thread, text, extra string) string {
		return s.Post(fakeslack.Message{Channel: "C1", Thread: thread, User: "U1", Text: text, Extra: extra})
	}
	s.SetPageSize(2)
	s.Say("U1", "before the first run")
	s.Expire()
	stop := bridgetest.Start(t, newBridge(s), in)
	old := say("", fakeslack.Mention+" a", "")
	s.AwaitAcks()
	stop()

	for _, text := range []string{"1", "2", "3", "4", "5"} {
		s.Post(fakeslack.Message{User: "U1", Text: text, Extra: badBlock})
	}
	s.Say("U2", "new chat")
	say(old, "b", "")
	fresh := say("", fakeslack.Mention+" x", "")
	say(fresh, "y", "")
	say(fresh, "z", `{"subtype":"thread_broadcast"}`)
	talk := say("", "talk", "")
	say(talk, fakeslack.Mention+" look", "")
	s.Expire()
	s.Say("U1", "6")
	say(old, "c", "")
	say(fresh, "end", "")
	s.Fail("conversations.history", fakeslack.Unavailable(), fakeslack.RateLimited())
	s.Fail("users.conversations", fakeslack.DropBefore())
	s.Fail("auth.test", fakeslack.Unavailable())
	bridgetest.Start(t, newBridge(s), in)
	got := in.AwaitMessages(t, 16)
	for key, want := range map[string]string{
		"DU1": "1 2 3 4 5 6", "DU2": "new chat", "C1": "talk",
		"C1/" + old: "a b c", "C1/" + fresh: "x y z end", "C1/" + talk: "look",
	} {
		if have := strings.Join(texts(got, "slack:"+key), " "); have != want {
			t.Errorf("%s: got %q, want %q", key, have, want)
		}
	}
	s.AwaitAcks()
}

func TestGapLongerThanOneRead(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	bridgetest.Start(t, newBridge(s), in)()
	var want []string
	for i := range maxRead + 10 {
		want = append(want, fmt.Sprint(i))
		s.Say("U1", want[i])
	}
	s.Expire()
	bridgetest.Start(t, newBridge(s), in)
	if got := texts(in.AwaitMessages(t, len(want)), "slack:DU1"); !slices.Equal(got, want) {
		t.Error("the messages are out of order")
	}
}

func TestDeadSocketIsReplaced(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	b := newBridge(s)
	b.pingTimeout = time.Second
	bridgetest.Start(t, b, in)
	s.Deafen()
	s.Say("U1", "unheard")
	s.Expire()
	in.AwaitMessages(t, 1)
	s.Await("one replacement", func() bool { open, ever := s.Sockets(); return open == 1 && ever >= 2 })
	in.Await(t, "a second connection", func() bool {
		return len(in.Statuses()) >= 4 && in.Statuses()[2].State == bridges.Connecting && in.Statuses()[3].State == bridges.Connected
	})
}

func TestSocketIsReplacedWhenSlackAsks(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	bridgetest.Start(t, newBridge(s), in)
	s.Frame(map[string]any{"type": "events_api", "payload": "no object"})
	s.Frame(map[string]any{"type": 7})
	s.Say("U1", "one")
	s.AwaitAcks()
	if _, ever := s.Sockets(); ever != 1 {
		t.Errorf("odd frames cost %d sockets", ever)
	}
	s.Fail("apps.connections.open", fakeslack.RateLimited())
	asked := time.Now()
	s.Frame(map[string]any{"type": "disconnect", "reason": "refresh_requested"})
	if s.AwaitSocket(2); time.Since(asked) < time.Second {
		t.Error("the pause that Slack asked for was not kept")
	}
	s.Say("U1", "two")
	in.AwaitMessages(t, 2)
	s.AwaitAcks()
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	s.SetScopes("chat:write,im:history")
	bridgetest.Start(t, newBridge(s), bridgetest.NewIntake())
	bridgetest.Start(t, newBridge(s), in)
	if detail := in.Statuses()[1].Detail; !strings.Contains(detail, "2 connections") || !strings.Contains(detail, "users:read") || strings.Contains(detail, "chat:write") {
		t.Errorf("warning: %q", detail)
	}
}

func TestBadTokensNameTheRemedy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ bot, app, refusal, want string }{
		{"xoxb-wrong", fakeslack.AppToken, "", "bot_token"},
		{fakeslack.BotToken, "xapp-wrong", "", "app_token"},
		{fakeslack.AppToken, fakeslack.BotToken, "", "bot_token"},
		{fakeslack.BotToken, "", "", "app_token"},
		{fakeslack.BotToken, fakeslack.AppToken, "missing_scope", "connections:write"},
	} {
		s, in := fakeslack.New(t), bridgetest.NewIntake()
		s.FailAlways("apps.connections.open", fakeslack.Refusal(c.refusal))
		err := New(Options{BotToken: c.bot, AppToken: c.app, APIURL: s.URL()}).Run(t.Context(), in)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "wrong") || in.Statuses()[len(in.Statuses())-1].State != bridges.Broken {
			t.Errorf("%+v: error %v, statuses %v", c, err, in.Statuses())
		}
	}
}
