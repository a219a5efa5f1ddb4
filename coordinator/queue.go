package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
)

const maxListed = 500

// Stuck is work that has been set aside: a message with no answer, or a reply that did not, or may not have, arrived.
type Stuck struct {
	ID     int64     `json:"id"`
	Kind   string    `json:"kind"` // "message" or "reply"
	Chat   string    `json:"chat"`
	Person string    `json:"person,omitempty"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
}

// SetAside lists the newest work that has been set aside, newest first.
func (c *Coordinator) SetAside(r database.Reader) (list []Stuck, err error) {
	for _, l := range c.links {
		for kind, q := range map[string]*lanes.Queue{"message": l.intake, "reply": l.outbox} {
			items, err := q.SetAside(r, "", maxListed)
			if err != nil {
				return nil, err
			}
			for _, item := range items {
				reason, _ := splitNote(item.Note)
				list = append(list, Stuck{ID: item.ID, Kind: kind, Chat: item.Lane, Person: item.Sender, Since: item.Settled, Reason: reason})
			}
		}
	}
	slices.SortFunc(list, func(a, b Stuck) int { return cmp.Compare(b.ID, a.ID) })
	return list[:min(len(list), maxListed)], nil
}

// Requeue tries set-aside work again. A reply that may have arrived is sent all the same.
func (c *Coordinator) Requeue(tx *database.Tx, id int64) error {
	return c.mend(tx, id, (*lanes.Queue).Requeue)
}

// Drop gives up on set-aside work for good.
func (c *Coordinator) Drop(tx *database.Tx, id int64) error {
	return c.mend(tx, id, (*lanes.Queue).Drop)
}

func (c *Coordinator) mend(tx *database.Tx, id int64, change func(*lanes.Queue, *database.Tx, int64) (bool, error)) error {
	for _, l := range c.links {
		for _, q := range []*lanes.Queue{l.intake, l.outbox} {
			if found, err := change(q, tx, id); found || err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("nothing with the id %d is set aside", id)
}

// inRoom reports whether a lane is a room's own, or one of its threads' or tasks'.
func inRoom(lane, room string) bool {
	rest, ok := strings.CutPrefix(lane, room)
	return ok && (rest == "" || rest[0] == '/' || rest[0] == ' ')
}

// retry is /retry. It takes the room's newest failure that is the asker's own, or anyone's for an owner.
func (c *Coordinator) retry(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	l, room := c.links[r.Message.Chat.Platform], r.Message.Chat.Room()
	var failed []lanes.Item
	for _, q := range []*lanes.Queue{l.intake, l.outbox} {
		items, err := q.SetAside(tx, room, maxListed)
		if err != nil {
			return commands.Reply{}, err
		}
		for _, item := range items {
			mine := item.Sender == r.Person.ID || r.Person.Role == people.Owner || r.Message.Direct
			if mine && inRoom(item.Lane, room) {
				failed = append(failed, item)
			}
		}
	}
	if len(failed) == 0 {
		return commands.Say("Nothing of yours has failed here.")
	}
	slices.SortFunc(failed, func(a, b lanes.Item) int { return cmp.Compare(a.ID, b.ID) })
	newest := failed[len(failed)-1]
	for _, item := range failed {
		if item.ID == newest.ID || (item.Queue == newest.Queue && item.Lane == newest.Lane && sameAnswer(item.Key, newest.Key)) {
			if err := c.Requeue(tx, item.ID); err != nil {
				return commands.Reply{}, err
			}
		}
	}
	return commands.Say("Trying again what failed %s ago.", tx.Now().Sub(newest.Settled).Round(time.Second))
}
