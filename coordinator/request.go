package coordinator

import (
	"encoding/json"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/lanes"
)

// request is an admitted message, as it waits in the intake.
type request struct {
	Message bridges.Message `json:"message"`
	// Conversation is fixed on admission, so that /new divides messages where it was typed.
	Conversation int64 `json:"conversation"`
	// Overheard is the talk that came before it, and Joining is set if paws is new to a thread that has some.
	Overheard []chats.Line `json:"overheard,omitempty"`
	Joining   bool         `json:"joining,omitempty"`
	// Edit is set if the message is a command that changes the conversation, and so needs its lane.
	Edit edit `json:"edit,omitempty"`
	// Errand is set if no one wrote the message.
	Errand *Errand `json:"errand,omitempty"`
	// Resume is set if it only takes up a remote conversation's paused turn. With none, the message starts one.
	Resume bool `json:"resume,omitempty"`

	files []received // the attachments, once they have been fetched
}

type edit string

const (
	editCondense edit = "condense"
	editUndo     edit = "undo"
)

// chat reports whether the request is an ordinary message. No other kind joins a turn or is joined.
func (r request) chat() bool { return r.Errand == nil && r.Edit == "" }

func (r request) encode() (string, error) {
	text, err := json.Marshal(r)
	return string(text), err
}

func decodeRequest(item lanes.Item) (r request, err error) {
	err = json.Unmarshal([]byte(item.Payload), &r)
	return r, err
}

func messageKey(m bridges.Message) string { return m.Chat.ID + "/" + m.ID }
