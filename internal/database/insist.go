package database

import (
	"context"
	"errors"
	"time"
)

// Insist is Write for a record of something that has already happened. It makes its
// first try even if ctx has ended, and while the storage fails, as on a full disk, it
// tries again until ctx ends. So f may run more than once.
func (db *DB) Insist(ctx context.Context, f func(*Tx) error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := db.Write(context.Background(), f) //nolint:contextcheck // see above
		if !errors.Is(err, ErrUnavailable) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
