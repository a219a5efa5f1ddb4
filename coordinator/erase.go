package coordinator

import (
	"errors"
	"slices"
	"strconv"

	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// ErrBusy means that something is being done for a person who is to be erased.
var ErrBusy = errors.New("paws is working for this person right now; wait for that, or stop paws, and try again")

// Erasure says what to erase of one person.
type Erasure struct {
	// Accounts are all the ids that they write under, and Rooms their direct chats.
	Accounts, Rooms []string
	// Running is set if a claim may have a holder.
	Running bool
}

// Erased says what has been erased.
type Erased struct {
	Conversations, Queued int
	// Files are in the spool, for the caller to delete once the transaction has committed.
	Files []string
}

// Erase deletes a person's direct chats, their unfinished work, and what they were overheard to say.
func (c *Coordinator) Erase(tx *database.Tx, e Erasure) (erased Erased, err error) {
	work, err := unfinished(tx)
	for i := 0; i < len(work) && err == nil; i++ {
		err = c.eraseWork(tx, e, work[i], &erased)
	}
	for i := 0; i < len(e.Rooms) && err == nil; i++ {
		err = c.eraseRoom(tx, e.Rooms[i], &erased)
	}
	for more := true; more && err == nil; {
		more, err = chats.Sweep(tx)
	}
	for _, account := range e.Accounts {
		err = errors.Join(err, lanes.Anonymise(tx, account))
	}
	return erased, errors.Join(err, chats.EraseOverheard(tx, e.Accounts), chats.PruneSetups(tx))
}

func (c *Coordinator) eraseWork(tx *database.Tx, e Erasure, w leftover, erased *Erased) error {
	theirs := slices.Contains(e.Accounts, w.Sender) || slices.Contains(e.Accounts, w.Lane) || // an alert's lane is an account
		slices.ContainsFunc(e.Rooms, func(room string) bool { return inRoom(w.Lane, room) })
	if theirs {
		if e.Running && w.State == lanes.Claimed {
			return ErrBusy
		}
		erased.Queued++
		erased.Files = append(erased.Files, c.spooledIn(w.Payload)...)
		return c.withdraw(tx, w, lanes.Done, "erased")
	}
	lines := len(w.Overheard)
	if w.Overheard = slices.DeleteFunc(w.Overheard, func(l chats.Line) bool { return l.By(w.platform, e.Accounts) }); len(w.Overheard) == lines {
		return nil
	}
	payload, err := w.encode()
	return errors.Join(err, lanes.Rewrite(tx, w.ID, payload))
}

func (c *Coordinator) eraseRoom(tx *database.Tx, room string, erased *Erased) error {
	conversations, err := chats.ActivityIn(tx, room)
	if err != nil {
		return err
	}
	for _, a := range conversations {
		if err := errors.Join(
			chats.EachBody(tx, a.ID, func(body string) { erased.Files = append(erased.Files, c.spooledIn(body)...) }),
			c.events.Discard(tx, a.ID), chats.Leave(tx, chats.ParseKey(a.Chat)),
		); err != nil {
			return err
		}
		if !a.Empty {
			erased.Conversations++
		}
		tx.Publish(stopTopic, strconv.FormatInt(a.ID, 10)) // ends what runs for it, such as a shell, which could write to the workspace again
	}
	return chats.EraseSettings(tx, room)
}
