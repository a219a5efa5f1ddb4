package terminal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

const (
	prompt   = "> "
	cursorUp = "\x1b[A"
	clearRow = "\r\x1b[K"
	tabWidth = 8
	// maxOvertaken bounds the drafts that are remembered while their answers are on the way.
	maxOvertaken = 8
)

// screen is the console of a person. Answers grow above the prompt, which stays usable.
type screen struct {
	in, out *os.File
	cooked  *term.State

	// mu is held for all drawing. The editor holds it except while it waits for a key,
	// so that no answer is drawn between a press of Enter and the note of it in row.
	mu            sync.Mutex
	editor        *term.Terminal
	keyboard      keyboard
	width, height int
	closed        bool
	shown         string   // the draft as far as it is on the screen
	row           string   // its last row, if that is right above the prompt
	overtaken     []string // drafts that gave way to another before their answer came
}

// openScreen returns nil unless both input and output are terminals.
func openScreen(options Options) (*screen, error) {
	in, _ := options.In.(*os.File)
	out, _ := options.Out.(*os.File)
	if in == nil || out == nil || !term.IsTerminal(int(in.Fd())) || !term.IsTerminal(int(out.Fd())) {
		return nil, nil
	}
	cooked, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, fmt.Errorf("set up the terminal: %w", err)
	}
	s := &screen{in: in, out: out, cooked: cooked, width: 80, keyboard: keyboard{in: bufio.NewReader(in)}}
	s.editor = term.NewTerminal(editorIO{s}, prompt)
	s.editor.AutoCompleteCallback = typePastLimit
	s.editor.SetBracketedPasteMode(true)
	s.measure()
	return s, nil
}

func (s *screen) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.editor.SetBracketedPasteMode(false)
	s.editor.SetPrompt("")
	_, _ = s.editor.Write(nil) // takes the prompt away
	_, _ = io.WriteString(s.out, clearRow)
	s.closed = true
	_ = term.Restore(int(s.in.Fd()), s.cooked) // fails only if the terminal is gone
}

// measure follows the window's size. It runs before each drawing, so no signal is needed.
func (s *screen) measure() {
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err == nil && width > 0 && (width != s.width || height != s.height) {
		s.width, s.height, s.row = width, height, ""
		_ = s.editor.SetSize(width, height)
	}
}

func (s *screen) read() (input, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line, err := s.editor.ReadLine()
	if errors.Is(err, errInterrupt) {
		return input{interrupt: true}, nil
	} else if err != nil {
		return input{}, err
	}
	s.row = ""
	text, err := s.keyboard.withPastes(line)
	return input{text: text}, err
}

// editorIO connects the line editor to the screen.
type editorIO struct{ *screen }

func (e editorIO) Write(p []byte) (int, error) {
	if e.closed {
		return 0, os.ErrClosed
	}
	return e.out.Write(p)
}

func (e editorIO) Read(p []byte) (int, error) {
	e.mu.Unlock()
	n, err := e.keyboard.Read(p)
	e.mu.Lock()
	if e.closed {
		return 0, io.EOF
	}
	if e.measure(); slices.Contains(p[:n], ctrlL) {
		e.row = ""
	}
	return n, err
}

func (s *screen) draft(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !strings.HasPrefix(text, s.shown) {
		s.overtaken = append(s.overtaken[max(len(s.overtaken)+1-maxOvertaken, 0):], s.shown)
		s.shown, s.row = "", ""
	}
	more := text[len(s.shown):]
	s.shown = text
	return s.extend(more)
}

// answer prints only what a draft has not shown already.
func (s *screen) answer(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.overtaken, text); i >= 0 {
		s.overtaken = slices.Delete(s.overtaken, i, i+1)
		return nil
	}
	if more, ok := strings.CutPrefix(text, s.shown); ok {
		s.shown, text = "", more
	} else {
		s.row = "" // another message; the draft may go on below it
	}
	return s.finish(text)
}

func (s *screen) notice(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.row = ""
	return s.finish(text)
}

func (s *screen) idle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown, s.row, s.overtaken = "", "", nil
}

// finish prints the end of a message, and an empty row.
func (s *screen) finish(text string) error { return s.extend(text + "\n") }

// extend prints text as the continuation of row. It draws that row again, and leaves the
// wrapping to the terminal, so that copied text has no extra line breaks.
func (s *screen) extend(text string) error {
	if text == "" {
		return nil
	}
	s.measure()
	up := ""
	if s.row != "" {
		up = cursorUp
	}
	text = s.row + text
	s.row = lastRow(text, s.width)
	_, err := io.WriteString(s.editor, up+text+"\n")
	return err
}

// lastRow is the part of the text that lands on its last row.
func lastRow(text string, width int) string {
	row := text[strings.LastIndexByte(text, '\n')+1:]
	column := 0
	for rest, state := row, -1; rest != ""; {
		from := rest
		var cluster string
		var cells int
		cluster, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if cluster == "\t" {
			cells = max(min(tabWidth-column%tabWidth, width-1-column), 0)
		}
		if column += cells; column > width {
			row, column = from, cells
		}
	}
	return row
}
