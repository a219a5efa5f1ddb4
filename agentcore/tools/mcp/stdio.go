package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paws/agentcore/tether"
)

const (
	maxMessage = 32 << 20
	maxStderr  = 2000
	// grace is the time that a server has to end by itself, and again after SIGTERM.
	grace = time.Second
)

var errTooLarge = errors.New("it sent a message of more than 32 MiB")

// process is a server on standard input and output.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	exited chan struct{}
	// stop returns once the server has ended, with all that it started.
	stop func()
}

func (s *Server) start() (*process, error) {
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := exec.CommandContext(context.Background(), s.Command, s.Args...) //nolint:gosec // the owner's own command
	p := &process{cmd: cmd, stdout: stdout, exited: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Dir, append([]string{}, s.Env...), theirs, &p.stderr, grace
	var end func()
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		end, err = tether.Start(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	s.tasks.Go(func() {
		_ = cmd.Wait() // the state tells how it ended
		end()          // or a child of its would hold the output open
		close(p.exited)
	})
	p.stop = sync.OnceFunc(func() {
		_ = p.stdin.Close()
		if !p.exits(grace) && cmd.Process.Signal(syscall.SIGTERM) == nil && !p.exits(grace) {
			end()
			_ = cmd.Process.Kill() // it may have left the group
		}
		<-p.exited
		_ = stdout.Close()
	})
	return p, nil
}

func (p *process) exits(within time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(within):
		return false
	}
}

func (p *process) transport() sdk.Transport {
	lines := bufio.NewScanner(p.stdout)
	lines.Buffer(nil, maxMessage)
	return &sdk.IOTransport{Reader: io.NopCloser(&messages{lines: lines, stray: &p.stderr}), Writer: p.stdin, MaxLineLength: -1}
}

// lastWords says how a server has ended, or is "" if it has not.
func (p *process) lastWords() string {
	if !p.exits(3 * grace) {
		return ""
	}
	text := fmt.Sprintf("it ended with %s", p.cmd.ProcessState)
	if printed := p.stderr.String(); printed != "" {
		text += ", after printing:\n" + printed
	}
	if !slices.ContainsFunc(p.cmd.Env, func(v string) bool { return strings.HasPrefix(v, "PATH=") }) {
		text += "\nIts config gives it no PATH, which many servers need, as they do HOME; the owner can add both under env."
	}
	return text
}

// messages reads a server's output, less the banners and logs that many print there too.
type messages struct {
	lines *bufio.Scanner
	stray *tail
	rest  []byte
}

func (m *messages) Read(into []byte) (int, error) {
	for len(m.rest) == 0 {
		if !m.lines.Scan() {
			if errors.Is(m.lines.Err(), bufio.ErrTooLong) {
				return 0, errTooLarge
			}
			return 0, io.EOF
		}
		line := append(bytes.Clone(bytes.TrimSpace(m.lines.Bytes())), '\n')
		if line[0] == '{' && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			m.rest = line
		} else {
			_, _ = m.stray.Write(line) // it never fails
		}
	}
	n := copy(into, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}

// tail keeps the last whole lines of what a server prints.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, data...); len(t.text) > maxStderr {
		t.text, t.cut = bytes.Clone(t.text[len(t.text)-maxStderr:]), true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if t.cut { // half a line may hold half a secret
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}
