package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/bridges/terminal"
	"paws/cmd/paws/control"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/llm"
)

// The control calls that read conversations. All but the first take a Position.
const (
	ConversationsCall = "conversations"         // a Search to []chats.Conversation
	EventsCall        = "conversations.events"  // to a page of []Event, from Seq on
	StateCall         = "conversations.state"   // to agentcore.State
	RequestCall       = "conversations.request" // to llm.Request
	ForkCall          = "conversations.fork"    // to the name of the new terminal chat
)

// Search selects conversations by the start of their chat's key.
type Search struct {
	Chat  string
	Limit int
}

// Position is an event in a conversation. Seq 0 is its last.
type Position struct{ Conversation, Seq int64 }

// Event is a stored event, with its wording for people.
type Event struct {
	Seq  int64           `json:"seq"`
	Time time.Time       `json:"time"`
	Kind string          `json:"kind"`
	Body json.RawMessage `json:"body"`
	From string          `json:"from,omitempty"`
	Text string          `json:"text,omitempty"`
}

func (a *App) addReplay() error {
	control.Handle(a.control, ConversationsCall, func(_ context.Context, s Search) ([]chats.Conversation, error) {
		return chats.Conversations(a.db, s.Chat, math.MaxInt64, s.Limit)
	})
	handleAt(a, EventsCall, a.eventPage)
	handleAt(a, StateCall, func(_ context.Context, p Position) (agentcore.State, error) {
		return chats.LoadAt(a.db, p.Conversation, p.Seq)
	})
	handleAt(a, RequestCall, a.requestAt)
	handleAt(a, ForkCall, a.fork)
	return nil
}

// handleAt handles a call about an event that exists.
func handleAt[Resp any](a *App, name string, handler func(context.Context, Position) (Resp, error)) {
	control.Handle(a.control, name, func(ctx context.Context, p Position) (none Resp, err error) {
		last, err := chats.Length(a.db, p.Conversation)
		if err != nil {
			return none, err
		}
		if p.Seq = cmp.Or(p.Seq, last); name != EventsCall && (p.Seq < 1 || p.Seq > last) {
			return none, fmt.Errorf("conversation %d has the events 1 to %d", p.Conversation, last)
		}
		return handler(ctx, p)
	})
}

var errPageFull = errors.New("the page is full")

func (a *App) eventPage(_ context.Context, p Position) (page []Event, err error) {
	size := 0
	err = chats.Events(a.db, p.Conversation, p.Seq, func(e agentcore.Event) (err error) {
		event := Event{Seq: e.Seq, Time: e.Time, Kind: e.Body.Kind()}
		event.From, event.Text = chats.Describe(e.Body)
		event.Body, err = json.Marshal(e.Body)
		page = append(page, event)
		if size += len(event.Body) + 100; size > 1<<20 && err == nil {
			return errPageFull
		}
		return err
	})
	if errors.Is(err, errPageFull) {
		err = nil
	}
	return page, err
}

func (a *App) requestAt(_ context.Context, p Position) (request llm.Request, err error) {
	state, err := chats.LoadAt(a.db, p.Conversation, p.Seq)
	if err == nil && state.Setup == "" { // the first setup is recorded just after the first message
		state, err = chats.LoadAt(a.db, p.Conversation, p.Seq+1)
	}
	if err != nil {
		return request, err
	}
	setup, _, err := chats.ReadSetup(a.db, state.Setup)
	return setup.Request(&state, agentcore.Env{Conversation: p.Conversation}), err
}

func (a *App) fork(ctx context.Context, p Position) (name string, err error) {
	err = a.db.Write(ctx, func(tx *database.Tx) error {
		for n := 1; ; n++ {
			name = fmt.Sprintf("fork-%d-%d", p.Conversation, n)
			chat := bridges.Chat{Platform: terminal.Platform, ID: name}
			taken, err := chats.Current(tx, chat)
			if taken == 0 && err == nil {
				_, err = chats.Fork(tx, p.Conversation, p.Seq, chat)
			}
			if taken == 0 {
				return err
			}
		}
	})
	return name, err
}
