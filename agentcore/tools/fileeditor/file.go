package fileeditor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

var (
	errTooLarge = fmt.Errorf("the file is over the limit of %d MiB; use another tool, or smaller files", maxFileSize>>20)
	errBinary   = errors.New("the file is binary or UTF-16, and this tool handles only UTF-8 text; use another tool")
	errSpecial  = errors.New("this is a pipe, socket or device; give the path of a regular file")
	errFolder   = errors.New("this is a folder; give the path of a file")
)

// file is the state of a text file. The zero value is one that does not exist.
type file struct {
	exists bool
	text   string
	mode   fs.FileMode
}

// openWithoutWaiting cannot hang on a pipe that took a file's place.
func openWithoutWaiting(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func checkFile(info fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errFolder
	case !info.Mode().IsRegular():
		return errSpecial
	case info.Size() > maxFileSize:
		return errTooLarge
	}
	return nil
}

func checkText(text string) error {
	if len(text) > maxFileSize {
		return errTooLarge
	}
	if strings.IndexByte(text, 0) >= 0 {
		return errBinary
	}
	return nil
}

func (w *workspace) read(name string) (file, error) {
	// Merely opening a device can have an effect, so look first.
	if err := checkFile(w.root.Stat(name)); errors.Is(err, fs.ErrNotExist) {
		return file{}, nil
	} else if err != nil {
		return file{}, err
	}
	f, err := openWithoutWaiting(w.root, name)
	if err != nil {
		return file{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err := checkFile(info, err); err != nil {
		return file{}, err
	}
	var text strings.Builder
	text.Grow(int(info.Size()))
	if _, err := io.Copy(&text, io.LimitReader(f, maxFileSize+1)); err != nil {
		return file{}, err
	}
	return file{exists: true, text: text.String(), mode: info.Mode().Perm()}, checkText(text.String())
}

// write makes name what f says, which may be to remove it.
func (w *workspace) write(name string, f file) error {
	folder, err := w.openParent(name)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if !f.exists {
		return folder.Remove(path.Base(name))
	}
	return writeAtomically(folder, path.Base(name), f.text, f.mode)
}

func writeAtomically(folder *os.Root, name, text string, mode fs.FileMode) error {
	temporary := ".paws-" + rand.Text()
	f, err := folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err == nil {
		err = folder.Rename(temporary, name)
	}
	if err != nil {
		_ = folder.Remove(temporary)
		return err
	}
	// The file is in place by now, and not every file system can sync a folder.
	if self, err := folder.Open("."); err == nil {
		_, _ = self.Sync(), self.Close()
	}
	return nil
}
