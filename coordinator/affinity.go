package coordinator

import (
	"context"
	"time"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

const (
	// passPatience is how long a turn waits for the process that it prefers, which may be dead.
	passPatience = 2 * time.Second
	homeLife     = time.Hour

	toConnection    = "connection"
	awaitConnection = "waiting for the node that can fetch its files"
	awaitHome       = "waiting for the node that has this chat's shell"
)

// KeepHere has a conversation's turns prefer this process for a while, because it has their shell or the like.
func (c *Coordinator) KeepHere(ctx context.Context, conversation int64) error {
	if !c.DB.Shared() {
		return nil
	}
	return c.DB.Insist(ctx, func(tx *database.Tx) error { return chats.SetHome(tx, conversation, c.node, homeLife) })
}

// leaveHomes spares the next turns their wait for a process that is stopping.
func (c *Coordinator) leaveHomes() {
	if c.DB.Shared() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.DB.Write(ctx, func(tx *database.Tx) error { return chats.ForgetHomes(tx, c.node) }) // or they wait once
	}
}

// acceptPassed has this process take the work that others pass to it.
func (l *link) acceptPassed() {
	l.turns.Accept(l.intake, func(name string) bool { return name == l.node || (name == toConnection && l.holding.Load()) })
	if attended, ok := l.bridge.(bridges.Attended); ok {
		l.sender.Accept(l.outbox, attended.Attends)
	}
}

// cannotFetch reports whether a request has files that only another process can get.
func (l *link) cannotFetch(r request) bool {
	_, tethered := l.bridge.(bridges.Tethered)
	return tethered && len(r.Message.Attachments) > 0 && l.contested() && !l.holding.Load()
}

// unlessElsewhere passes on a turn that another process should run.
func (l *link) unlessElsewhere(begin lanes.Handler) lanes.Handler {
	if !l.DB.Shared() {
		return begin
	}
	return func(tx *database.Tx, claim *lanes.Claim) (lanes.Job, error) {
		r, err := decodeRequest(claim.Item)
		if err != nil || claim.Interrupted || claim.Spent() {
			return begin(tx, claim)
		}
		if l.cannotFetch(r) {
			return nil, claim.Pass(tx, toConnection, awaitConnection, passPatience)
		}
		switch home, err := chats.Home(tx, r.Conversation); {
		case err != nil:
			return nil, err
		case home == "" || home == l.node || claim.Note == awaitConnection:
		case claim.Note != awaitHome && claim.Attempts == 1:
			return nil, claim.Pass(tx, home, awaitHome, passPatience)
		default: // it did not come, or has died at this very turn
			if err := chats.ForgetHome(tx, r.Conversation); err != nil {
				return nil, err
			}
		}
		return begin(tx, claim)
	}
}
