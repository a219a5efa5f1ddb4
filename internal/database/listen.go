package database

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	sweepEvery = 2 * time.Second
	maxNotice  = 7900 // bytes; the server takes 8,000
)

// notice is the signals of one commit. With none, it stands for more than would fit.
type notice struct {
	Node    string   `json:"n"`
	Signals []signal `json:"s"`
}

// listen passes other processes' signals to the subscribers from now until hangUp, and sweeps for those that were missed.
func (e *postgresEngine) listen(ctx context.Context, config *pgx.ConnConfig) (hangUp func(), err error) {
	conn, err := tuneIn(ctx, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for {
			if conn != nil {
				e.hear(ctx, conn)
			}
			select {
			case <-time.After(sweepEvery / 4):
			case <-ctx.Done():
				return
			}
			conn, _ = tuneIn(ctx, config) // the writer reports an outage
			e.db.sweep()
		}
	}()
	return func() { cancel(); <-ended }, nil
}

func tuneIn(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	var name string
	if err = conn.QueryRow(ctx, `SELECT `+channel).Scan(&name); err == nil {
		_, err = conn.Exec(ctx, `LISTEN `+pgx.Identifier{name}.Sanitize())
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// hear returns once the connection has failed or ctx has ended.
func (e *postgresEngine) hear(ctx context.Context, conn *pgx.Conn) {
	defer func() { _ = conn.Close(ctx) }()
	for ctx.Err() == nil {
		period, cancel := context.WithTimeout(ctx, sweepEvery)
		var err error
		for err == nil {
			err = e.relay(period, conn)
		}
		if cancel(); conn.IsClosed() || !errors.Is(err, context.DeadlineExceeded) {
			return
		}
		e.db.sweep()
	}
}

func (e *postgresEngine) relay(ctx context.Context, conn *pgx.Conn) error {
	heard, err := conn.WaitForNotification(ctx)
	if err != nil {
		return err
	}
	var n notice
	if json.Unmarshal([]byte(heard.Payload), &n); n.Node == e.node { //nolint:errcheck // one that is unreadable has no signals
		return nil
	}
	if len(n.Signals) == 0 {
		e.db.sweep()
	}
	for _, s := range n.Signals {
		e.db.deliver(s)
	}
	return nil
}
