package fileeditor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"paws/agentcore/sandbox"
)

const (
	maxLinks = 40
	maxDepth = 64
)

var (
	errOutside = errors.New("the path is outside the workspace; give one relative to it, such as notes/todo.md")
	errLinkOut = errors.New("a symbolic link on the path leads outside the workspace; use a file inside it")
	errMissing = errors.New("no such file; view the folder to see what is there, or use create")
)

type workspace struct {
	root                *os.Root
	givenPath, realPath string
}

func openWorkspace(folder string) (*workspace, error) {
	if folder == "" {
		return nil, errors.New("this conversation has no workspace")
	}
	var w workspace
	var err error
	if w.givenPath, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	if err = os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	if w.realPath, err = filepath.EvalSymlinks(w.givenPath); err != nil {
		return nil, err
	}
	w.root, err = os.OpenRoot(w.realPath)
	return &w, err
}

func (w *workspace) close() { _ = w.root.Close() }

// relative takes the workspace's own path off an absolute name.
func (w *workspace) relative(name string) (string, bool) {
	name = filepath.ToSlash(name)
	if !path.IsAbs(name) && !filepath.IsAbs(name) {
		return name, true
	}
	for _, top := range [...]string{w.realPath, w.givenPath, sandbox.WorkspacePath} {
		if rest, ok := strings.CutPrefix(name+"/", strings.TrimSuffix(filepath.ToSlash(top), "/")+"/"); ok {
			return strings.TrimLeft(rest, "/"), true
		}
	}
	return "", false
}

// resolve returns the one name, free of links and dots, that name stands for. The file need not
// exist. os.Root confines every access anyway; this name is for the owner rule and the history,
// and lets a write replace a link's target rather than the link.
func (w *workspace) resolve(name string) (string, error) {
	name, ok := w.relative(name)
	if !ok || name == "~" || strings.HasPrefix(name, "~/") {
		return "", errOutside
	}
	resolved, links, outside := ".", 0, errOutside
	for name != "" {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := path.Join(resolved, part)
		if next == ".." {
			return "", outside
		}
		if strings.Count(next, "/") >= maxDepth {
			return "", fmt.Errorf("the path is more than %d folders deep; use a shorter one", maxDepth)
		}
		info, err := w.root.Lstat(next)
		if errors.Is(err, syscall.ENOTDIR) {
			return "", fmt.Errorf("%s is a file, not a folder; correct the path", resolved)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return "", errors.New("the path's symbolic links form a loop; use the file's own path")
		}
		target, err := w.root.Readlink(next)
		if err != nil {
			return "", err
		}
		if filepath.IsAbs(target) {
			resolved = "."
		}
		if target, ok = w.relative(target); !ok {
			return "", errLinkOut
		}
		name, outside = target+"/"+name, errLinkOut
	}
	return resolved, nil
}

// openParent opens the folder of a resolved name, and makes it if need be. It follows no link,
// so a command that swaps one in meanwhile cannot steer a write past the owner rule.
func (w *workspace) openParent(name string) (*os.Root, error) {
	folder, err := w.root.OpenRoot(".")
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		if err != nil || part == "." {
			break
		}
		parent := folder
		folder, err = OpenChild(parent, part)
		_ = parent.Close()
	}
	return folder, err
}

// OpenChild opens a folder that lies directly in parent, and makes it if need be. It refuses a link.
func OpenChild(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.Mkdir(name, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	child, err := parent.OpenRoot(name + "/.") // the dot makes anything but a folder fail at once
	if err != nil {
		return nil, err
	}
	opened, openedErr := child.Stat(".")
	named, namedErr := parent.Lstat(name)
	if openedErr != nil || namedErr != nil || !os.SameFile(opened, named) {
		_ = child.Close()
		return nil, errors.New("a folder on the path changed meanwhile; try again")
	}
	return child, nil
}

// missingParents counts the folders that writing name would make.
func (w *workspace) missingParents(name string) int {
	count := 0
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if _, err := w.root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		count++
	}
	return count
}
