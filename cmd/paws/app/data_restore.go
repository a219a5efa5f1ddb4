package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"

	"paws/cmd/paws/backup"
	"paws/cmd/paws/control"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/config"
	"paws/internal/database"
)

// InstallationOf says where a config keeps its things.
func InstallationOf(cfg *config.Config) backup.Installation {
	return backup.Installation{DataDir: cfg.DataDir, ConfigFiles: cfg.Files(), SharedDatabase: cfg.DatabaseURL != ""}
}

// RestoreOptions are the choices of "paws restore".
type RestoreOptions struct {
	Force bool
	// Resume says that paws has not run since the backup, so nothing can be said twice.
	Resume bool
}

// Restored says what Restore has done.
type Restored struct {
	backup.Restored
	SetAside int
	// Paused are the tasks whose only run fell between the backup and now.
	Paused []int64
}

var errRunning = errors.New("paws is running on this data; stop it first")

// Restore puts a backup into the config's data folder.
func Restore(ctx context.Context, cfg *config.Config, file string, o RestoreOptions) (r Restored, err error) {
	if _, err := control.Dial(cfg.DataDir); err == nil {
		return r, errRunning
	}
	r.Restored, err = backup.Restore(ctx, InstallationOf(cfg), file, o.Force, func(ctx context.Context, unpacked string, m backup.Manifest) error {
		staged := *cfg
		staged.DataDir = unpacked
		if cfg.DatabaseURL != "" { // a node may have a data folder of its own
			if nodes, err := ProbeVolumes(ctx, &staged); err != nil || len(nodes) > 0 {
				return cmp.Or(err, errRunning)
			}
		}
		a, err := Open(ctx, &staged, Offline, io.Discard) // which upgrades an older database, and refuses a newer one
		if err != nil {
			return err
		}
		return errors.Join(a.db.Write(ctx, func(tx *database.Tx) (err error) {
			if err := coordinator.MoveSpool(tx, filepath.Join(m.DataDir, "media"), filepath.Join(cfg.DataDir, "media")); err != nil || o.Resume {
				return err
			}
			if r.SetAside, err = a.coordinator.DoubtThePast(tx); err == nil {
				r.Paused, err = a.skipPastRuns(tx)
			}
			return err
		}), a.Close())
	})
	switch {
	case errors.Is(err, database.ErrLocked):
		err = errRunning
	case errors.Is(err, database.ErrNewer):
		err = errors.New("the backup is from a newer version of paws; upgrade paws first")
	}
	return r, err
}

// skipPastRuns passes over the occurrences that may have run since the backup. It returns the tasks that have no other.
func (a *App) skipPastRuns(tx *database.Tx) (paused []int64, err error) {
	err = eachTask(tx, schedule.Filter{}, func(t schedule.Task) error {
		if t.Next.IsZero() || t.Next.After(tx.Now()) {
			return nil
		}
		_, err := a.tasks.Apply(tx, taskOperator(), schedule.Change{ID: t.ID, Action: schedule.Pause})
		last := t.Timing.Next(tx.Now()).IsZero()
		if err == nil && !last {
			_, err = a.tasks.Apply(tx, taskOperator(), schedule.Change{ID: t.ID, Action: schedule.Resume})
		}
		if _, refused := errors.AsType[people.Refusal](err); refused || last && err == nil {
			paused, err = append(paused, t.ID), nil
		}
		return err
	})
	return paused, err
}

func eachTask(r database.Reader, f schedule.Filter, each func(schedule.Task) error) error {
	for {
		page, err := schedule.List(r, f)
		if len(page) == 0 || err != nil {
			return err
		}
		for _, t := range page {
			if err := each(t); err != nil {
				return err
			}
			f.After = t.ID
		}
	}
}
