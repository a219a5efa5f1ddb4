// Package media keeps the files that pass through chats. The spool is private: no tool
// can write there, so a file in it is still what it was when it was sent or shown.
package media

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"paws/bridges"
)

// MaxFile is the size of the largest file that is received or sent.
const MaxFile = 50 << 20

// ErrTooLarge means that a file is over MaxFile.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxFile>>20)

// Spool is a folder of files. It is made on first use.
type Spool struct{ Dir string }

// Write stores what fill writes, durably, and returns the file's path.
func (s Spool) Write(fill func(io.Writer) error) (path string, err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(s.Dir, "")
	if err != nil {
		return "", err
	}
	if err = fill(&bounded{file, MaxFile}); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name()) // or Prune will
		return "", err
	}
	return file.Name(), nil
}

type bounded struct {
	io.Writer
	left int
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.left -= len(data); b.left < 0 {
		return 0, ErrTooLarge
	}
	return b.Writer.Write(data)
}

// Copy stores content as a file to send under the given name.
func (s Spool) Copy(name string, content io.Reader) (*bridges.File, error) {
	buffered := bufio.NewReader(content)
	head, err := buffered.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if len(head) == 0 {
		return nil, errors.New("the file is empty")
	}
	file := &bridges.File{Name: name, MIME: http.DetectContentType(head)}
	if file.MIME == "application/zip" || file.MIME == "application/octet-stream" {
		file.MIME = cmp.Or(mime.TypeByExtension(filepath.Ext(name)), file.MIME)
	}
	file.Path, err = s.Write(func(w io.Writer) error {
		_, err := buffered.WriteTo(w)
		return err
	})
	return file, err
}

// Prune deletes the files that were stored before the given time.
func (s Spool) Prune(before time.Time) error {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(s.Dir, entry.Name())))
		}
	}
	return err
}
