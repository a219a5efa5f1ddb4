package terminal

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

const columns = 20

// window is a pseudo-terminal with a chat in it.
type window struct {
	*stage
	keys    *os.File
	output  chan []byte
	written []byte
	wait    func() error
}

func newWindow(ctx context.Context, t *testing.T) *window {
	keys, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	w := &window{stage: newStage(t), keys: keys, output: make(chan []byte, 1<<16)}
	before, err := term.GetState(int(tty.Fd()))
	if err = errors.Join(err, pty.Setsize(tty, &pty.Winsize{Rows: 50, Cols: columns})); err != nil {
		t.Fatal(err)
	}
	go func() {
		for {
			buffer := make([]byte, 4096)
			n, err := keys.Read(buffer)
			if err != nil {
				return
			}
			w.output <- buffer[:n]
		}
	}()
	wait := w.chat(ctx, Options{In: tty, Out: tty, Err: tty})
	w.wait = func() error {
		err := wait()
		if after, _ := term.GetState(int(tty.Fd())); !reflect.DeepEqual(before, after) {
			t.Error("the terminal was not restored")
		}
		return err
	}
	t.Cleanup(func() {
		_, _ = keys.WriteString("\n") // ends a read that is still waiting
		_, _ = tty.Close(), keys.Close()
	})
	return w
}

func (w *window) press(keys string) {
	w.Helper()
	if _, err := w.keys.WriteString(keys); err != nil {
		w.Fatal(err)
	}
}

// shows waits until the window's rows are these.
func (w *window) shows(rows ...string) {
	w.Helper()
	for want := strings.Join(rows, "\n"); emulate(string(w.written)) != want; {
		select {
		case more := <-w.output:
			w.written = append(w.written, more...)
		case <-time.After(30 * time.Second):
			w.Fatalf("the window shows\n%s\nand not\n%s", emulate(string(w.written)), want)
		}
	}
}

// emulate draws output as a terminal does, for characters that are one cell wide.
func emulate(output string) string {
	var rows [][]rune
	x, y := 0, 0
	for rest := []rune(output); len(rest) > 0; rest = rest[1:] {
		if rest[0] >= ' ' && x == columns {
			x, y = 0, y+1
		}
		for len(rows) <= y {
			rows = append(rows, []rune(strings.Repeat(" ", columns)))
		}
		switch rest[0] {
		case '\r':
			x = 0
		case '\n':
			y++
		case escape:
			end := strings.IndexAny(string(rest), "ABCDKhl")
			if end < 0 {
				return ""
			}
			n, _ := strconv.Atoi(string(rest[2:end]))
			n, rest = max(n, 1), rest[end:]
			x += n * map[rune]int{'C': 1, 'D': -1}[rest[0]]
			y += n * map[rune]int{'B': 1, 'A': -1}[rest[0]]
			for i := x; rest[0] == 'K' && i < columns; i++ {
				rows[y][i] = ' '
			}
		default:
			rows[y][x] = rest[0]
			x++
		}
	}
	text := ""
	for _, row := range rows {
		text += strings.TrimRight(string(row), " ") + "\n"
	}
	return strings.TrimRight(text, "\n")
}

func (w *window) quitsOn(keys string) {
	w.Helper()
	w.press(keys)
	if err := w.wait(); err != nil {
		w.Error(err)
	}
}

func TestAnswerGrowsAboveWhatIsTyped(t *testing.T) {
	w := newWindow(t.Context(), t)
	w.press("hx\x7fi\r")
	m := w.hear("hi")
	w.press("/sta")
	const answer = "01234567890123456789abc\n\ndef"
	for n, rows := range [][]string{5: {"01234"}, 20: {answer[:20]}, 22: {answer[:20], "ab"}, 24: {answer[:20], "abc"}, 26: {answer[:20], "abc", "", "d"}} {
		if rows != nil {
			w.bridge.Stream(m.Chat, answer[:n])
			w.shows(append(append([]string{"> hi"}, rows...), "> /sta")...)
		}
	}
	w.answer(m, answer)
	w.shows("> hi", answer[:20], "abc", "", "def", "", "> /sta")
	w.quitsOn("\x15\x04")
	w.shows("> hi", answer[:20], "abc", "", "def")
}

func TestCommandAndNextTurnDuringADraft(t *testing.T) {
	w := newWindow(t.Context(), t)
	w.press("a\r")
	first := w.hear("a")
	w.bridge.Stream(first.Chat, "one ")
	w.shows("> a", "one", ">")
	w.press("/status\r")
	w.answer(w.hear("/status"), "busy")
	w.press("b\r")
	second := w.hear("b")
	w.bridge.Stream(first.Chat, "one two")
	w.bridge.Stream(first.Chat, "three") // overtakes the first answer
	w.answer(first, "one two")
	w.answer(second, "three four")
	w.shows("> a", "one", "> /status", "busy", "", "> b", " two", "three four", "", ">")
	w.quitsOn("/exit\r")
}

func TestCtrlCStopsThenQuits(t *testing.T) {
	w := newWindow(t.Context(), t)
	w.press("go\r")
	turn := w.hear("go")
	w.press("ab\x03")
	w.answer(w.hear("/stop"), "Stopped.")
	w.answer(turn, "")
	w.press("c")
	w.shows("> go", "Stopped.", "", "> abc")
	w.quitsOn("\x03")
}

func TestSecondCtrlCQuitsWhenNothingAnswers(t *testing.T) {
	w := newWindow(t.Context(), t)
	w.press("go\r\x03")
	w.hear("go")
	w.hear("/stop")
	w.quitsOn("\x03")
}

func TestPasteIsOneMessageAndHistoryRecallsIt(t *testing.T) {
	w := newWindow(t.Context(), t)
	w.press("\x1b[200~fix\x1b[201~ \x1b[200~a\r\tb\r\n\x03c\r\x1b[201~")
	w.shows("> fix [paste 1: 3 li", "nes]")
	w.press("\r\x1b[A\r")
	w.hear("fix a\n\tb\n\x03c")
	w.hear("fix a\n\tb\n\x03c")
	long := strings.Repeat("x", 5000)
	w.press(long + "\r")
	w.hear(long)
	w.quitsOn("\x04")
}

func TestLostConnectionRestoresTheTerminal(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	w := newWindow(ctx, t)
	w.shows(">")
	stop()
	if err := w.wait(); !errors.Is(err, ErrDisconnected) {
		t.Errorf("got %v", err)
	}
}

func TestLastRowCountsCells(t *testing.T) {
	for text, want := range map[string]string{"a\n": "", "123456789猫": "猫", "猫猫猫猫猫": "猫猫猫猫猫", "\tabc": "c", "123456789e\u0301": "123456789e\u0301"} {
		if got := lastRow(text, 10); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
