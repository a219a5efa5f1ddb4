package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"paws/internal/database"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, folder, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
	must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
}

func openDB(t *testing.T, in Installation) *database.DB {
	t.Helper()
	schema := fstest.MapFS{"schema/001.sql": {Data: []byte(`CREATE TABLE moves (amount BIGINT, pad TEXT)`)}}
	db, err := database.Open(t.Context(), filepath.Join(in.DataDir, mainDatabase), database.Schema{Name: "test", Files: schema})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func stopped(t *testing.T) Installation {
	in := Installation{DataDir: t.TempDir()}
	must(t, openDB(t, in).Close())
	return in
}

func backUp(t *testing.T, in Installation) (string, Written) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "b.zip")
	written, err := Write(t.Context(), in, file, "v1", false)
	must(t, err)
	return file, written
}

func restore(t *testing.T, in Installation, file string, replace bool) (Restored, error) {
	return Restore(t.Context(), in, file, replace, func(context.Context, string, Manifest) error { return nil })
}

// listing describes a folder without its databases and their locks.
func listing(t *testing.T, folder string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, folder)
		if err != nil || name == "" || strings.HasPrefix(name, "/paws.db") {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			must(t, err)
			content = fmt.Sprint(string(data), info.ModTime().Unix())
		}
		all[name] = fmt.Sprint(info.Mode(), content)
		return nil
	}))
	return all
}

func TestFilesComeBackAsTheyWereAndNoLinkIsFollowed(t *testing.T) {
	in, outside := stopped(t), t.TempDir()
	put(t, outside, "private", "not paws's")
	for _, name := range []string{"PERSONA.md", "media/1", "credentials/a.json", "skills/a/SKILL.md", "workspaces/w/.git/x", "workspaces/w/caf\xe9 \\ %41\n"} {
		put(t, in.DataDir, name, name)
	}
	at := func(name string) string { return filepath.Join(in.DataDir, name) }
	must(t, errors.Join(
		os.Mkdir(at("workspaces/w/empty"), 0o700), os.Chmod(at("workspaces/w/.git/x"), 0o700), os.Chtimes(at("media/1"), time.Unix(1e9, 0), time.Unix(1e9, 0)),
		os.Symlink(outside, at("workspaces/w/out")), os.Symlink("a", at("skills/b")),
	))
	want := listing(t, in.DataDir)
	in.ConfigFiles = []string{at("config.yaml")}
	put(t, in.DataDir, "config.yaml", "a token")
	put(t, in.DataDir, "paws.db.before-upgrade-1", "")
	must(t, errors.Join(os.Symlink(outside, at("skills/c")), syscall.Mkfifo(at("workspaces/w/pipe"), 0o600)))

	file, written := backUp(t, in)
	if len(written.LeftOut) != 1 || !strings.Contains(written.LeftOut[0], "skills/c") {
		t.Errorf("left out %q", written.LeftOut)
	}
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 || len(listing(t, filepath.Dir(file))) != 1 {
		t.Errorf("the backup is %v, %v, or not alone", info, err)
	}
	other := Installation{DataDir: filepath.Join(t.TempDir(), "new")}
	_, err := restore(t, other, file, false)
	must(t, err)
	if got := listing(t, other.DataDir); !maps.Equal(got, want) {
		t.Errorf("restored\n%q, not\n%q", got, want)
	}
}

func TestAPersonaBesideTheConfigIsRestoredOnlyIfItIsGone(t *testing.T) {
	in, folder := stopped(t), t.TempDir()
	in.ConfigFiles = []string{filepath.Join(folder, "config.yaml")}
	put(t, folder, persona, "a cat")
	file, _ := backUp(t, in)
	for files, want := range map[*[]string]int{&in.ConfigFiles: 0, new([]string): 1} {
		other := Installation{DataDir: t.TempDir(), ConfigFiles: *files}
		_, err := restore(t, other, file, false)
		if got := listing(t, other.DataDir); err != nil || len(got) != want {
			t.Errorf("with the config %q, restored %q, %v", *files, got, err)
		}
	}
}

