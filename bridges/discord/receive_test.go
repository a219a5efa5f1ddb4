package discord

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	fake "paws/internal/fake/fakediscord"
)

func TestLiveAndCaughtUpMessagesReadAlike(t *testing.T) {
	t.Parallel()
	for _, down := range []bool{false, true} {
		w := newWorld(t).start()
		w.Grant(ann, "31")
		if down {
			w.stop()
		}
		own := w.Post(fake.Message{Channel: general, Author: fake.Bot, Text: "an answer"})
		cases := []struct {
			in        fake.Message
			chat      bridges.Chat
			text      string
			addressed bool
		}{
			{fake.Message{Channel: general, Text: mention + " ask <@12> now"}, chat(general, ""), "ask @user12 now", true},
			{fake.Message{Channel: general, Text: "<@!" + fake.Bot + "> !allow <@12>"}, chat(general, ""), "!allow <@12>", true},
			{fake.Message{Channel: general, Text: "<@&" + fake.BotRole + "> hi"}, chat(general, ""), "hi", true},
			{fake.Message{Channel: general, Text: "@everyone <@&903> hi"}, chat(general, ""), "@everyone <@&903> hi", false},
			{fake.Message{Channel: general, Text: "why?", ReplyTo: own}, chat(general, ""), "why?", true},
			{fake.Message{Channel: public, Text: "open"}, chat(general, public), "open", false},
			{fake.Message{Channel: secret, Text: "closed"}, chat(secret, secret), "closed", false},
		}
		for _, ignored := range []fake.Object{{"author": fake.Object{"id": "5", "bot": true}}, {"webhook_id": "6"}, {"type": 7}} {
			w.Post(fake.Message{Channel: general, Author: ben, Text: mention, Extra: ignored})
		}
		want := map[string]bridges.Message{}
		for _, c := range cases {
			c.in.Author = ann
			id := w.Post(c.in)
			m := bridges.Message{
				Chat: c.chat, ID: id, Sent: parseID(id).time(), Text: c.text, Addressed: c.addressed,
				Sender: bridges.Sender{ID: ann, Name: "user11", Roles: []string{"31"}},
			}
			if c.in.ReplyTo != "" {
				m.Quote = &bridges.Quote{ID: own, Name: "user900", Text: "an answer"}
			}
			want[id] = m
		}
		if down {
			w.start()
		}
		for _, m := range w.next(len(cases)) {
			equal(t, m, want[m.ID])
		}
	}
}

func TestCatchUpCrossesPagesAndPrecedesLiveMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start()
	w.stop()
	w.Add(fake.Channel{ID: "24", Hidden: true})
	w.Add(fake.Channel{ID: "25"})
	w.sayIn("24", "hidden")
	var want []string
	for i := range 250 {
		want = append(want, strconv.Itoa(i))
		w.sayIn(general, want[i])
	}
	w.start().sayIn(general, "live")
	w.hear(append(want, "live")...)
	equal(t, w.Calls("GET /channels/25"), 0)
	equal(t, w.Calls("GET /guilds/"+fake.Guild+"/members"), 1)
}

func TestFirstRunReadsNoPastAndOpensNoMembersChats(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.options.Members = []string{ann, ben}
	w.Say(ann, "long ago")
	for now := time.Now().UnixMilli(); time.Now().UnixMilli() == now; { // ids count in milliseconds
	}
	w.start().Say(ann, "hello")
	w.hear("hello")
	equal(t, w.Calls("POST"), 0)
}

func TestCatchUpFindsNewDirectChats(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start()
	w.stop()
	w.options.Owners, w.options.Members = []string{ann}, []string{ben}
	w.Say(ann, "owner")
	w.Say(ben, "member")
	w.Say("13", "unlisted")
	got := texts(w.start().next(2))
	slices.Sort(got)
	equal(t, got, []string{"member", "owner"})
	w.Say("13", "anyone there?")
	w.hear("unlisted", "anyone there?")

	w.stop()
	w.Say("13", "known by now")
	equal(t, w.start().hear("known by now")[0].Direct, true)
	equal(t, w.Calls("POST /users/@me/channels"), 2)
}

func TestOpeningDirectChatsIsBounded(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start()
	w.stop()
	for i := range 1000 {
		w.options.Members = append(w.options.Members, strconv.Itoa(1000+i))
	}
	w.Say(w.options.Members[maxOpened-1], "found")
	w.start().Say(ann, "live")
	got := texts(w.next(2))
	slices.Sort(got)
	equal(t, got, []string{"found", "live"})
	equal(t, w.Calls("POST /users/@me/channels"), maxOpened)
}

