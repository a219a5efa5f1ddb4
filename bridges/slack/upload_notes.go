package slack

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"paws/bridges"
	"paws/bridges/catchup"
)

// A file carries no metadata. Instead, its id is stored among the cursors before the one
// call that shows it, and Slack carries that call out only once for an id.
const (
	// uploadPrefix and an Outgoing's key name a cursor whose value is "file-id unix-time".
	uploadPrefix = "upload "
	uploadAge    = 30 * 24 * time.Hour
)

// uploadNotes mirrors those cursors for one Run, so that only its first file reads them.
type uploadNotes struct {
	intake bridges.Intake

	mu    sync.Mutex
	notes map[string]uploadNote // by cursor; nil until read
}

type uploadNote struct {
	id string
	at time.Time
}

// find returns the file id that is stored for a key, if any.
func (u *uploadNotes) find(ctx context.Context, key string) (id string, err error) {
	if u == nil {
		return "", failed(bridges.Unavailable, errors.New("the Slack bridge has not started"))
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.notes == nil {
		notes := map[string]uploadNote{}
		if err := catchup.EachCursor(ctx, u.intake, uploadPrefix, func(c bridges.Cursor) {
			file, at, _ := strings.Cut(c.Value, " ")
			seconds, _ := strconv.ParseInt(at, 10, 64)
			notes[c.Key] = uploadNote{file, time.Unix(seconds, 0)}
		}); err != nil {
			return "", failed(bridges.Unavailable, fmt.Errorf("read the ids of uploads: %w", err))
		}
		u.notes = notes
	}
	return u.notes[uploadPrefix+key].id, nil
}

// keep stores the file id of a key that find was asked for, and deletes the old ones.
func (u *uploadNotes) keep(ctx context.Context, key, id string) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	var stale []bridges.Cursor
	now := time.Now()
	for cursor, note := range u.notes {
		if now.Sub(note.at) > uploadAge {
			stale = append(stale, bridges.Cursor{Key: cursor})
		}
	}
	// If this fails the file is not shown, so it does not matter whether its id was stored.
	if err := u.intake.Admit(ctx, nil, append(stale, bridges.Cursor{Key: uploadPrefix + key, Value: fmt.Sprint(id, " ", now.Unix())})); err != nil {
		return err
	}
	for _, c := range stale {
		delete(u.notes, c.Key)
	}
	u.notes[uploadPrefix+key] = uploadNote{id, now}
	return nil
}
