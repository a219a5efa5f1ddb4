package slack

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

func TestSlashCommand(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	s.Post(fakeslack.Message{Channel: "C1", User: "U1", Text: "long ago"})
	s.Expire()
	b := newBridge(s)
	b.options.Commands = func() []bridges.Command { return []bridges.Command{{Name: "usage", Args: "[period]"}, {Name: "new"}} }
	bridgetest.Start(t, b, in)
	before, _ := in.Cursors(t.Context(), "", 100)
	s.Slash("U1", "C2", "usage")      // a channel without paws
	s.Slash("U1", "DOTHERS", "usage") // between two people
	for i, c := range [][2]string{{"", "/help"}, {"Usage week", "/Usage week"}, {"new", "/new"}, {"new ideas", "new ideas"}, {"is 1 &lt; 2?", "is 1 < 2?"}} {
		s.Slash("U1", "C1", c[0])
		m := in.AwaitMessages(t, i+1)[i]
		if m.Text != c[1] || m.Chat.Key() != "slack:C1" || !m.Addressed || m.Direct || m.Sender.ID != "U1" {
			t.Errorf("%q arrived as %+v", c[0], m)
		}
	}
	s.AwaitAcks()
	if hints := s.Hints(); len(hints) != 2 || !strings.Contains(hints[1], "not in this chat") {
		t.Errorf("hints: %q", hints)
	}
	if after, _ := in.Cursors(t.Context(), "", 100); !reflect.DeepEqual(before, after) {
		t.Errorf("the cursors went from %v to %v", before, after)
	}
}

func TestClickInAThreadIsAcknowledgedAfterItsCommit(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	root := s.Post(fakeslack.Message{Channel: "C1", User: "U1", Text: "delete it"})
	s.Expire()
	b, out := newBridge(s), outgoing("C1", root, 1)
	out.Text, out.Buttons = strings.Repeat("x", chunkBytes), []bridges.Button{{Label: strings.Repeat("é", 99), Command: "/approve 7"}}
	ts, err := b.Send(t.Context(), out)
	if err != nil {
		t.Fatal(err)
	}
	refused := make(chan bridges.Message, 1)
	in.Gate(func(messages []bridges.Message) error { refused <- messages[0]; return errors.New("disk full") })
	stop := bridgetest.Start(t, b, in)
	s.Click("U2", "C1", ts, strings.Repeat("é", maxLabel))
	first := <-refused
	stop()
	in.Gate(nil)
	bridgetest.Start(t, newBridge(s), in)
	m := in.AwaitMessages(t, 1)[0]
	if m.ID != first.ID || m.Chat != out.Chat || m.Text != "/approve 7" || m.Sender.ID != "U2" || !m.Addressed || m.Direct {
		t.Errorf("%+v came again as %+v", first, m)
	}
	if earlier, err := b.Earlier(t.Context(), m, 9); len(earlier) != 2 || err != nil {
		t.Errorf("before the click: %d messages, %v", len(earlier), err)
	}
	out.Buttons = nil
	if err := b.Edit(t.Context(), ts, out); err != nil || len(s.Replies("C1")[0].Labels()) > 0 {
		t.Errorf("an edit left the buttons: %v", err)
	}
}

func TestEditsStayWithinTheLimitOfTheWholeApp(t *testing.T) {
	t.Parallel()
	s := fakeslack.New(t)
	b, ids := newBridge(s), map[string]string{}
	channels := []string{"DU1", "DU2"}
	for _, channel := range channels {
		ids[channel] = s.Post(fakeslack.Message{Channel: channel, User: fakeslack.BotUser, Text: "a"})
	}
	if err := b.Edit(t.Context(), "1.000001", outgoing("DU1", "", 1)); err == nil || bridges.Failure(err).Outcome != bridges.Refused {
		t.Errorf("an edit of a deleted message gave %#v", err)
	}
	var err error
	for n := range 60 {
		err = b.Edit(t.Context(), ids[channels[n%2]], outgoing(channels[n%2], "", n))
	}
	if calls := s.Calls("chat.update"); calls != editsPerMinute || err == nil || bridges.Failure(err).Outcome != bridges.Unavailable || bridges.Failure(err).RetryAfter <= 0 {
		t.Errorf("%d calls, then %#v", calls, err)
	}
	if slices.ContainsFunc(channels, func(channel string) bool { return s.Replies(channel)[0].Text != "same text" }) {
		t.Error("a message was not edited")
	}
}
