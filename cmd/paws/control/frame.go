// Package control is the private channel by which a paws command reaches a running process.
//
// It is a Unix socket in the data folder that only its owner can open; whoever can
// open it acts as the owner. Each call or stream has a connection of its own. A
// Client works the same over the socket and inside the process.
package control

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

const maxFrame = 16 << 20

// request is a connection's first frame, and reply its answer. A stream then has the
// connection to itself.
type request struct {
	Name   string          `json:"name"`
	Stream bool            `json:"stream,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
}

type reply struct {
	Error string          `json:"error,omitempty"`
	Body  json.RawMessage `json:"body,omitempty"`
}

var errTooLarge = fmt.Errorf("the message is larger than %d MiB", maxFrame>>20)

// writeFrame sends a length and then JSON, so that the reader takes no byte of what follows.
func writeFrame(w io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(data) > maxFrame {
		return errTooLarge
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	return err
}

func readFrame(r io.Reader, value any) error {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxFrame {
		return errTooLarge
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}