func TestABackupOfARunningServiceIsConsistent(t *testing.T) {
	in := Installation{DataDir: t.TempDir()}
	db := openDB(t, in)
	ctx, stop := context.WithCancel(t.Context())
	var work sync.WaitGroup
	defer work.Wait()
	defer stop()
	wrote := make(chan struct{}, 1)
	put(t, in.DataDir, "workspaces/w/keep", "")
	work.Go(func() {
		for busy := filepath.Join(in.DataDir, "workspaces/w/busy"); ctx.Err() == nil; {
			if err := db.Write(t.Context(), func(tx *database.Tx) error {
				return errors.Join(tx.Exec(`INSERT INTO moves VALUES (1, hex(randomblob(3000)))`), tx.Exec(`INSERT INTO moves VALUES (-1, '')`))
			}); err != nil {
				t.Error(err)
			}
			_, _, _ = os.RemoveAll(busy), os.Mkdir(busy, 0o700), os.WriteFile(busy+"/file", make([]byte, 1<<16), 0o600)
			select {
			case wrote <- struct{}{}:
			default:
			}
		}
	})
	for range 3 {
		<-wrote
		file, _ := backUp(t, in)
		other := Installation{DataDir: t.TempDir()}
		_, err := restore(t, other, file, false)
		must(t, err)
		var rows, sum int
		if _, err := openDB(t, other).Get(`SELECT count(*), sum(amount) FROM moves`, nil, &rows, &sum); err != nil || rows == 0 || sum != 0 {
			t.Errorf("%d rows sum to %d, %v", rows, sum, err)
		}
	}
}

func TestNothingIsOverwrittenUnasked(t *testing.T) {
	in := stopped(t)
	put(t, in.DataDir, "media/1", "old")
	file, _ := backUp(t, in)
	for target, want := range map[string]string{file: "--force", filepath.Dir(file): "not a regular file", in.DataDir + "/media/b.zip": "inside the data folder"} {
		if _, err := Write(t.Context(), in, target, "", false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("a backup to %s: %v", target, err)
		}
	}
	put(t, in.DataDir, "media/1", "new")
	put(t, in.DataDir, "notes.txt", "the user's")
	before := listing(t, in.DataDir)
	db := openDB(t, in)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Restore(ctx, in, file, true, nil); !errors.Is(err, database.ErrLocked) {
		t.Errorf("while it runs: %v", err)
	}
	must(t, db.Close())
	if _, err := restore(t, in, file, false); err == nil || !strings.Contains(err.Error(), "--force") {
		t.Errorf("unforced: %v", err)
	}
	if _, err := Restore(t.Context(), in, file, true, func(context.Context, string, Manifest) error { return database.ErrNewer }); !errors.Is(err, database.ErrNewer) {
		t.Errorf("refused by prepare: %v", err)
	}
	if _, err := restore(t, Installation{DataDir: in.DataDir, SharedDatabase: true}, file, true); err == nil {
		t.Error("SQLite was restored for PostgreSQL")
	}
	if got := listing(t, in.DataDir); !maps.Equal(got, before) {
		t.Fatalf("a refusal left %q", got)
	}
	restored, err := restore(t, in, file, true)
	must(t, err)
	now, aside := listing(t, in.DataDir), listing(t, restored.Aside)
	if !strings.Contains(now["/media/1"], "old") || aside["/media/1"] != before["/media/1"] || now["/notes.txt"] != before["/notes.txt"] {
		t.Errorf("restored %q", now)
	}
}

