package fileeditor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// Open opens a regular file of a workspace for reading. It takes names as the tool does,
// and its errors are fit for the model.
func Open(folder, name string) (*os.File, error) {
	w, err := openWorkspace(folder)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if name, err = w.resolve(name); err != nil {
		return nil, err
	}
	if err := checkFile(w.root.Stat(name)); err != nil && !errors.Is(err, errTooLarge) { // that limit is for editing
		return nil, err
	}
	return openWithoutWaiting(w.root, name)
}

// Deposit stores content as a new file in a workspace, under the given name or a
// numbered one if that is taken, and returns the name. It follows no link.
func Deposit(folder, name string, content io.Reader) (string, error) {
	w, err := openWorkspace(folder)
	if err != nil {
		return "", err
	}
	defer w.close()
	if err := w.refuseInstructions(name); err != nil {
		return "", err
	}
	parent, err := w.openParent(name)
	if err != nil {
		return "", err
	}
	defer parent.Close()
	ending := path.Ext(name)
	stem := strings.TrimSuffix(name, ending)
	for n := 2; ; n++ {
		file, err := parent.OpenFile(path.Base(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s-%d%s", stem, n, ending)
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = io.Copy(file, content)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", errors.Join(err, parent.Remove(path.Base(name)))
		}
		return name, nil
	}
}
