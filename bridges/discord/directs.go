package discord

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"paws/bridges"
	"paws/bridges/catchup"
)

const (
	maxDirects = 1000
	// maxOpened bounds the members whose direct chats are opened unasked. Discord blocks bots that open many.
	maxOpened = 50
	// A known direct chat is stored as the cursor "direct CHANNEL" with the value "user USER".
	directKey, directValue = "direct ", "user "
)

// direct is a direct chat.
type direct struct {
	user snowflake
	last snowflake // the last message that this process saw
}

// directs holds the direct chats in use, by channel, because a bot cannot list them.
type directs struct {
	mu    sync.Mutex
	chats *lru.Cache[snowflake, direct]
}

// DirectNote reads the chat and its user's id from a cursor, if that is the bridge's note of a direct chat.
func DirectNote(c bridges.Cursor) (chat bridges.Chat, user string, ok bool) {
	id, ok := strings.CutPrefix(c.Key, directKey)
	return bridges.Chat{Platform: Platform, ID: id}, strings.TrimPrefix(c.Value, directValue), ok
}

// load replaces the known chats with the stored ones, and reports whether the bridge has run before.
func (d *directs) load(ctx context.Context, intake bridges.Intake) (ranBefore bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.chats.Purge()
	if first, err := intake.Cursors(ctx, "", 1); len(first) == 0 || err != nil {
		return false, err
	}
	return true, catchup.EachCursor(ctx, intake, directKey, func(c bridges.Cursor) {
		chat, user, _ := DirectNote(c)
		d.chats.Add(parseID(chat.ID), direct{user: parseID(user)})
	})
}

// note remembers a chat, and returns what has to be stored if it is new.
func (d *directs) note(id, user, last snowflake) (notes []bridges.Cursor) {
	d.mu.Lock()
	defer d.mu.Unlock()
	old, known := d.chats.Peek(id)
	d.chats.Add(id, direct{user, max(last, old.last)})
	if known {
		return nil
	}
	if d.chats.Len() > maxDirects {
		idlest, _, _ := d.chats.RemoveOldest()
		notes = append(notes, bridges.Cursor{Key: directKey + idlest.String()})
	}
	return append(notes, bridges.Cursor{Key: directKey + id.String(), Value: directValue + user.String()})
}

// with returns the known chat with a user, or 0.
func (d *directs) with(user snowflake) snowflake {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.chats.Values(), func(c direct) bool { return c.user == user }); i >= 0 {
		return d.chats.Keys()[i]
	}
	return 0
}

// DirectChat opens the direct chat with a user.
func (b *Bridge) DirectChat(ctx context.Context, senderID string) (bridges.Chat, error) {
	user := parseID(senderID)
	if user == 0 {
		return bridges.Chat{}, refuse(`%q is no Discord id: turn on Developer Mode, right-click the person, and choose "Copy User ID"`, senderID)
	}
	id, err := b.openDirect(ctx, prompt, user)
	if err != nil {
		return bridges.Chat{}, classifyRead(err)
	}
	return place{id: id}.chat(), nil
}

func (b *Bridge) openDirect(ctx context.Context, p priority, user snowflake) (snowflake, error) {
	if id := b.directs.with(user); id != 0 {
		return id, nil
	}
	var c channel
	err := b.api.call(ctx, request{priority: p, method: http.MethodPost, path: "/users/@me/channels", body: map[string]string{"recipient_id": user.String()}}, &c)
	if err == nil && c.ID == 0 {
		err = errors.New("the response names no chat")
	}
	return c.ID, err
}

// openDirects makes known the direct chats of those who may have written for the first time.
func (l *link) openDirects(ctx context.Context) (notes []bridges.Cursor, err error) {
	people := l.options.Owners
	if l.missed.Load() {
		people = slices.Concat(people, l.options.Members[:min(len(l.options.Members), maxOpened)])
	}
	for _, person := range people {
		user := parseID(person)
		if user == 0 {
			continue
		}
		switch id, err := l.openDirect(ctx, background, user); {
		case err == nil:
			notes = append(notes, l.directs.note(id, user, 0)...)
		case refusal(err).Code == codeOpeningTooFast:
			return notes, nil // insisting would get the bot blocked
		case !isRefused(err):
			return notes, err
		}
	}
	return notes, nil
}
