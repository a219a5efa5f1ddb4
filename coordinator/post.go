package coordinator

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"paws/bridges"
	"paws/internal/database"
	"paws/lanes"
)

// post is something to say in a chat, before it is rendered.
type post struct {
	Chat bridges.Chat
	// Account takes the place of Chat.ID: the post goes to that account's direct chat.
	Account string
	Text    string // Markdown
	// About is the key of the message that led to the post, and ReplyTo its id, if it is to be quoted.
	About, ReplyTo string
	// Once, if set, makes this the only post in its chat with that value.
	Once    string
	Settles []string
	Failed  bool
}

// parcel is one chunk of a post, as it waits in the outbox.
type parcel struct {
	bridges.Outgoing
	Account string `json:"account,omitempty"`
}

// replyTo is the post that settles a message.
func replyTo(m bridges.Message, text string) post {
	p := post{Chat: m.Chat, Text: text, About: messageKey(m), Settles: []string{m.ID}}
	if !m.Direct {
		p.ReplyTo = m.ID
	}
	return p
}

// post puts a row in the outbox for each chunk.
func (l *link) post(tx *database.Tx, p post) error {
	chunks := l.bridge.Render(l.Secrets.Mask(p.Text))
	if _, live := l.bridge.(bridges.Live); !live {
		p.Settles = nil
	}
	if len(chunks) == 0 && len(p.Settles) > 0 {
		chunks = []string{""}
	}
	for i, chunk := range chunks {
		out := parcel{Outgoing: bridges.Outgoing{Chat: p.Chat, Key: p.key(i), Text: chunk}, Account: p.Account}
		if i == 0 {
			out.ReplyTo = p.ReplyTo
		}
		if i == len(chunks)-1 {
			out.Settles, out.Failed = p.Settles, p.Failed
		}
		payload, err := json.Marshal(out)
		if err != nil {
			return err
		}
		if _, err := l.outbox.Enqueue(tx, lanes.Work{Lane: p.Chat.Key() + p.Account, Key: out.Key, Payload: string(payload)}); err != nil {
			return err
		}
	}
	return nil
}

// key makes a chunk's key. The keys of all posts about one message share a prefix.
func (p post) key(chunk int) string {
	if p.Once != "" && len(p.Settles) == 0 { // a session that waits to be settled must hear every time
		return fmt.Sprintf("%.12X", sha256.Sum256(fmt.Append(nil, p.Chat.Key(), " ", p.Account, " ", p.Once, " ", chunk)))
	}
	var unique [6]byte
	_, _ = rand.Read(unique[:]) // it never fails
	return fmt.Sprintf("%s%X", keyPrefix(p.About), unique)
}

func keyPrefix(about string) string { return fmt.Sprintf("%.6X", sha256.Sum256([]byte(about))) }

// Announce posts a text in a chat, outside any turn. Texts with the same non-empty once are posted a single time.
func (c *Coordinator) Announce(tx *database.Tx, chat bridges.Chat, once, text string) error {
	l, err := c.link(chat.Platform)
	if err != nil {
		return err
	}
	return l.post(tx, post{Chat: chat, Text: text, Once: once})
}

// Alert tells the owners something, in their direct chats on every bridge that is not
// broken. Alerts with the same non-empty once are sent a single time.
func (c *Coordinator) Alert(tx *database.Tx, once, text string) error {
	for _, l := range c.links {
		status, _ := l.state()
		if _, ok := l.bridge.(bridges.Opener); !ok || status.State == bridges.Broken {
			continue
		}
		for _, account := range c.People.Owners(l.platform) {
			if err := l.post(tx, post{Chat: bridges.Chat{Platform: l.platform}, Account: account, Text: text, Once: once}); err != nil {
				return err
			}
		}
	}
	return nil
}

// daily makes a value for Once that lets a post through once a day.
func daily(tx *database.Tx, about ...string) string {
	return tx.Now().UTC().Format(time.DateOnly) + " " + strings.Join(about, " ")
}
