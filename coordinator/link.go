package coordinator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

const (
	maxSlowCommands = 4
	maxSends        = 256 // at once, on one platform
)

var (
	// A turn's own retries of the model are inside one attempt, so these are crashes and faults.
	turnPolicy = lanes.Policy{Attempts: 10, Backoff: 250 * time.Millisecond, MaxBackoff: 10 * time.Second}
	// These attempts span more than an hour of errors from a platform that is otherwise up.
	sendPolicy = lanes.Policy{Attempts: 80, Backoff: 250 * time.Millisecond, MaxBackoff: time.Minute}
)

// link is one bridge with its queues. It is that bridge's bridges.Intake.
type link struct {
	*Coordinator
	platform string
	bridge   bridges.Bridge

	intake, commands, outbox *lanes.Queue
	sender                   *lanes.Worker
	// held is the latest claim on the connection, if several processes take turns at it.
	held    atomic.Pointer[lanes.Claim]
	holding atomic.Bool

	mu       sync.Mutex
	status   bridges.Status
	connects int // how often it has reported Connected
}

func newLink(c *Coordinator, platform string) *link {
	return &link{
		Coordinator: c, platform: platform, bridge: c.Bridges[platform],
		intake:   lanes.NewQueue("intake:"+platform, c.leased(turnPolicy)),
		commands: lanes.NewQueue("commands:"+platform, c.leased(turnPolicy)),
		outbox:   lanes.NewQueue("outbox:"+platform, c.leased(sendPolicy)),
		status:   bridges.Status{State: bridges.Connecting},
	}
}

// ErrNoBridge means that a chat's platform is not in the config.
var ErrNoBridge = errors.New("the chat's bridge is not configured")

func (c *Coordinator) link(platform string) (*link, error) {
	if l, ok := c.links[platform]; ok {
		return l, nil
	}
	return nil, fmt.Errorf("%w: %s", ErrNoBridge, platform)
}

// attach has this process work the link's queues.
func (l *link) attach() {
	l.turns.Handle(l.intake, l.unlessPaused(l.unlessElsewhere(l.beginTurn)))
	l.slow.Handle(l.commands, l.unlessPaused(l.beginCommand))
	// Its own worker keeps a slow platform from holding up the others.
	l.sender = lanes.NewWorker(l.DB, maxSends, l.Log)
	l.sender.Handle(l.outbox, l.beginSend)
	l.acceptPassed()
	if remote, ok := l.bridge.(*RemoteBridge); ok {
		l.DB.Subscribe(followTopic, remote.hear)
	}
}

func (l *link) run(ctx context.Context) {
	if err := l.bridge.Run(ctx, l); err != nil && ctx.Err() == nil {
		l.Report(bridges.Status{State: bridges.Broken, Detail: err.Error()})
	}
}

// Cursors implements bridges.Intake.
func (l *link) Cursors(ctx context.Context, from string, limit int) ([]bridges.Cursor, error) {
	for {
		cursors, err := chats.Cursors(l.DB, l.platform, from, limit)
		if !errors.Is(err, database.ErrUnavailable) || sleep(ctx, time.Second) != nil {
			return cursors, err
		}
	}
}

// Report implements bridges.Intake.
func (l *link) Report(status bridges.Status) {
	status.Detail = l.Secrets.Mask(status.Detail)
	l.mu.Lock()
	changed := status != l.status
	if l.status = status; status.State == bridges.Connected {
		l.connects++
	}
	l.mu.Unlock()

	var change func(*database.Tx) error
	switch {
	case status.State == bridges.Broken && changed:
		l.Log.Error("bridge is broken", "platform", l.platform, "detail", status.Detail)
		change = func(tx *database.Tx) error {
			return l.Alert(tx, daily(tx, l.platform, status.Detail), fmt.Sprintf("The %s bridge is down: %s", l.platform, status.Detail))
		}
	case changed:
		l.Log.Info("bridge is "+string(status.State), "platform", l.platform, "detail", status.Detail)
	}
	if status.State == bridges.Connected {
		change = func(tx *database.Tx) error { return l.outbox.Hasten(tx, "") }
	}
	if change != nil {
		patience, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := l.DB.Insist(patience, change); err != nil {
			l.Log.Error("cannot record a bridge's state", "platform", l.platform, "error", err)
		}
	}
}

func (l *link) state() (status bridges.Status, connects int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status, l.connects
}