func TestAnUnsoundArchiveRestoresNothing(t *testing.T) {
	sound, err := os.ReadFile(filepath.Join(stopped(t).DataDir, mainDatabase))
	must(t, err)
	type entry struct {
		name    string
		mode    fs.FileMode
		content string
	}
	const dir, link = fs.ModeDir | 0o700, fs.ModeSymlink | 0o777
	workspace := []entry{{"data/workspaces", dir, ""}, {"data/workspaces/w", dir, ""}, {"data/workspaces/w/l", link, "../../.."}}
	for name, c := range map[string]struct {
		entries []entry
		edit    func(*Manifest)
		want    string
	}{
		"sound":          {entries: workspace},
		"parent":         {entries: []entry{{"data/../../x", 0o600, ""}}, want: "leads out"},
		"absolute":       {entries: []entry{{"/x", 0o600, ""}}, want: "leads out"},
		"through a link": {entries: slices.Concat(workspace, []entry{{"data/workspaces/w/l/x", 0o600, ""}}), want: "leads out"},
		"link":           {entries: []entry{{"data/media", link, "../.."}}, want: "leads out"},
		"chain of links": {entries: slices.Concat([]entry{{"data/media", link, "workspaces/w/l"}}, workspace), want: "leads out"},
		"pipe":           {entries: []entry{{"data/x", fs.ModeNamedPipe, ""}}, want: "does not belong"},
		"log":            {entries: []entry{{"data/paws.db-wal", 0o600, ""}}, want: "does not belong"},
		"config":         {entries: []entry{{"config/config.yaml", 0o600, ""}}, want: "does not belong"},
		"twice":          {entries: []entry{{"data/x", 0o600, ""}, {"data/x", 0o600, ""}}, want: "not as the manifest"},
		"database":       {entries: []entry{{"data/whatsapp.db", 0o600, string(sound[:len(sound)-4096]) + strings.Repeat("x", 4096)}}, want: "whatsapp.db"},
		"missing":        {edit: func(m *Manifest) { m.Entries["data/x"] = Entry{} }, want: "missing"},
		"checksum":       {edit: func(m *Manifest) { m.Entries["data/paws.db"] = Entry{0o600, "00"} }, want: "checksum"},
		"newer":          {edit: func(m *Manifest) { m.Format++ }, want: "newer version"},
		"PostgreSQL":     {edit: func(m *Manifest) { m.SharedDatabase = true }, want: "database_url"},
	} {
		t.Run(name, func(t *testing.T) {
			var archive bytes.Buffer
			w := newWriter(t.Context(), Installation{}, &archive)
			for _, e := range append([]entry{{"data/paws.db", 0o600, string(sound)}}, c.entries...) {
				must(t, w.add(e.name, e.mode, w.Created, strings.NewReader(e.content)))
			}
			if c.edit != nil {
				c.edit(&w.Manifest)
			}
			out, err := w.archive.Create(manifestName)
			must(t, err)
			must(t, errors.Join(json.NewEncoder(out).Encode(w.Manifest), w.archive.Close()))
			folder := t.TempDir()
			put(t, folder, "b.zip", archive.String())
			_, err = restore(t, Installation{DataDir: folder + "/data"}, folder+"/b.zip", false)
			if c.want == "" {
				must(t, err)
				return
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			for name := range listing(t, folder) {
				if !slices.Contains([]string{"/b.zip", "/data", "/data/paws.db.lock"}, name) {
					t.Errorf("it left %s", name)
				}
			}
		})
	}
}

func TestACutOrChangedFileIsRefused(t *testing.T) {
	file, _ := backUp(t, stopped(t))
	whole, err := os.ReadFile(file)
	must(t, err)
	changed := slices.Clone(whole)
	changed[100] ^= 1
	for _, content := range [][]byte{nil, whole[:len(whole)/2], whole[:len(whole)-1], changed} {
		must(t, os.WriteFile(file, content, 0o600))
		if _, err := restore(t, Installation{DataDir: t.TempDir()}, file, false); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d of %d bytes: %v", len(content), len(whole), err)
		}
	}
}

func TestExpansionIsBounded(t *testing.T) {
	f := &zip.File{FileHeader: zip.FileHeader{Name: "data/x", CompressedSize64: 1000, UncompressedSize64: 1 << 40}}
	a := &archive{Manifest: Manifest{Entries: map[string]Entry{f.Name: {Mode: f.Mode()}}}, files: []*zip.File{f}}
	if err := a.checkEntries(2000); !errors.Is(err, ErrDamaged) {
		t.Errorf("an impossible ratio: %v", err)
	}
	f.CompressedSize64, f.UncompressedSize64 = 1<<52, 1<<62
	must(t, a.checkEntries(1<<53))
	if err := a.fits(Installation{DataDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "has room for") {
		t.Errorf("more than the disk holds: %v", err)
	}
}
