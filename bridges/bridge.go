// Package bridges is the vocabulary of chats: what a platform hands to paws, and
// what paws asks of a platform.
//
// A bridge translates and nothing more. It acknowledges a message only after
// Intake.Admit has returned, it never repeats a send by itself, and it tells a
// send that certainly failed from one that may have arrived. Access, order,
// retries and commands belong to the coordinator.
package bridges

import (
	"context"
	"io"
	"time"
)

// Bridge connects one platform. Making one does no I/O. Its methods may be called
// side by side, but sends to one Chat.Key come one at a time.
type Bridge interface {
	// Run receives messages until ctx ends, and reconnects by itself. It returns
	// an error only when trying again cannot help; the error names the remedy. Once it
	// has returned it may be called again, and another process may have run in between.
	Run(ctx context.Context, intake Intake) error

	// Render turns Markdown into chunks that each fit one message and can ping no
	// crowd. It does no I/O and works without Run. Blank text gives no chunks.
	Render(markdown string) []string

	// Send makes one attempt and returns the platform's id for the message. A failure
	// should be a *SendError; any other error counts as MaybeSent.
	Send(ctx context.Context, out Outgoing) (id string, err error)

	// Find settles attempts made since the given time whose outcome is unknown. It
	// returns the message's id, or "" if Send may be called again without showing
	// the message twice. A Refused error means that the platform will never tell.
	Find(ctx context.Context, out Outgoing, since time.Time) (id string, err error)
}

// Intake is the coordinator as one bridge sees it.
type Intake interface {
	// Admit commits the messages, in order, together with the cursors. Repeated and
	// unwanted messages are no error. After an error nothing may be acknowledged.
	Admit(ctx context.Context, messages []Message, cursors []Cursor) error

	// Cursors returns up to limit of this bridge's stored cursors, from a key on, in the order of their keys' bytes.
	Cursors(ctx context.Context, from string, limit int) ([]Cursor, error)

	// Report says how the connection stands. Sends wait until the first Connected.
	Report(Status)
}

// Cursor is a bridge's durable note of how far it has read. An empty Value deletes it.
type Cursor struct{ Key, Value string }

// Status is the state of a bridge's connection.
type Status struct {
	State State `json:"state"`
	// Detail is a cause and its remedy, or a warning, in words fit for the owner.
	Detail string `json:"detail,omitempty"`
}

// State says whether a bridge can carry messages.
type State string

// The states of a bridge.
const (
	Connecting State = "connecting" // it has no link, and is trying to get one
	Connected  State = "connected"
	Broken     State = "broken"  // it needs the owner
	Standby    State = "standby" // another process is to hold the connection
)

// Historian is a bridge that can read what was said before paws was called into a thread.
type Historian interface {
	// Earlier returns the last messages before m in its thread, oldest first.
	Earlier(ctx context.Context, m Message, limit int) ([]Message, error)
}

// Namer is a bridge whose messages come without the sender's name.
type Namer interface {
	Name(ctx context.Context, senderID string) (string, error)
}

// Opener is a bridge that can start a direct chat, so that an owner can be alerted.
type Opener interface {
	DirectChat(ctx context.Context, senderID string) (Chat, error)
}

// Downloader is a bridge that receives attachments.
type Downloader interface {
	// Download streams one of m's attachments to w, and stops at w's first error.
	Download(ctx context.Context, m Message, a Attachment, w io.Writer) error
}

// Editor is a bridge that can show an answer growing in one message.
type Editor interface {
	// Edit replaces the text of a sent message. It may be repeated, and fails like Send.
	Edit(ctx context.Context, id string, out Outgoing) error
}

// Typist is a bridge that can show that paws is working on a message.
type Typist interface {
	// Typing shows the sign until ctx ends, then takes it away and returns.
	Typing(ctx context.Context, m Message)
}

// Live is a bridge whose user watches each turn. It is also sent each turn's end:
// an Outgoing with Settles set, which may have no text.
type Live interface {
	// Stream shows all the text of the answer so far. It must not block.
	Stream(chat Chat, text string)
}

// Attended is a Live bridge that can tell whether a chat's user is attached to this process.
type Attended interface {
	// Attends must not block.
	Attends(chatID string) bool
}

// Tethered is a Downloader that can download only while Run is running.
type Tethered interface {
	Downloader
	Tethered()
}
