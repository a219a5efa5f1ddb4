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
	// Errand is set if no one wrote the message.
	Errand *Errand `json:"errand,omitempty"`
}

func (r request) encode() (string, error) {
	text, err := json.Marshal(r)
	return string(text), err
}

func decodeRequest(item lanes.Item) (r request, err error) {
	err = json.Unmarshal([]byte(item.Payload), &r)
	return r, err
}

func messageKey(m bridges.Message) string { return m.Chat.ID + "/" + m.ID }
