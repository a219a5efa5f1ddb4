// Package documents reads the text of files that people send, and prepares their pictures for a model.
//
// The files are untrusted. PDFs, Word files and pictures are read in a child process
// of this program, which is ended when it takes too much time or memory, so no file can
// crash, hang or exhaust its caller. A program that uses the package has to call RunChild first.
package documents

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxFile bounds a PDF, a Word file or a picture, and maxUnpacked what one part of it may expand to.
	maxFile     = 128 << 20
	maxUnpacked = 64 << 20
	maxText     = 16 << 20
	// sample is how much of a file has to be text, however little of it is wanted.
	sample = 8 << 10
)

var (
	// ErrNoText means that a file is of a kind that has no text, or is a scan.
	ErrNoText = errors.New("the file holds no text that paws can read")

	errTooLarge = errors.New("the file is larger than 128 MiB")
	errBomb     = errors.New("a part of the file expands to more than 64 MiB")
)

// Text returns the text of a PDF, a .docx or a plain text file, going by its content and
// not its name. The text is valid UTF-8 of at most limit bytes, and never over 16 MiB;
// cut says that there is more.
func Text(ctx context.Context, path string, limit int) (text string, cut bool, err error) {
	file, size, err := open(path)
	if err != nil {
		return "", false, err
	}
	defer func() { _ = file.Close() }()
	limit = min(max(limit, 0), maxText)
	var head [5]byte
	if _, err := file.ReadAt(head[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return "", false, err
	}
	var job string
	switch {
	case string(head[:]) == "%PDF-":
		job = jobPDF
	case string(head[:4]) == "PK\x03\x04":
		job = jobWord
	default:
		return plainText(file, limit)
	}
	if size > maxFile {
		return "", false, errTooLarge
	}
	data, err := inChild(ctx, job, file, limit)
	if err != nil {
		return "", false, err
	}
	text, cut = clip(string(data), limit)
	return text, cut, nil
}

// open refuses what could block or never end, such as a pipe or a device.
func open(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) //nolint:gosec // the caller chooses the file
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func plainText(file io.Reader, limit int) (string, bool, error) {
	wanted := max(limit, sample)
	decoded := transform.NewReader(bufio.NewReader(file), unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(wanted+utf8.UTFMax)))
	if err != nil {
		return "", false, err
	}
	whole, more := clip(string(data), wanted)
	if !utf8.ValidString(whole) || bytes.IndexByte(data, 0) >= 0 || !more && strings.TrimSpace(whole) == "" {
		return "", false, ErrNoText
	}
	text, cut := clip(whole, limit)
	return text, cut || more, nil
}

// clip cuts text to at most limit bytes, between characters.
func clip(text string, limit int) (string, bool) {
	if len(text) <= limit {
		return text, false
	}
	end := limit
	for end > max(limit-utf8.UTFMax+1, 0) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], true
}

// transcript gathers a document's text. Separators wait for the text after them, so
// that they neither pile up nor end it.
type transcript struct {
	bytes.Buffer
	limit   int
	pending string
}

// full says that there is enough to know that the text will be cut.
func (t *transcript) full() bool { return t.Len() > t.limit }

// separate asks for a separator. Of several, the one with the most line breaks wins.
func (t *transcript) separate(separator string) {
	if t.pending == "" || strings.Count(separator, "\n") > strings.Count(t.pending, "\n") {
		t.pending = separator
	}
}

func (t *transcript) add(text string) {
	text = strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' {
			return -1
		}
		return r
	}, text)
	if strings.TrimSpace(text) == "" {
		if text != "" {
			t.separate(" ")
		}
		return
	}
	if t.full() {
		return
	}
	if spaced := text[0] == ' ' || bytes.HasSuffix(t.Bytes(), []byte(" ")); t.Len() > 0 && (t.pending != " " || !spaced) {
		t.WriteString(t.pending)
	}
	t.pending = ""
	text, _ = clip(text, t.limit+utf8.UTFMax)
	t.WriteString(text)
}
