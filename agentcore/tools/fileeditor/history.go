package fileeditor

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The oldest snapshots go when a bound is passed.
const (
	undosPerFile      = 10
	undosPerWorkspace = 200
	bytesPerWorkspace = 32 << 20
)

// snapshotHeader is the first line of a snapshot's file. The earlier text follows it.
const snapshotHeader = "%t %o %s %d\n"

// history holds one workspace's snapshots, each in a file named SEQUENCE-DIGEST after the edited path.
type history struct{ root *os.Root }

// snapshot is what it takes to undo an edit.
type snapshot struct {
	before      file
	after       string // the digest of the text that the edit wrote
	madeFolders int
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// HistoryFolder returns where a workspace's snapshots are kept. The workspace need not exist.
func HistoryFolder(undoFolder, workspace string) string {
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	return filepath.Join(undoFolder, digest(workspace))
}

func openHistory(undoFolder, workspacePath string) (*history, error) {
	if undoFolder == "" {
		return nil, errors.New("no folder is set up for undo history, so files cannot be changed")
	}
	folder := HistoryFolder(undoFolder, workspacePath)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, historyError(err)
	}
	root, err := os.OpenRoot(folder)
	return &history{root}, historyError(err)
}

// historyError keeps the model from blaming the file that it named.
func historyError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("nothing was changed, as the undo history is unusable; tell the user: " + cause(err).Error())
}

// cause drops the path from an error, as it may be the host's or a temporary file's.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func (h *history) close() { _ = h.root.Close() }

func (h *history) newestFirst() ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(h.root.FS(), ".")
	slices.Reverse(entries)
	return entries, historyError(err)
}

// save stores a snapshot of name, and returns the file that holds it.
func (h *history) save(name string, s snapshot) (string, error) {
	entries, err := h.newestFirst()
	if err != nil {
		return "", err
	}
	sequence := 0
	if len(entries) > 0 {
		number, _, _ := strings.Cut(entries[0].Name(), "-")
		sequence, _ = strconv.Atoi(number) // 0 for a temporary file, which sorts oldest
	}
	key := digest(name)
	saved := fmt.Sprintf("%012d-%s", sequence+1, key)
	text := fmt.Sprintf(snapshotHeader, s.before.exists, uint32(s.before.mode), s.after, s.madeFolders) + s.before.text
	if err := writeAtomically(h.root, saved, text, 0o600); err != nil {
		return "", historyError(err)
	}
	h.prune(entries, key, int64(len(text)))
	return saved, nil
}

// prune makes room among the older entries for a new snapshot. What it fails to remove goes next time.
func (h *history) prune(older []fs.DirEntry, key string, size int64) {
	kept, keptOfFile := 1, 1
	for _, entry := range older {
		if strings.HasSuffix(entry.Name(), key) {
			if keptOfFile++; keptOfFile > undosPerFile {
				_ = h.root.Remove(entry.Name())
				continue
			}
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		if kept++; kept > undosPerWorkspace || size > bytesPerWorkspace || strings.HasPrefix(entry.Name(), ".") {
			_ = h.root.Remove(entry.Name())
		}
	}
}

// latest returns the newest snapshot of name, and the file that holds it.
func (h *history) latest(name string) (saved string, s snapshot, err error) {
	entries, err := h.newestFirst()
	if err != nil {
		return "", s, err
	}
	key := digest(name)
	i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), key) })
	if i < 0 {
		return "", s, fmt.Errorf("no edit of this file is left to undo (at most %d are kept); use str_replace or create", undosPerFile)
	}
	data, err := h.root.ReadFile(entries[i].Name())
	if err != nil {
		return "", s, historyError(err)
	}
	header, text, _ := strings.Cut(string(data), "\n")
	s.before.text = text
	_, err = fmt.Sscanf(header+"\n", snapshotHeader, &s.before.exists, &s.before.mode, &s.after, &s.madeFolders)
	return entries[i].Name(), s, historyError(err)
}
