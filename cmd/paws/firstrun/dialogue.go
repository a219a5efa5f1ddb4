package firstrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

const maxAnswer = 8 << 10

var errNoAnswer = errors.New("the input ended before the question was answered")

// Dialogue is the user, as far as there is one, and their environment.
type Dialogue struct {
	in          io.Reader
	out         io.Writer
	interactive bool
	env         func(name string) string
}

// NewDialogue asks its questions on out. Interactive says that somebody is there to answer.
func NewDialogue(getenv func(string) string, in io.Reader, out io.Writer, interactive bool) Dialogue {
	return Dialogue{in: in, out: out, interactive: interactive, env: func(name string) string { return strings.TrimSpace(getenv(name)) }}
}

// Say writes a line.
func (d Dialogue) Say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

// Confirm asks until it gets a yes or a no. Enter alone gives the usual answer.
func (d Dialogue) Confirm(ctx context.Context, question string, usual bool) (bool, error) {
	hint := " [y/N] "
	if usual {
		hint = " [Y/n] "
	}
	for {
		switch answer, err := d.Line(ctx, question+hint); strings.ToLower(answer) {
		case "":
			return usual && err == nil, err
		case "y", "yes":
			return true, err
		case "n", "no":
			return false, err
		}
	}
}

// Line asks for one line.
func (d Dialogue) Line(ctx context.Context, question string) (string, error) {
	return d.await(ctx, question, func() ([]byte, error) { return readLine(d.in) })
}

// unseen asks with the terminal's echo turned off.
func (d Dialogue) unseen(ctx context.Context, question string) (string, error) {
	file, ok := d.in.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return d.Line(ctx, question)
	}
	fd := int(file.Fd())
	before, err := term.MakeRaw(fd) // before the question, so that not even a quick paste shows
	if err != nil {
		return "", fmt.Errorf("hide the key: %w", err)
	}
	defer func() { _ = term.Restore(fd, before) }()
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{oneByte{file}, d.out}, "")
	return d.await(ctx, "", func() ([]byte, error) {
		answer, err := editor.ReadPassword(question)
		return []byte(answer), err
	})
}

// await gives up when ctx ends. A read cannot be interrupted, so it is then left to the program's exit.
func (d Dialogue) await(ctx context.Context, question string, read func() ([]byte, error)) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	_, _ = io.WriteString(d.out, question)
	var answer []byte
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if errors.Is(err, io.EOF) {
			d.Say("\r")
			err = errNoAnswer
		}
		return strings.TrimSpace(string(answer)), err
	}
}

// oneByte keeps a reader from taking input that belongs to the chat.
type oneByte struct{ io.Reader }

func (o oneByte) Read(p []byte) (int, error) { return o.Reader.Read(p[:min(len(p), 1)]) }

// readLine reads byte by byte, for the same reason.
func readLine(in io.Reader) (line []byte, err error) {
	for next := make([]byte, 1); len(line) < maxAnswer; line = append(line, next[0]) {
		if _, err := io.ReadFull(in, next); errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		} else if err != nil || next[0] == '\n' {
			return line, err
		}
	}
	return nil, fmt.Errorf("the answer is longer than %d bytes", maxAnswer)
}
