package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"paws/accounting"
	"paws/agentcore/tools/browser"
	"paws/agentcore/tools/fileeditor"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/coordinator/memory"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/database"
)

// ForgetRequest names a person by any of their accounts.
type ForgetRequest struct {
	Account string
	// Chats are further rooms to erase as theirs.
	Chats []string
}

// Subject is what paws has of a person.
type Subject struct {
	ID, Name string
	Accounts []string
	// Direct are the rooms that are erased, and Shared those that keep the person's words.
	Direct, Shared []string
	Notes, Tasks   int
	// Allowed is set if they can write to paws afterwards.
	Allowed bool
}

// Forgotten says what has been erased.
type Forgotten struct {
	Conversations, Queued, Notes int
	// Copies are the files in the data folder that hold data from before.
	Copies []string
}

func (a *App) subject(r database.Reader, request ForgetRequest) (s Subject, err error) {
	account, err := readAccount(request.Account)
	if err != nil {
		return s, err
	}
	p, err := a.personOf(r, account)
	if err != nil {
		return s, err
	}
	s = Subject{ID: p.ID, Accounts: p.Accounts, Allowed: p.Role > people.Stranger}
	if s.Direct, s.Shared, err = a.roomsOf(r, p); err != nil {
		return s, err
	}
	for _, room := range request.Chats {
		if found, err := chats.ActivityIn(r, room); err != nil || len(found) == 0 || chats.ParseKey(room).Room() != room || room == "" {
			return s, errors.Join(err, fmt.Errorf("there is no chat %q; \"paws conversations\" lists them", room))
		}
		if !slices.Contains(s.Direct, room) {
			s.Direct = append(s.Direct, room)
		}
	}
	s.Shared = slices.DeleteFunc(s.Shared, func(room string) bool { return slices.Contains(s.Direct, room) })
	notes, err := memory.List(r, memory.OfPerson(p.ID))
	s.Notes = len(notes)
	if err == nil {
		s.Name, err = a.coordinator.People.Name(r, p.ID)
	}
	return s, errors.Join(err, eachTask(r, schedule.Filter{Person: p.ID}, func(schedule.Task) error {
		s.Tasks++
		return nil
	}))
}

func (a *App) forget(ctx context.Context, request ForgetRequest) (f Forgotten, err error) {
	var s Subject
	var erased coordinator.Erased
	if err := a.db.Write(ctx, func(tx *database.Tx) (err error) {
		if s, err = a.subject(tx, request); err != nil {
			return err
		}
		// On WhatsApp a direct chat's name is an account's, and may be an alias that the person is overheard under.
		e := coordinator.Erasure{Accounts: slices.Concat(s.Accounts, s.Direct), Rooms: s.Direct, Running: a.mode != Offline || a.db.Shared()}
		if erased, err = a.coordinator.Erase(tx, e); err != nil {
			return err
		}
		f.Notes, err = memory.Erase(tx, s.ID)
		for _, room := range s.Direct {
			err = errors.Join(err, memory.EraseIndex(tx, room))
		}
		return errors.Join(err, a.tasks.Erase(tx, s.ID), accounting.Anonymise(tx, s.ID, s.Direct...), a.coordinator.People.Erase(tx, s.ID))
	}); err != nil {
		return f, err
	}
	f.Conversations, f.Queued = erased.Conversations, erased.Queued
	for _, room := range s.Direct {
		erased.Files = append(erased.Files, a.filesOf(room)...)
	}
	for _, path := range erased.Files {
		if failed := removeAll(path); failed != nil {
			err = errors.Join(err, fmt.Errorf("the records are erased, but delete %s yourself: %w", path, failed))
		}
	}
	if failed := a.db.Scrub(context.WithoutCancel(ctx)); failed != nil {
		err = errors.Join(err, fmt.Errorf("the records are erased, but the database's file may have traces; run this again: %w", failed))
	}
	entries, listErr := os.ReadDir(a.cfg.DataDir)
	for _, entry := range entries {
		if a.isCopy(entry.Name()) {
			f.Copies = append(f.Copies, a.path(entry.Name()))
		}
	}
	return f, errors.Join(err, listErr)
}

// isCopy reports whether an entry of the data folder holds an earlier state of the database. The
// hidden ones are left by a command that was killed, and SQLite's files by "paws migrate".
func (a *App) isCopy(name string) bool {
	prefixes := []string{databaseFile + ".before-upgrade-", "before-restore-", ".restore-", ".migrate-"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		a.db.Shared() && (name == databaseFile || name == databaseFile+"-wal")
}

// filesOf returns a room's workspace, its browser profile, and the file editor's undo history.
func (a *App) filesOf(room string) []string {
	workspace := coordinator.Workspace(a.coordinator.Workspaces, room)
	return []string{workspace, browser.ProfileFolder(a.path("browser"), workspace), fileeditor.HistoryFolder(a.path("undo"), workspace)}
}

// removeAll also empties read-only folders, such as Go's module cache. It follows no link.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // or removing it fails, and says so
		}
		return nil
	})
	return os.RemoveAll(path)
}
