package subscription

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	maxFile = 256 << 10
	// lockPatience outlasts the request of whoever holds the lock.
	lockPatience = requestTimeout + 15*time.Second
)

var errDamaged = errors.New("is damaged")

// readJSON leaves value alone if there is no file.
func readJSON(path string, value any) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile))
	if err != nil {
		return err
	}
	if json.Unmarshal(data, value) != nil { // its error could quote a token
		return fmt.Errorf("%s %w", path, errDamaged)
	}
	return nil
}

// writeJSON replaces the file, so that a crash or power cut leaves the old or the new one.
func writeJSON(path string, value any) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // or the link would become a second copy
	}
	dir := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(dir))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// locked runs f while no other goroutine or process may change the file. It makes the file's folder.
func locked(ctx context.Context, path string, f func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer func() { _ = lock.Unlock() }()
	return f()
}
