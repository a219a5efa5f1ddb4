package terminal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"paws/bridges"
)

var (
	// ErrTurnFailed means that a message got a failure notice, which has been shown.
	ErrTurnFailed = errors.New("a turn failed")
	// ErrDisconnected means that the other end went away.
	ErrDisconnected = errors.New(`lost the connection to paws; "paws chat" reconnects, and shows any answer that is still due`)

	errTooLong = fmt.Errorf("not sent: the message is larger than %d MiB", maxMessage>>20)
)

// Options says where a chat takes place.
type Options struct {
	// If In and Out are both terminals, the chat has line editing and streams its answers.
	// Otherwise each line of In is sent once the one before it is settled, and Out gets
	// nothing but answers.
	In       io.Reader
	Out, Err io.Writer
	// Name picks the chat. It is "main" if empty.
	Name string
	// Dir is where files from paws are saved. It is the working folder if empty.
	Dir string
}

// console is the user's side of a chat: a terminal, or plain streams.
type console interface {
	// read waits for the user. It alone is called from a second goroutine.
	read() (input, error)
	draft(text string) error
	answer(text string) error
	notice(text string) error
	// idle says that no answer is due any more.
	idle()
}

// input is a line, or a press of Ctrl-C.
type input struct {
	text      string
	interrupt bool
	err       error
}

// Chat holds a conversation over conn until the input ends, and closes conn. A read
// from In cannot be interrupted, so one may still be waiting when Chat returns.
func Chat(ctx context.Context, conn net.Conn, options Options) error {
	var receiver sync.WaitGroup
	defer receiver.Wait()
	defer func() { _ = conn.Close() }()
	name := cmp.Or(options.Name, "main")
	if err := checkName(name); err != nil {
		return err
	}
	c := client{conn: conn, console: newPipe(options), dir: options.Dir}
	screen, err := openScreen(options)
	if err != nil {
		return err
	} else if screen != nil {
		defer screen.close()
		c.console, c.live = screen, true
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(running, func() { _ = conn.Close() })
	frames, inputs := make(chan frame), make(chan input)
	receiver.Go(func() { receive(running, conn, frames) })
	go listen(running, c.console, inputs)

	if err = c.send(frame{Kind: kindAttach, ID: name, Live: c.live}); err == nil {
		err = c.run(frames, inputs)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !errors.Is(err, io.EOF):
		return err
	case c.failed:
		return ErrTurnFailed
	}
	return nil
}

func receive(ctx context.Context, conn net.Conn, frames chan<- frame) {
	defer close(frames)
	next := frameReader(conn)
	for f, err := next(); err == nil; f, err = next() {
		select {
		case frames <- f:
		case <-ctx.Done():
			return
		}
	}
}

func listen(ctx context.Context, console console, inputs chan<- input) {
	for {
		in, err := console.read()
		in.err = err
		select {
		case inputs <- in:
		case <-ctx.Done():
			return
		}
		if err != nil && !errors.Is(err, errTooLong) {
			return
		}
	}
}

// client is the state of one conversation. Its methods return io.EOF when the user is done.
type client struct {
	conn    net.Conn
	console console
	live    bool
	dir     string

	due      []string // the ids of messages that are not settled
	paused   []string // those whose turn waits for one of the buttons
	buttons  []bridges.Button
	stopping string // the id of the /stop that Ctrl-C sent
	draft    strings.Builder
	failed   bool
}

func (c *client) run(frames <-chan frame, inputs <-chan input) (err error) {
	for err == nil {
		next := inputs
		if !c.live && len(c.due) > 0 {
			next = nil
		}
		select {
		case in := <-next:
			err = c.typed(in)
		case f, ok := <-frames:
			if !ok {
				return ErrDisconnected
			}
			err = c.received(f)
		}
	}
	return err
}

func (c *client) typed(in input) (err error) {
	line := strings.TrimSpace(in.text)
	switch {
	case errors.Is(in.err, errTooLong):
		c.failed = true
		return c.console.notice(in.err.Error())
	case in.err != nil:
		return in.err
	case in.interrupt:
		// A second press quits, should paws no longer answer.
		if len(c.due)+len(c.paused) == 0 || slices.Contains(c.due, c.stopping) {
			return io.EOF
		}
		c.stopping, err = c.say("/stop")
		return err
	case line == "":
		return nil
	case isCommand(line, "/exit"), isCommand(line, "/quit"):
		return io.EOF
	}
	_, err = c.say(in.text)
	return err
}

// isCommand says whether the line is the command, in any of the ways to type it.
func isCommand(line, command string) bool {
	const prefixes = "/!"
	return strings.IndexAny(line, prefixes) == 0 && strings.EqualFold(line[1:], strings.TrimLeft(command, prefixes))
}

func (c *client) say(text string) (id string, err error) {
	line := strings.TrimSpace(text)
	if isCommand(line, "/stop") || slices.ContainsFunc(c.buttons, func(b bridges.Button) bool {
		verb, _, _ := strings.Cut(b.Command, " ")
		return isCommand(line, b.Command) || isCommand(line, verb)
	}) {
		c.due, c.paused, c.buttons = append(c.due, c.paused...), nil, nil
	}
	id = rand.Text()
	c.due = append(c.due, id)
	return id, c.send(frame{Kind: kindSay, ID: id, Text: text})
}

func (c *client) send(f frame) error {
	if writeFrame(c.conn, f) != nil {
		return ErrDisconnected
	}
	return nil
}

func (c *client) received(f frame) error {
	switch f.Kind {
	case kindDraft:
		c.draft.Reset()
		fallthrough
	case kindDraftMore:
		c.draft.WriteString(harmless(f.Text))
		return c.console.draft(c.draft.String())
	case kindRefused:
		c.settle([]string{f.ID}, true)
		return c.console.notice("not sent: " + printable(f.Text))
	case kindShow:
		if f.Out != nil {
			return c.show(*f.Out)
		}
	default: // from a newer paws
	}
	return nil
}

func (c *client) show(out bridges.Outgoing) error {
	if out.File != nil {
		if path, err := save(out.File, c.dir); err == nil {
			out.Text += "\n[file saved as " + path + "]"
		} else {
			out.Text, out.Failed = fmt.Sprintf("%s\ncannot save %s: %v", out.Text, out.File.Name, err), true
		}
	}
	output := c.console.answer
	if out.Failed {
		output = c.console.notice
	}
	if text := describe(out); text != "" {
		if err := output(text); err != nil {
			return fmt.Errorf("print the answer: %w", err)
		}
	}
	c.settle(out.Settles, out.Failed)
	if len(out.Buttons) > 0 {
		c.due, c.paused, c.buttons = nil, append(c.paused, c.due...), out.Buttons
	}
	return c.send(frame{Kind: kindPrinted, ID: out.Key})
}

// settle counts a failure only if it is of this session's own message.
func (c *client) settle(ids []string, failed bool) {
	settled := func(id string) bool { return slices.Contains(ids, id) }
	before := len(c.due) + len(c.paused)
	c.due, c.paused = slices.DeleteFunc(c.due, settled), slices.DeleteFunc(c.paused, settled)
	c.failed = c.failed || failed && len(c.due)+len(c.paused) < before
	if len(ids) > 0 && len(c.due) == 0 {
		c.console.idle()
	}
}

// describe puts a message and its buttons into text.
func describe(out bridges.Outgoing) string {
	lines := []string{printable(out.Text)}
	for _, button := range out.Buttons {
		lines = append(lines, "  "+button.Label+": "+button.Command)
	}
	return printable(strings.Join(lines, "\n"))
}
