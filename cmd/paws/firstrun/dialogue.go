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

var errNoAnswer = errors.New("no model was chosen, because the input ended")

// dialogue is the user, as far as there is one, and their environment.
type dialogue struct {
	in          io.Reader
	out         io.Writer
	interactive bool
	env         func(name string) string
}

func (d dialogue) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

func (d dialogue) line(ctx context.Context, question string) (string, error) {
	return d.await(ctx, question, func() ([]byte, error) { return readLine(d.in) })
}

// unseen asks with the terminal's echo turned off.
func (d dialogue) unseen(ctx context.Context, question string) (string, error) {
	file, ok := d.in.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return d.line(ctx, question)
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
func (d dialogue) await(ctx context.Context, question string, read func() ([]byte, error)) (string, error) {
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
			d.say("\r")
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
