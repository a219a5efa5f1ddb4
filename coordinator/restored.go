package coordinator

import (
	"strings"

	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// MoveSpool has stored events and replies look for their files in another folder.
func MoveSpool(tx *database.Tx, from, to string) error {
	if from == to {
		return nil
	}
	old, with := spoolMark(from), spoolMark(to)
	items, err := lanes.Unfinished(tx)
	for i := 0; i < len(items) && err == nil; i++ {
		if strings.Contains(items[i].Payload, old) {
			err = lanes.Rewrite(tx, items[i].ID, strings.ReplaceAll(items[i].Payload, old, with))
		}
	}
	if err != nil {
		return err
	}
	return chats.ReplaceInBodies(tx, old, with)
}

// DoubtThePast is for a database from a backup, after which paws may have gone on. It sets
// aside all open work, and keeps the bridges from reading what has been written since. So
// nothing is said or done a second time unless someone asks. It returns how much it set aside.
func (c *Coordinator) DoubtThePast(tx *database.Tx) (setAside int, err error) {
	work, err := unfinished(tx)
	for _, w := range work {
		if w.State != lanes.SetAside && err == nil {
			err = c.withdraw(tx, w, lanes.SetAside, "it was open at the time of the backup, and may have been dealt with since")
			setAside++
		}
	}
	if err != nil {
		return 0, err
	}
	return setAside, chats.ForgetPositions(tx)
}
