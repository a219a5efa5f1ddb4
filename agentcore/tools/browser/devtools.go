package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
)

// maxMessage is far above a screenshot, which is the largest answer that we ask for.
const maxMessage = 16 << 20

var errClosed = errors.New("the browser has closed")

// params are the arguments of a DevTools command.
type params map[string]any

// message is an answer or an event. Of an event's parameters it has those that some handler reads.
type message struct {
	ID      int
	Session string `json:"sessionId"`
	Result  json.RawMessage
	Error   *protocolError
	Method  string
	Params  struct {
		FrameID, Type, Message, DefaultPrompt, URL, Disposition string
		TargetInfo                                              struct{ TargetID, OpenerID, Type string }
	}
}

type protocolError struct{ Message string }

func (e *protocolError) Error() string { return e.Message }

// devTools speaks the DevTools protocol on Chromium's pipes: JSON, with a NUL after each message.
type devTools struct {
	outbox chan []byte
	closed chan struct{}

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

func newDevTools() *devTools {
	return &devTools{outbox: make(chan []byte, 64), closed: make(chan struct{}), waiting: map[int]chan message{}}
}

// serve carries messages until the browser hangs up, and closes both pipes. Handle must not wait for an answer.
func (d *devTools) serve(to, from *os.File, handle func(message)) error {
	var writer sync.WaitGroup
	writer.Go(func() {
		for {
			select {
			case text := <-d.outbox:
				_, _ = to.Write(text) // the reader learns of the end
			case <-d.closed:
				return
			}
		}
	})
	messages := bufio.NewScanner(from)
	messages.Buffer(nil, maxMessage)
	messages.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, 0); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	for messages.Scan() {
		var m message
		_ = json.Unmarshal(messages.Bytes(), &m) // other events use the same names for other types
		if m.Method != "" {
			handle(m)
		} else if answer := d.forget(m.ID); answer != nil {
			answer <- m
		}
	}
	close(d.closed)
	_, _ = to.Close(), from.Close()
	writer.Wait()
	return messages.Err()
}

func (d *devTools) forget(id int) chan message {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer delete(d.waiting, id)
	return d.waiting[id]
}

// post queues a command and never blocks. It drops the command if the browser has stopped reading.
func (d *devTools) post(session, method string, p params, answer chan message) (id int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lastID++; answer != nil {
		d.waiting[d.lastID] = answer
	}
	text, _ := json.Marshal(struct { // of strings and numbers
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{d.lastID, session, method, p})
	select {
	case d.outbox <- append(text, 0):
	default:
	}
	return d.lastID
}

// call waits for a command's answer, and decodes it into result unless that is nil.
func (d *devTools) call(ctx context.Context, session, method string, p params, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	answer := make(chan message, 1)
	defer d.forget(d.post(session, method, p, answer))
	select {
	case m := <-answer:
		if m.Error != nil {
			return fmt.Errorf("%s: %w", method, m.Error)
		} else if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-d.closed:
		return errClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
