package bridges

import "time"

// Chat addresses one conversation: a direct chat, a group, or a thread in either.
type Chat struct {
	Platform string `json:"platform"`
	// ID names the direct chat, group or channel. All who can read it may share its files.
	ID     string `json:"id"`
	Thread string `json:"thread,omitempty"`
}

// Room names the chat without its thread. Files, memory and spending belong to a room.
func (c Chat) Room() string { return c.Platform + ":" + c.ID }

// Key names the chat with its thread. Order is kept within one key.
func (c Chat) Key() string {
	if c.Thread == "" {
		return c.Room()
	}
	return c.Room() + "/" + c.Thread
}

// Sender is the account that wrote a message.
type Sender struct {
	// ID is the account as the config names it, without the platform.
	ID string `json:"id"`
	// Aliases are the platform's other ids for the same account.
	Aliases []string `json:"aliases,omitempty"`
	// Name is chosen by the sender, so it proves nothing. It may be empty.
	Name string `json:"name,omitempty"`
	// Roles are the platform's role ids that the sender holds in this chat.
	Roles []string `json:"roles,omitempty"`
	Bot   bool     `json:"bot,omitempty"`
	// Contact is set when the sender is writing to the human whose account paws shares, and not to paws.
	Contact bool `json:"contact,omitempty"`
}

// Message is one inbound message.
type Message struct {
	Chat Chat `json:"chat"`
	// ID is unique in the room, and the same each time the message is redelivered or read from history.
	ID     string    `json:"id"`
	Sender Sender    `json:"sender"`
	Sent   time.Time `json:"sent"`
	// Direct is set when only the sender and paws can read the chat.
	Direct bool `json:"direct,omitempty"`
	// Addressed is set when the message mentions paws or replies to it.
	Addressed bool `json:"addressed,omitempty"`
	// Text is what the sender typed, free of the platform's escapes and of the mention of paws.
	Text        string       `json:"text"`
	Quote       *Quote       `json:"quote,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Quote is the message that another one replies to.
type Quote struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Text string `json:"text,omitempty"`
}

// Attachment describes a file that stays on the platform until a Downloader fetches it.
type Attachment struct {
	Name string `json:"name"`
	MIME string `json:"mime,omitempty"`
	Size int64  `json:"size,omitempty"` // as the platform states it; 0 if it does not
	// Ref is what the bridge needs to fetch the file, even after a restart. Only the bridge reads it.
	Ref string `json:"ref"`
}

// Outgoing is one message to send: one chunk of text, or one file.
type Outgoing struct {
	Chat Chat `json:"chat"`
	// Key is unique to this message and the same on every attempt: 24 upper-case hex digits.
	Key string `json:"key"`
	// Text is a chunk from Bridge.Render.
	Text string `json:"text,omitempty"`
	// ReplyTo is the id of the message that this one answers, for platforms that quote it.
	ReplyTo string   `json:"reply_to,omitempty"`
	File    *File    `json:"file,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	// Settles lists the inbound messages that need no further answer once this one
	// is shown, and Failed says that they got a failure notice. See Live.
	Settles []string `json:"settles,omitempty"`
	Failed  bool     `json:"failed,omitempty"`
}

// File is a private copy of a file to send. It stays until the send is settled.
type File struct {
	Name string `json:"name"`
	MIME string `json:"mime"`
	Path string `json:"path"`
}

// Button offers a chat command. A click arrives as an addressed Message whose text is Command.
type Button struct {
	Label   string `json:"label"`
	Command string `json:"command"`
}

// Command describes a chat command, for a platform that lists them natively. Using
// one arrives as an addressed Message whose text is "/name arguments".
type Command struct {
	Name, Summary string
	Args          string // a hint; empty if it takes none
}
