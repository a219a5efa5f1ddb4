package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"paws/internal/database"
)

// Restored says what Restore has done.
type Restored struct {
	Manifest
	// Aside is the folder that now holds the earlier data, if there was any.
	Aside string
}

// Prepare makes unpacked data fit to run. It may refuse the data, and nothing is restored then.
type Prepare func(ctx context.Context, unpacked string, m Manifest) error

// Restore puts an archive into an installation. If that has data, replace must be set,
// and the data is moved aside. It fails with database.ErrLocked while paws has paws.db open.
func Restore(ctx context.Context, in Installation, name string, replace bool, prepare Prepare) (_ Restored, err error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Restored{}, err
	}
	defer file.Close()
	a, err := openArchive(file)
	if err != nil {
		return Restored{}, err
	}
	if err := os.MkdirAll(in.DataDir, 0o700); err != nil {
		return Restored{}, err
	}
	release, err := database.Reserve(ctx, filepath.Join(in.DataDir, mainDatabase))
	if err != nil {
		return Restored{}, err
	}
	defer func() { err = errors.Join(err, release()) }()
	old := a.displaced(in)
	if len(old) > 0 && !replace {
		return Restored{}, fmt.Errorf("%s already has %s; --force moves that aside, and deletes nothing", in.DataDir, strings.Join(old, ", "))
	}
	if err := a.fits(in); err != nil {
		return Restored{}, err
	}
	// Inside the data folder, which may be a mount point with nothing writable beside it.
	scratch, err := os.MkdirTemp(in.DataDir, ".restore-")
	if err != nil {
		return Restored{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if err := a.unpack(ctx, scratch); err != nil {
		return Restored{}, err
	}
	if err := prepare(ctx, filepath.Join(scratch, dataFolder), a.Manifest); err != nil {
		return Restored{}, err
	}
	syscall.Sync() // one call, where each of many small files would wait for the disk
	aside, err := a.install(in, scratch, old)
	return Restored{a.Manifest, aside}, err
}

func (a *archive) fits(in Installation) error {
	switch {
	case a.SharedDatabase && !in.SharedDatabase:
		return errors.New("the backup has no database, because it was made with PostgreSQL; set database_url first")
	case !a.SharedDatabase && in.SharedDatabase:
		return errors.New("the backup has an SQLite database, which paws would not read; take database_url out of the config first")
	}
	var disk syscall.Statfs_t
	if err := syscall.Statfs(in.DataDir, &disk); err != nil {
		return err
	}
	if free := disk.Bavail * uint64(disk.Bsize); a.need > free {
		return fmt.Errorf("the backup unpacks to %d MiB, and %s has room for %d", a.need>>20, in.DataDir, free>>20)
	}
	return nil
}

// sources returns, for each name that the data folder is to have, the entry that supplies it.
// What lay beside the config goes there too, unless the config's folder still has its own.
func (a *archive) sources(in Installation) map[string]string {
	sources := map[string]string{}
	for _, f := range a.files {
		folder, name := path.Split(nameOf(f))
		kept := folder == configFolder+"/" && (a.Has(name) || in.configDir() != "" && exists(filepath.Join(in.configDir(), name)))
		if strings.Count(folder, "/") == 1 && !kept && !slices.Contains(in.ConfigFiles, filepath.Join(in.DataDir, name)) {
			sources[name] = nameOf(f)
		}
	}
	return sources
}

// displaced lists what has to leave the data folder. Files that are not paws's stay.
func (a *archive) displaced(in Installation) []string {
	names := []string{persona, "skills", "workspaces", "media", "undo", "browser", "credentials"}
	for _, name := range databases() {
		names = append(names, name, name+"-wal", name+"-shm")
	}
	for name := range a.sources(in) {
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !exists(filepath.Join(in.DataDir, name)) })
}

// install moves the old data out and the new in, or else undoes what it has moved.
func (a *archive) install(in Installation, scratch string, old []string) (aside string, err error) {
	if err := os.Chmod(in.DataDir, 0o700); err != nil {
		return "", err
	}
	if len(old) > 0 {
		aside = filepath.Join(in.DataDir, asidePrefix+time.Now().UTC().Format("20060102-150405.000"))
		if err := os.Mkdir(aside, 0o700); err != nil {
			return "", err
		}
	}
	var moves [][2]string
	for _, name := range old {
		moves = append(moves, [2]string{filepath.Join(in.DataDir, name), filepath.Join(aside, name)})
	}
	for name, source := range a.sources(in) {
		moves = append(moves, [2]string{filepath.Join(scratch, source), filepath.Join(in.DataDir, name)})
	}
	for i, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				err = errors.Join(err, os.Rename(done[1], done[0]))
			}
			return "", err
		}
	}
	return aside, syncFolder(in.DataDir)
}
