package coordinator

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"paws/agentcore"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// leftover is an item that is open or set aside, on any platform. A reply's request is zero.
type leftover struct {
	lanes.Item
	request
	kind, platform string // as in the queue's name
}

func unfinished(r database.Reader) (work []leftover, err error) {
	items, err := lanes.Unfinished(r)
	for _, item := range items {
		w := leftover{Item: item}
		if w.kind, w.platform, _ = strings.Cut(item.Queue, ":"); w.kind != "outbox" {
			w.request, _ = decodeRequest(item) // one that cannot be read needs nothing
		}
		work = append(work, w)
	}
	return work, err
}

// withdraw settles work from outside its turn, and closes what the turn had open.
func (c *Coordinator) withdraw(tx *database.Tx, w leftover, as lanes.State, note string) error {
	queue := lanes.NewQueue(w.Queue, lanes.Policy{})
	if l, ok := c.links[w.platform]; ok { // whose own queue wakes its worker
		if own, ok := map[string]*lanes.Queue{"intake": l.intake, "commands": l.commands, "outbox": l.outbox}[w.kind]; ok {
			queue = own
		}
	}
	if err := queue.Withdraw(tx, w.Item, as, note); err != nil || w.kind != "intake" || w.State == lanes.SetAside {
		return err
	}
	turn := turnID(w.platform, w.Key)
	err := errors.Join(c.Ledger.Abandon(tx, turn), chats.ForgetApproval(tx, turn), chats.SetPreview(tx, turn, ""), c.closeTurn(tx, w))
	if err != nil {
		return err
	}
	return c.errandEnded(tx, w.Errand, agentcore.Ended{Ending: agentcore.Stopped})
}

// closeTurn ends a turn that has begun. Left unanswered in the conversation, its
// request would be carried out with the next message, perhaps for a second time.
func (c *Coordinator) closeTurn(tx *database.Tx, w leftover) error {
	if w.State == lanes.Waiting {
		return nil
	}
	state, err := chats.Load(tx, w.Conversation)
	if err != nil || state.Status == agentcore.StatusIdle {
		return err
	}
	d := &agentcore.Draft{State: state}
	d.End(agentcore.Stopped, "")
	d.Add(
		agentcore.Message{Ref: w.Message.ID, Text: "[system: the request above has been withdrawn. It may have been carried out already.]"},
		agentcore.Reply{Text: "I will take it up again only if I am asked to."},
	)
	d.End(agentcore.Stopped, "")
	return c.events.Append(tx, w.Conversation, d)
}

// spoolMark is how a stored event or parcel starts to name a file in a spool. No chat
// text can pass for it, since the quotes in a text are escaped.
func spoolMark(dir string) string {
	quoted, _ := json.Marshal(dir + string(filepath.Separator)) // a string cannot fail
	return `"path":` + strings.TrimSuffix(string(quoted), `"`)
}

// spooledIn returns the spool's files that a stored event or parcel names.
func (c *Coordinator) spooledIn(stored string) (paths []string) {
	for _, rest := range strings.Split(stored, spoolMark(c.Spool.Dir))[1:] {
		name, _, _ := strings.Cut(rest, `"`)
		paths = append(paths, filepath.Join(c.Spool.Dir, filepath.Base(name)))
	}
	return paths
}
