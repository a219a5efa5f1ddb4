package terminal

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

const (
	maxLine     = 64 << 10
	maxSequence = 8 << 10
	escapeByte  = 0x1b
)

type screenState int

const (
	inText screenState = iota
	afterEscape
	inControl // ESC [
	inString  // ESC ] and its kin
)

// screen turns a terminal's bytes into lines of plain text. Of a line that is drawn
// several times, as a progress bar is, it keeps the last.
type screen struct {
	text     func([]byte)
	sequence func(string)

	state    screenState
	line     []byte
	payload  []byte
	returned bool // the next character starts the line again
}

func (s *screen) write(data []byte) {
	for _, b := range data {
		switch {
		case b == escapeByte:
			s.state = afterEscape
		case s.state == inText || b == '\n': // no sequence spans lines, so a stray escape swallows little
			s.state = inText
			s.put(b)
		default:
			s.skip(b)
		}
	}
}

func (s *screen) skip(b byte) {
	switch s.state {
	case afterEscape:
		if b == '[' {
			s.state = inControl
		} else if strings.IndexByte("]PX^_", b) >= 0 {
			s.state, s.payload = inString, s.payload[:0]
		} else if b < ' ' || b > '/' {
			s.state = inText
		}
	case inControl:
		if b >= '@' {
			s.state = inText
		}
	default:
		if b != '\a' && len(s.payload) < maxSequence {
			s.payload = append(s.payload, b)
			return
		}
		s.state = inText
		s.sequence(string(s.payload))
	}
}

func (s *screen) put(b byte) {
	switch {
	case b == '\n':
		s.line = append(s.line, b)
		s.flush(false)
	case b == '\r':
		s.returned = true
	case b == '\b':
		_, size := utf8.DecodeLastRune(s.line)
		s.line = s.line[:len(s.line)-size]
	case b >= ' ' && b != 0x7f || b == '\t':
		if s.returned {
			s.line, s.returned = s.line[:0], false
		}
		if s.line = append(s.line, b); len(s.line) >= maxLine {
			s.flush(true)
		}
	}
}

// flush passes on the line so far. If more may follow, it keeps an end that may grow into a character.
func (s *screen) flush(more bool) {
	end := len(s.line)
	for start := end - 1; more && start >= max(0, len(s.line)-utf8.UTFMax); start-- {
		if utf8.RuneStart(s.line[start]) && !utf8.FullRune(s.line[start:]) {
			end = start
		}
	}
	s.text(bytes.ToValidUTF8(s.line[:end], []byte("\uFFFD")))
	s.line = append(s.line[:0], s.line[end:]...)
}

// asks reports whether the unfinished line ends as a prompt does.
func (s *screen) asks() bool {
	line := bytes.TrimRight(s.line, " ")
	if len(line) == 0 || s.returned {
		return false
	}
	last, spaced := line[len(line)-1], len(line) < len(s.line)
	return last == '?' || last == ':' || spaced && strings.IndexByte(">$#])", last) >= 0
}