func TestCatchUpFindsThreadsArchivedDuringDowntime(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_ = w.intake.Admit(t.Context(), nil, []bridges.Cursor{{Key: "*", Value: fmt.Sprint(time.Now().Add(-3 * time.Hour).UnixMicro())}})
	w.sayIn(public, "missed")
	w.Add(fake.Channel{ID: public, Parent: general, Type: fake.PublicThread, Archived: time.Now()})
	equal(t, w.start().hear("missed")[0].Chat, chat(general, public))
}

func TestSteadyStateMakesNoRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start()
	round := func() {
		for _, channel := range []string{"", general, public} {
			w.sayIn(channel, "hi")
			w.hear("hi")
		}
	}
	round()
	before := w.Calls("GET") + w.Calls("POST")
	round()
	equal(t, w.Calls("GET")+w.Calls("POST"), before)
}

func TestSweepFindsDroppedEvents(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.tune = func(b *Bridge) { b.sweepInterval = 20 * time.Millisecond }
	w.start()
	for _, channel := range []string{"", general, public} {
		w.sayIn(channel, "seen")
		w.hear("seen")
		w.Post(fake.Message{Channel: channel, Author: ann, Text: "dropped", Dropped: true})
		w.hear("dropped")
	}
}

func TestSlashCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t).start()
	w.Grant(ann, "31")
	id := w.Slash(public, ann, "remind", "in 10m stretch")
	receipt := w.AwaitReceipt(id)
	equal(t, []any{receipt.Type, receipt.Data.Flags}, []any{4, 64}) // final, and private
	equal(t, w.intake.Messages(), []bridges.Message{{
		Chat: chat(general, public), ID: id, Sent: parseID(id).time(), Addressed: true, Text: "/remind in 10m stretch",
		Sender: bridges.Sender{ID: ann, Name: "user11", Roles: []string{"31"}},
	}})
}

func TestInteractionIsAnsweredWhileCommitsHang(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.tune = func(b *Bridge) { b.ackDeadline = time.Millisecond }
	release := make(chan struct{})
	w.intake.Gate(func([]bridges.Message) error { <-release; return nil })
	w.start().Say(ann, "first")
	receipt := w.AwaitReceipt(w.Slash(fake.DirectChat(ann), ann, "help", ""))
	close(release)
	equal(t, []any{receipt.Type, receipt.Data.Flags, strings.Contains(receipt.Data.Content, "not stored")}, []any{4, 64, true})
	w.hear("first", "/help")
}

func TestCommandsAreRegisteredOnlyWhenChanged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	table := []bridges.Command{{Name: "help", Summary: strings.Repeat("é", 150)}, {Name: "remind", Args: "when what"}, {Name: "Not Valid"}}
	w.options.Commands = func() []bridges.Command { return table }
	w.start().Await("the commands", func() bool { return strings.Contains(w.Commands(), "when what") })
	w.stop()

	l, path := &link{Bridge: w.newBridge()}, "/applications/"+fake.Application+"/commands"
	equal(t, l.register(t.Context(), path, slashCommands(table)), nil)
	equal(t, w.Calls("PUT"), 1)
	table[1].Args = "when"
	equal(t, l.register(t.Context(), path, slashCommands(table)), nil)
	equal(t, w.Calls("PUT"), 2)
}

func TestEarlier(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	starter := fake.Object{"id": "5", "author": fake.Object{"id": ben}, "content": "the topic"}
	w.Post(fake.Message{Channel: public, Author: ben, Extra: fake.Object{"type": 21, "referenced_message": starter}})
	want := []string{"the topic"}
	for i := range 120 {
		want = append(want, strconv.Itoa(i))
		w.sayIn(public, want[i+1])
	}
	m := bridges.Message{Chat: chat(general, public), ID: w.sayIn(public, mention)}
	w.sayIn(public, "later")
	for _, limit := range []int{3, 500} {
		got, err := w.newBridge().Earlier(t.Context(), m, limit)
		equal(t, err, nil)
		equal(t, texts(got), want[max(0, len(want)-limit):])
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(`{"id":"1","author":{"id":"2"},"content":"<@9> a","mentions":[{"id":9}],"referenced_message":{},"message_snapshots":[{}],"embeds":7}`)
	f.Fuzz(func(t *testing.T, data string) {
		m := parse[message](frame{Data: []byte(data)})
		if out := m.translate(place{id: 1}, 9, 0); out.Sender.Bot && out.Addressed || m.isFromPerson() && parseID(out.ID) == 0 {
			t.Fatalf("%s gave %+v", data, out)
		}
	})
}
