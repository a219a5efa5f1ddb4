// Package backup writes a data folder into one archive, and puts one back.
//
// An archive is a zip file with the folder under data/, a persona that lies
// beside the config under config/, and a manifest. It appears whole or not at all. No link
// is followed in either direction. A restore changes nothing until the whole archive has
// been unpacked and checked, and it deletes nothing.
package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// format counts the changes that an older paws could not restore.
	format = 1

	manifestName = "manifest.json"
	dataFolder   = "data"
	configFolder = "config"
	mainDatabase = "paws.db"
	persona      = "PERSONA.md"
	asidePrefix  = "before-restore-"

	maxDepth = 200
	maxLink  = 4096
)

// Installation is where a paws keeps its things.
type Installation struct {
	DataDir string
	// ConfigFiles are the config and its .env, which stay out of every archive.
	ConfigFiles []string
	// SharedDatabase is set if PostgreSQL takes the place of paws.db.
	SharedDatabase bool
}

// Manifest describes an archive.
type Manifest struct {
	Format         int       `json:"format"`
	Version        string    `json:"paws_version"`
	Created        time.Time `json:"created"`
	DataDir        string    `json:"data_dir"`
	SharedDatabase bool      `json:"shared_database,omitempty"`
	// Entries are by name, escaped as in a URL, since a file's name need not be text.
	Entries map[string]Entry `json:"entries"`
}

// Entry describes a file, a folder or a link, whose content is its target.
type Entry struct {
	Mode   fs.FileMode `json:"mode"`
	SHA256 string      `json:"sha256"`
}

// Has reports whether the archive holds something of that name in the data folder.
func (m Manifest) Has(name string) bool {
	_, ok := m.Entries[escape(path.Join(dataFolder, name))]
	return ok
}

func escape(name string) string { return (&url.URL{Path: name}).EscapedPath() }

func databases() []string { return []string{mainDatabase, "whatsapp.db"} }

// transient reports whether an entry of the data folder is never archived as it stands.
func transient(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc(append(databases(), ".", asidePrefix), hasPrefix) ||
		slices.Contains([]string{"control.sock", "chat.log", "undo", "browser", "lost+found"}, name)
}

// inWorkspace reports whether an entry lies where a chat's tools write. Nothing trusts
// a link there, and many lead out, such as a Python environment's.
func inWorkspace(name string) bool {
	rest, ok := strings.CutPrefix(name, dataFolder+"/workspaces/")
	return ok && strings.Contains(rest, "/")
}

// leadsOut reports whether the link at name, directly or through others, leaves the root.
func leadsOut(root *os.Root, name, target string) bool {
	_, err := root.Stat(name)
	return path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// interruptible is a reader that ends with its context.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(data []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(data)
}

func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}
