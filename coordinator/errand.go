package coordinator

import (
	"errors"
	"strings"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// Errand is a turn that no chat message began, such as a run of a scheduled task. It
// has its person's rights as of when it runs, joins no other turn, and may end in silence.
type Errand struct {
	// Key names the errand on its platform. One with a known key is not run again.
	Key    string       `json:"key"`
	Chat   bridges.Chat `json:"chat"`
	Direct bool         `json:"direct,omitempty"`
	Person string       `json:"person"`
	Roles  []string     `json:"roles,omitempty"` // the person's platform roles in the chat
	// Label tells the model, in a few words, where the text is from.
	Label string `json:"label"`
	Text  string `json:"text"`
	// Task names the scheduled task, if there is one. A failure is then posted by no one but an OnErrandEnd hook.
	Task string `json:"task,omitempty"`
	// Fresh runs it in a conversation and a lane of its own, so that it holds up no chat.
	Fresh bool `json:"fresh,omitempty"`
	// Timeout limits one attempt; 0 sets no limit.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// silence is what a model answers to an errand that has nothing to report.
const silence = "NO_REPLY"

var errTimeout = errors.New("the errand ran out of time")

func (e Errand) message(now time.Time) bridges.Message {
	_, account, _ := strings.Cut(e.Person, ":")
	return bridges.Message{Chat: e.Chat, ID: e.Key, Sender: bridges.Sender{ID: account, Roles: e.Roles}, Sent: now, Direct: e.Direct, Text: e.Text}
}

// Submit puts an errand in its chat's intake, and reports whether its key was new.
func (c *Coordinator) Submit(tx *database.Tx, e Errand) (fresh bool, err error) {
	l, err := c.link(e.Chat.Platform)
	if err != nil {
		return false, err
	}
	r := request{Message: l.clean(e.message(tx.Now())), Errand: &e}
	e.Text = "" // the message has it
	work := lanes.Work{Lane: e.Chat.Key(), Key: messageKey(r.Message), Sender: e.Person}
	if known, err := l.intake.Knows(tx, work.Key); known || err != nil {
		return false, err
	}
	if r.Conversation, err = chats.Join(tx, e.Chat); err != nil {
		return false, err
	}
	if e.Fresh {
		work.Lane += " " + e.Task
		if r.Conversation, err = chats.NewConversation(tx, e.Chat); err != nil {
			return false, err
		}
	}
	if work.Payload, err = r.encode(); err != nil {
		return false, err
	}
	_, err = l.intake.Enqueue(tx, work)
	return err == nil, err
}

// StopErrands stops the fresh errands of one task.
func (c *Coordinator) StopErrands(tx *database.Tx, chat bridges.Chat, task string) error {
	l, err := c.link(chat.Platform)
	if err == nil {
		_, err = l.intake.Interrupt(tx, chat.Key()+" "+task, "")
	}
	return err
}

// OnErrandEnd has f called in the transaction that ends each errand, however it ends.
// That may be the transaction that submits it. OnErrandEnd must not be called after Run.
func (c *Coordinator) OnErrandEnd(f func(*database.Tx, Errand, agentcore.Ended) error) {
	c.onErrandEnd = append(c.onErrandEnd, f)
}

// errandEnded calls those hooks, if the turn was an errand.
func (c *Coordinator) errandEnded(tx *database.Tx, errand *Errand, ended agentcore.Ended) error {
	if errand == nil {
		return nil
	}
	for _, hook := range c.onErrandEnd {
		if err := hook(tx, *errand, ended); err != nil {
			return err
		}
	}
	return nil
}

// isSilence reports whether a text is the silence marker, perhaps after a model's thinking.
// Any turn may give it: a model that has seen an errand in its conversation knows the marker.
func isSilence(text string) bool {
	for _, tag := range []string{"think", "thinking"} {
		if _, rest, ok := strings.Cut(text, "</"+tag+">"); ok && strings.HasPrefix(text, "<"+tag+">") {
			text = rest
		}
	}
	return strings.Trim(text, " \n.`*_\"'") == silence
}
