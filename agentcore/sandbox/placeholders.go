package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
)

// placeholders are the empty files and folders that stand where a protected path does not
// exist, since only what exists can be mounted over. They go when their last user ends.
type placeholders struct {
	mu         sync.Mutex
	workspaces map[string]*held
}

type held struct {
	users int
	made  []string
}

// hold makes what is missing. Call release even after an error.
func (p *placeholders) hold(workspace string, protect []string) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workspaces == nil {
		p.workspaces = map[string]*held{}
	}
	if p.workspaces[workspace] == nil {
		p.workspaces[workspace] = &held{}
	}
	h := p.workspaces[workspace]
	h.users++
	release = func() { p.release(workspace) }
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return release, err
	}
	defer root.Close()
	for _, name := range protect {
		if _, err := root.Lstat(path.Clean(name)); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := makeEmpty(root, name); err != nil {
			return release, err
		}
		h.made = append(h.made, path.Clean(name))
	}
	return release, nil
}

func makeEmpty(root *os.Root, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil || strings.HasSuffix(name, "/") {
		return err
	}
	f, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return f.Close()
}

func (p *placeholders) release(workspace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.workspaces[workspace]
	if h.users--; h.users > 0 {
		return
	}
	delete(p.workspaces, workspace)
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range slices.Backward(h.made) {
		if info, err := root.Lstat(name); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = root.Remove(name) // a folder that an owner has filled stays
		}
	}
}
