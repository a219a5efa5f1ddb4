package coordinator

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// post is something to say in a chat, before it is rendered.
type post struct {
	Chat bridges.Chat
	// Account takes the place of Chat.ID: the post goes to that account's direct chat.
	Account string
	Text    string // Markdown
	// Note is our own remark on the text. It is shown in the chat even if the text becomes a file.
	Note string
	// Spoken says that the text is the model's.
	Spoken  bool
	File    *bridges.File
	Buttons []bridges.Button
	// Replaces is the key of a preview that the text takes the place of.
	Replaces string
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
	Account  string `json:"account,omitempty"`
	Replaces string `json:"replaces,omitempty"`
}

// replyTo is the post that settles a message.
func replyTo(m bridges.Message, text string) post {
	p := post{Chat: m.Chat, Text: text, About: messageKey(m), Settles: []string{m.ID}}
	if !m.Direct {
		p.ReplyTo = m.ID
	}
	return p
}

// An answer that would take more than maxChunks messages is sent as a file, after its start.
const maxChunks, excerpt = 5, 1200

// post puts a row in the outbox for each chunk, and one for the file.
func (l *link) post(tx *database.Tx, p post) error {
	parcels := l.pack(tx, p)
	if _, live := l.bridge.(bridges.Live); !live {
		p.Settles = nil
	}
	if len(parcels) == 0 && len(p.Settles) > 0 {
		parcels = []parcel{{}}
	}
	for i, out := range parcels {
		out.Chat, out.Account, out.Key = p.Chat, p.Account, p.key(i)
		if i == 0 {
			out.ReplyTo, out.Replaces = p.ReplyTo, p.Replaces
		}
		if i == len(parcels)-1 {
			out.Settles, out.Failed, out.Buttons = p.Settles, p.Failed, p.Buttons
		}
		if err := l.enqueue(tx, out); err != nil {
			return err
		}
	}
	return nil
}

// pack divides a post's content among parcels.
func (l *link) pack(tx *database.Tx, p post) (parcels []parcel) {
	text, files := l.Secrets.Mask(p.Text), []*bridges.File{p.File}
	_, live := l.bridge.(bridges.Live)
	if l.platform == "slack" && !p.Spoken && l.Commands.Advises(text) {
		// The text itself stays, since it may quote a note or a task.
		p.Note = paragraphs(p.Note, "In Slack, start a command with `!` in place of `/`.")
	}
	var chunks []string
	tooLong := !live && len(text) > maxChunks*16<<10 // for any platform, so it need not be rendered to tell
	if !tooLong {
		chunks = l.bridge.Render(paragraphs(text, p.Note))
	}
	if tooLong || len(chunks) > maxChunks {
		if file, err := l.spool(tx, "answer.md", strings.NewReader(text)); err != nil {
			l.Log.Error("cannot store a long answer, so it is sent in parts", "error", err)
			chunks = l.bridge.Render(paragraphs(text, p.Note))
		} else { // the note goes first, because the start may end inside code
			chunks, files = l.bridge.Render(paragraphs(p.Note, "The whole answer is in the file below. It begins:", opening(text))), append(files, file)
		}
	}
	for _, chunk := range chunks {
		parcels = append(parcels, parcel{Outgoing: bridges.Outgoing{Text: chunk}})
	}
	for _, file := range files {
		if file != nil {
			parcels = append(parcels, parcel{Outgoing: bridges.Outgoing{File: file}})
		}
	}
	return parcels
}

func opening(text string) string {
	start := chats.Shorten(text, excerpt)
	if end := strings.LastIndexByte(start, '\n'); end > excerpt/2 {
		return start[:end]
	}
	return start
}

func paragraphs(texts ...string) string { return joinTexts("\n\n", texts...) }

// joinTexts joins those that are not empty.
func joinTexts(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

// spool stores a file for a post. A write that is undone and tried again leaves no copy behind.
func (l *link) spool(tx *database.Tx, name string, content io.Reader) (*bridges.File, error) {
	file, err := l.Spool.Copy(name, content)
	if err == nil {
		tx.OnRollback(func() { _ = os.Remove(file.Path) }) // or the spool's pruning will
	}
	return file, err
}

func (l *link) enqueue(tx *database.Tx, p parcel) error {
	payload, err := json.Marshal(p)
	if err != nil {
		return err
	}
	_, err = l.outbox.Enqueue(tx, lanes.Work{Lane: p.Chat.Key() + p.Account, Key: p.Key, Payload: string(payload)})
	return err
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

// sameAnswer reports whether two keys are of chunks about one message. An intake's keys never are.
func sameAnswer(a, b string) bool {
	none := keyPrefix("")
	return len(a) == 2*len(none) && !strings.Contains(a, "/") && a[:len(none)] != none && strings.HasPrefix(b, a[:len(none)])
}

// Announce posts a text in a chat, outside any turn. Texts with the same non-empty once are posted a single time.
func (c *Coordinator) Announce(tx *database.Tx, chat bridges.Chat, once, text string) error {
	l, err := c.link(chat.Platform)
	if err != nil {
		return err
	}
	return l.post(tx, post{Chat: chat, Text: text, Once: once})
}

// Tell is Announce for a text that the chat's agent should know of, as of a reminder.
// About is the key that /why knows it by, and note says to the agent what it was.
func (c *Coordinator) Tell(tx *database.Tx, chat bridges.Chat, about, note, text string) error {
	l, err := c.link(chat.Platform)
	if err != nil {
		return err
	}
	if _, err := chats.Join(tx, chat); err != nil {
		return err
	}
	if err := chats.NoteOwnPost(tx, chat, note+": "+c.Secrets.Mask(text)); err != nil {
		return err
	}
	return l.post(tx, post{Chat: chat, Text: text, About: chat.ID + "/" + about})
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
