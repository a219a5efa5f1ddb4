package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// The helper's descriptors, after the three streams.
const (
	lineFD       = 3
	firstExtraFD = 4
)

// line is our end of the socket to a helper. We send the plan, and then any signals, as JSON.
// The helper answers with one byte that says whether the program runs, which may carry the
// proxy's listener, and at its end with an outcome.
type line struct{ conn *net.UnixConn }

const (
	failed byte = iota
	running
)

type outcome struct {
	Code  int
	Error string
}

func (o outcome) err() error {
	for _, known := range []error{ErrMemory, ErrProcesses, ErrReplaced} {
		if o.Error == known.Error() {
			return known
		}
	}
	return errors.New(o.Error)
}

func newLine() (line, *os.File, error) {
	syscall.ForkLock.RLock() // macOS cannot set close-on-exec in the same call
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return line{}, nil, fmt.Errorf("make a socket pair: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "helper"), os.NewFile(uintptr(fds[1]), "paws")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return line{}, nil, errors.Join(err, theirs.Close())
	}
	return line{conn.(*net.UnixConn)}, theirs, nil
}

func (l line) send(value any) error { return json.NewEncoder(l.conn).Encode(value) }

// begin has the plan carried out, and returns the listener on which the program expects its proxy, if any.
func (l line) begin(p *plan) (*os.File, error) {
	if err := l.send(p); err != nil {
		return nil, fmt.Errorf("the sandbox's helper ended early: %w", err)
	}
	answer, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := l.conn.ReadMsgUnix(answer, rights)
	if err != nil || answer[0] != running {
		last, err := l.outcome()
		if err != nil {
			return nil, fmt.Errorf("the sandbox's helper ended early: %w", err)
		}
		return nil, last.err()
	}
	messages, err := unix.ParseSocketControlMessage(rights[:max(n, 0)])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "proxy"), nil
}

func (l line) outcome() (last outcome, err error) {
	text, err := io.ReadAll(io.LimitReader(l.conn, 64<<10))
	if len(text) > 0 { // a reset may follow it, if the helper left a signal unread
		err = nil
	}
	if err != nil {
		return last, err
	}
	err = json.NewDecoder(bytes.NewReader(text)).Decode(&last)
	return last, err
}
