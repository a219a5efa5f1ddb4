package terminal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	ctrlC      = 0x03
	ctrlL      = 0x0c
	escape     = 0x1b
	pasteStart = "[200~" // each after an escape
	pasteEnd   = "[201~"

	// maxInlinePaste is the longest single line that is pasted as if it were typed.
	maxInlinePaste = 500
	// maxKeptPastes bounds the bytes that lines in the history can still refer to.
	maxKeptPastes = 4 * maxMessage
)

var errInterrupt = errors.New("interrupted")

// keyboard passes keys to the line editor, but for two things that it handles badly:
// Ctrl-C, which it takes for the end of input, and pastes, which it splits into lines.
// A long paste appears as a label, which stands for its text when the line is sent.
type keyboard struct {
	in     *bufio.Reader
	unread []byte
	pastes []paste
	kept   int
}

// paste has no text if that was too long to keep.
type paste struct{ label, text string }

func (k *keyboard) Read(p []byte) (int, error) {
	for len(k.unread) == 0 {
		key, _, err := k.in.ReadRune()
		switch {
		case err != nil:
			return 0, err
		case key == ctrlC:
			return 0, errInterrupt
		case key == escape && k.skip(pasteStart):
			text, err := k.readPaste()
			if err != nil {
				return 0, err
			}
			k.unread = []byte(k.standIn(text))
		case key != utf8.RuneError: // which would stall the editor
			k.unread = utf8.AppendRune(nil, key)
		}
	}
	n := copy(p, k.unread)
	k.unread = k.unread[n:]
	return n, nil
}

// skip takes the sequence if it comes next. It waits for no byte after one that differs.
func (k *keyboard) skip(sequence string) bool {
	for i := range len(sequence) {
		if next, err := k.in.Peek(i + 1); err != nil || next[i] != sequence[i] {
			return false
		}
	}
	_, _ = k.in.Discard(len(sequence))
	return true
}

// readPaste keeps one byte more than a message may have.
func (k *keyboard) readPaste() (string, error) {
	var text []byte
	for {
		b, err := k.in.ReadByte()
		if err != nil {
			return "", err
		}
		if b == escape && k.skip(pasteEnd) {
			break
		}
		if len(text) <= maxMessage {
			text = append(text, b)
		}
	}
	if len(text) <= maxMessage {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
		text = bytes.TrimRight(text, "\n")
	}
	return string(text), nil
}

// standIn is what the editor shows for a paste.
func (k *keyboard) standIn(text string) string {
	if len(text) <= maxInlinePaste && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError }) {
		return text
	}
	size := fmt.Sprintf("%d characters", utf8.RuneCountInString(text))
	if breaks := strings.Count(text, "\n"); breaks > 0 {
		size = fmt.Sprintf("%d lines", breaks+1)
	}
	if len(text) > maxMessage {
		size, text = "too long", ""
	}
	label := fmt.Sprintf("[paste %d: %s]", len(k.pastes)+1, size)
	k.pastes = append(k.pastes, paste{label, text})
	k.kept += len(text)
	for i := 0; k.kept > maxKeptPastes; i++ {
		k.kept -= len(k.pastes[i].text)
		k.pastes[i].text = ""
	}
	return label
}

// withPastes replaces each label in the line with its text.
func (k *keyboard) withPastes(line string) (string, error) {
	var pairs []string
	size := len(line)
	for _, p := range k.pastes {
		if count := strings.Count(line, p.label); count > 0 {
			if size += count * (len(p.text) - len(p.label)); p.text == "" || size > maxMessage {
				return "", errTooLong
			}
			pairs = append(pairs, p.label, p.text)
		}
	}
	return strings.NewReplacer(pairs...).Replace(line), nil
}

// typePastLimit types the one character at which the editor would stop taking more.
func typePastLimit(line string, at int, key rune) (string, int, bool) {
	const editorLimit = 4096
	if len(line) < editorLimit || !unicode.IsPrint(key) || utf8.RuneCountInString(line) != editorLimit {
		return "", 0, false
	}
	return line[:at] + string(key) + line[at:], at + utf8.RuneLen(key), true
}
