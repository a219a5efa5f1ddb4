package terminal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"paws/agentcore/tools/fileeditor"
)

const (
	headSize = 5_000
	tailSize = 11_000
	// The files stay small enough for file_editor to view.
	maxFileSize  = 8 << 20
	maxFiles     = 8
	outputFolder = ".terminal"
)

// output is what the model has not seen yet. Once that is long, it keeps both ends, and the whole goes to a file.
type output struct {
	workspace string

	head, tail   []byte
	bytes, lines int
	file         *os.File
	name         string
	saved        int
	unsaved      []byte
	failure      error
}

func (o *output) add(text string) {
	o.bytes, o.lines = o.bytes+len(text), o.lines+strings.Count(text, "\n")
	n := min(len(text), headSize-len(o.head))
	o.head, o.tail = append(o.head, text[:n]...), append(o.tail, text[n:]...)
	if o.bytes <= headSize+tailSize {
		return
	}
	if o.name == "" && o.failure == nil {
		o.file, o.name, o.failure = createFile(o.workspace)
		text = string(o.head) + string(o.tail)
	}
	if o.file != nil {
		text = text[:min(len(text), maxFileSize-o.saved)]
		o.saved += len(text)
		if o.unsaved = append(o.unsaved, text...); len(o.unsaved) >= 32<<10 {
			o.save()
		}
	}
	if len(o.tail) > 2*tailSize {
		o.tail = o.tail[:copy(o.tail, o.tail[len(o.tail)-tailSize:])]
	}
}

func (o *output) save() {
	if o.failure == nil {
		_, o.failure = o.file.Write(o.unsaved)
	}
	o.unsaved = o.unsaved[:0]
}

func (o *output) closeFile() {
	if o.file != nil {
		o.save()
		o.file, o.unsaved, o.failure = nil, nil, errors.Join(o.failure, o.file.Close())
	}
}

// take returns the text, which ends in a line break unless it is empty, and starts afresh.
func (o *output) take() string {
	o.closeFile()
	text := string(o.head) + string(o.tail)
	if o.bytes > headSize+tailSize {
		where := "all of it is in " + o.name
		if o.failure != nil {
			where = "it could not be saved, so redirect it to a file"
		} else if o.saved < o.bytes {
			where = fmt.Sprintf("its first %d MiB are in %s", maxFileSize>>20, o.name)
		}
		text = fmt.Sprintf("%s\n[Cut here. The output has %d lines, %d bytes; %s]\n%s", o.head, o.lines, o.bytes, where, o.tail[len(o.tail)-tailSize:])
		text = strings.ToValidUTF8(text, "")
	}
	*o = output{workspace: o.workspace}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// createFile makes a new file and removes the oldest. Commands control the folder, so it follows no link and opens nothing old.
func createFile(workspace string) (*os.File, string, error) {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, "", err
	}
	defer root.Close()
	folder, err := fileeditor.OpenChild(root, outputFolder)
	if err != nil {
		return nil, "", err
	}
	defer folder.Close()
	const exclusive = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if ignore, err := folder.OpenFile(".gitignore", exclusive, 0o644); err == nil {
		_, _ = ignore.WriteString("*\n")
		_ = ignore.Close()
	}
	old, _ := fs.Glob(folder.FS(), "*.log") // sorted by name, and so by age
	for _, name := range old[:max(0, len(old)-maxFiles+1)] {
		_ = folder.Remove(name) // another shell may have been quicker
	}
	name := fmt.Sprintf("%d-%s.log", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:4]))
	file, err := folder.OpenFile(name, exclusive, 0o644)
	return file, outputFolder + "/" + name, err
}
