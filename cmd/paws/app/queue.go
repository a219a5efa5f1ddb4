package app

import (
	"context"

	"paws/cmd/paws/control"
	"paws/coordinator"
	"paws/internal/database"
)

// The control calls about work that has been set aside. The last two take its id.
const (
	QueueCall   = "queue" // to []coordinator.Stuck
	RequeueCall = "queue.retry"
	DropCall    = "queue.drop"
)

func (a *App) addQueue() error {
	control.Handle(a.control, QueueCall, func(context.Context, struct{}) ([]coordinator.Stuck, error) { return a.coordinator.SetAside(a.db) })
	for name, change := range map[string]func(*database.Tx, int64) error{RequeueCall: a.coordinator.Requeue, DropCall: a.coordinator.Drop} {
		control.Handle(a.control, name, func(ctx context.Context, id int64) (struct{}, error) {
			return struct{}{}, a.db.Write(ctx, func(tx *database.Tx) error { return change(tx, id) })
		})
	}
	return nil
}
