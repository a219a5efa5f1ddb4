package coordinator

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"paws/bridges"
	"paws/internal/database"
	"paws/lanes"
)

// leased gives a policy its lease. Where processes share the database, that is how long
// a dead one's work waits. Otherwise a restart waits for none, and a long one saves renewals.
func (c *Coordinator) leased(p lanes.Policy) lanes.Policy {
	if p.Lease = time.Minute; c.DB.Shared() {
		p.Lease = cmp.Or(c.Lease, 10*time.Second)
	}
	return p
}

// contested reports whether other processes may want this bridge's one connection.
func (l *link) contested() bool {
	_, attached := l.bridge.(bridges.Live) // each process serves its own sessions
	return l.DB.Shared() && !attached
}

// contend runs the bridge, and sends its outbox, whenever this process holds the
// connection. The right to it is an item of work that is never done.
func (l *link) contend(ctx context.Context) {
	l.standBy()
	queue := lanes.NewQueue("connection:"+l.platform, l.leased(lanes.Policy{Attempts: math.MaxInt32, Backoff: time.Second, MaxBackoff: time.Second}))
	holder := lanes.NewWorker(l.DB, 1, l.Log)
	holder.Handle(queue, func(tx *database.Tx, claim *lanes.Claim) (lanes.Job, error) {
		return func(ctx context.Context) error { return l.hold(ctx, claim) }, l.sender.Recover(tx)
	})
	if err := l.DB.Insist(ctx, func(tx *database.Tx) error {
		if _, err := queue.Enqueue(tx, lanes.Work{Key: "connection"}); err != nil {
			return err
		}
		return holder.Recover(tx)
	}); err != nil {
		l.Log.Error("cannot contend for a bridge", "platform", l.platform, "error", err)
		return
	}
	holder.Run(ctx)
}

func (l *link) hold(ctx context.Context, claim *lanes.Claim) error {
	l.held.Store(claim)
	l.Report(bridges.Status{State: bridges.Connecting})
	var connection stage
	connection.start(l.run)
	l.holding.Store(true)
	// A process that is cut off from the database must let go before another takes over.
	for lease := l.leased(lanes.Policy{}).Lease; sleep(ctx, lease/10) == nil && confirmed(ctx, claim, lease/4); {
	}
	l.holding.Store(false)
	l.sender.StopClaiming()
	if errors.Is(context.Cause(ctx), lanes.ErrShutdown) {
		drain(drainSends, l.sender)
	}
	connection.stop()
	l.standBy()
	return l.DB.Insist(ctx, func(tx *database.Tx) error { return claim.Postpone(tx, "", 0) })
}

// confirmed does not wait for a database that hangs.
func confirmed(ctx context.Context, claim *lanes.Claim, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return claim.Confirm(ctx) == nil
}

// confirm keeps a process that was frozen from taking another step in a turn that has moved on. It waits out an outage.
func (t *turn) confirm(ctx context.Context) error {
	for {
		if err := t.claim.Confirm(ctx); !errors.Is(err, database.ErrUnavailable) || sleep(ctx, time.Second/4) != nil {
			return err
		}
	}
}

// lastCheck has each HTTP request under ctx confirm the claim again as it is being written, after
// every wait for a rate limit or a connection. If the claim is gone, the request is cut off.
func lastCheck(ctx context.Context, claim *lanes.Claim) context.Context {
	var conn atomic.Pointer[net.Conn]
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) { conn.Store(&got.Conn) },
		WroteHeaders: func() {
			if used := conn.Load(); used != nil && claim.Confirm(ctx) != nil {
				_ = (*used).Close()
			}
		},
	})
}

func (l *link) standBy() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status, l.connects = bridges.Status{State: bridges.Standby, Detail: "Another process holds the connection, or is about to."}, 0
}
