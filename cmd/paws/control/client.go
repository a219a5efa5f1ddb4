package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
)

// ErrNotRunning means that no process listens in the data folder.
var ErrNotRunning = errors.New("paws is not running")

// Client reaches one server. It holds nothing open, and may be used side by side.
type Client struct {
	connect func(context.Context) (net.Conn, error)
}

// Dial returns a client of the process that listens in dataDir, or ErrNotRunning.
func Dial(dataDir string) (*Client, error) {
	conn, err := dial(context.Background(), dataDir)
	if err != nil {
		return nil, err
	}
	return &Client{connect: func(ctx context.Context) (net.Conn, error) { return dial(ctx, dataDir) }}, conn.Close()
}

// Call sends req to the handler of that name and returns its response.
func Call[Resp any](ctx context.Context, c *Client, name string, req any) (resp Resp, err error) {
	body, err := json.Marshal(req)
	if err != nil {
		return resp, fmt.Errorf("write the %s request: %w", name, err)
	}
	conn, body, err := c.open(ctx, request{Name: name, Body: body})
	if err != nil {
		return resp, err
	}
	_ = conn.Close()
	if err := json.Unmarshal(body, &resp); err != nil {
		return resp, fmt.Errorf("read the %s response: %w", name, err)
	}
	return resp, nil
}

// Stream connects to the stream handler of that name. ctx bounds only the connecting;
// the caller closes the connection.
func (c *Client) Stream(ctx context.Context, name string) (net.Conn, error) {
	conn, _, err := c.open(ctx, request{Name: name, Stream: true})
	return conn, err
}

func (c *Client) open(ctx context.Context, req request) (net.Conn, json.RawMessage, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var answer reply
	if err = writeFrame(conn, req); err == nil {
		err = readFrame(conn, &answer)
	}
	switch {
	case !stop():
		err = ctx.Err()
	case err != nil:
		err = fmt.Errorf("%s: no answer from the running paws: %w", req.Name, err)
	case answer.Error != "":
		err = errors.New(answer.Error)
	default:
		return conn, answer.Body, nil
	}
	_ = conn.Close()
	return nil, nil, err
}
