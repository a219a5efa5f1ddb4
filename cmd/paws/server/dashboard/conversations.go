package dashboard

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"strings"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/coordinator/chats"
)

const (
	pageSize = 50
	// How many characters are shown of a text in the list, in the timeline, and when it is asked for alone.
	previewLength = 160
	excerptLength = 2000
	wholeLength   = 1 << 20
	// previewEvents is how far back the last words of a conversation are looked for.
	previewEvents = 6
)

type conversation struct {
	chats.Conversation
	Active  time.Time `json:"active"`
	Preview string    `json:"preview"`
}

type event struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	Kind string    `json:"kind"`
	From string    `json:"from"`
	Text string    `json:"text"`
	Cut  bool      `json:"cut"`
}

func (d *dashboard) conversations(r *http.Request) (any, error) {
	before, err := number(r, "before")
	if err != nil {
		return nil, err
	}
	prefix := strings.ToValidUTF8(strings.ReplaceAll(strings.TrimSpace(r.URL.Query().Get("chat")), "\x00", ""), "")
	found, err := chats.Conversations(d.DB, prefix, cmp.Or(before, math.MaxInt64), pageSize+1)
	if err != nil {
		return nil, err
	}
	page := make([]conversation, min(len(found), pageSize))
	for i := range page {
		c := &page[i]
		c.Conversation = found[i]
		last, err := d.events(c.ID, c.Events-previewEvents+1, c.Events, previewLength)
		if err != nil {
			return nil, err
		}
		for _, e := range last {
			if c.Active = e.Time; e.Text != "" && (e.From == "user" || e.From == "agent") {
				c.Preview = e.Text
			}
		}
	}
	return struct {
		Conversations []conversation `json:"conversations"`
		More          bool           `json:"more"`
	}{page, len(found) > pageSize}, nil
}

func (d *dashboard) events(conversation, from, to int64, length int) ([]event, error) {
	enough, events := errors.New("enough"), []event{}
	err := chats.Events(d.DB, conversation, from, func(e agentcore.Event) error {
		view := event{Seq: e.Seq, Time: e.Time, Kind: e.Body.Kind()}
		view.From, view.Text = chats.Describe(e.Body)
		view.Text, view.Cut = shorten(view.Text, length)
		if events = append(events, view); e.Seq >= to {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return events, err
}

func (d *dashboard) conversation(r *http.Request) (chats.Conversation, error) {
	id, err := number(r, "id")
	if err != nil {
		return chats.Conversation{}, err
	}
	found, err := chats.Conversations(d.DB, "", id+1, 1)
	if len(found) == 0 || found[0].ID != id {
		return chats.Conversation{}, cmp.Or(err, refuse("There is no conversation %d.", id))
	}
	return found[0], nil
}

// timeline gives the page of events that ends with "to", or the last page.
func (d *dashboard) timeline(r *http.Request) (any, error) {
	c, err := d.conversation(r)
	to, badPosition := number(r, "to")
	if err := cmp.Or(err, badPosition); err != nil {
		return nil, err
	}
	to = min(max(cmp.Or(to, c.Events), pageSize), c.Events)
	events, err := d.events(c.ID, to-pageSize+1, to, excerptLength)
	return struct {
		chats.Conversation
		Page     []event `json:"page"`
		PageSize int     `json:"page_size"`
	}{c, events, pageSize}, err
}

func (d *dashboard) wholeEvent(r *http.Request) (any, error) {
	c, err := d.conversation(r)
	seq, badPosition := number(r, "seq")
	if err := cmp.Or(err, badPosition); err != nil {
		return nil, err
	}
	events, err := d.events(c.ID, seq, seq, wholeLength)
	if len(events) == 0 || events[0].Seq != seq {
		return nil, cmp.Or(err, refuse("Conversation %d has no event %d.", c.ID, seq))
	}
	return events[0], err
}

func (d *dashboard) conversationTotal(r *http.Request) (any, error) {
	c, err := d.conversation(r)
	if err != nil {
		return nil, err
	}
	return d.sum(c.Chat, accounting.Filter{Conversation: c.ID})
}
