// Package coordinator takes a message from a bridge to its answer: admit, turn, deliver.
//
// A message is committed before its bridge may acknowledge it. Each step of its turn
// commits events, usage and replies as one, fenced by the lane's claim. Each reply is
// marked before it is sent, and one that may have been sent is looked up before it is
// sent again. So through any crash a chat gets each answer once and in order, or a
// plain reason why not.
package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/media"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
)

// How long a shutdown waits for running turns, and then for their replies.
const (
	drainTurns = 4 * time.Second
	drainSends = 2 * time.Second
)

// Options are the parts that a coordinator works with.
type Options struct {
	DB     *database.DB
	Ledger *accounting.Ledger
	People *people.Directory
	// Bridges are by platform. Replies are rendered and queued for all of them.
	Bridges map[string]bridges.Bridge
	// Only names the one platform to run, if not all. The others' work waits for a later process.
	Only      string
	Models    Models
	Approvals Approvals
	// Agent returns the agent for a turn. It is called inside a transaction, so it must be quick.
	Agent func(Origin) *agentcore.Agent
	// Workspaces is the folder that holds each room's workspace.
	Workspaces string
	Spool      media.Spool
	// Concurrency is the number of turns that may run at once.
	Concurrency int
	// Lease is how long a dead process's work waits, where processes share the database. Zero is ten seconds.
	Lease   time.Duration
	Secrets *agentcore.Secrets
	Log     *slog.Logger
}

// Coordinator runs the turns of all chats.
type Coordinator struct {
	Options
	// Commands may be added to until Run is called.
	Commands *commands.Table

	links    map[string]*link
	running  []*link // by platform name
	events   *chats.Log
	turns    *lanes.Worker
	slow     *lanes.Worker // for commands
	cooling  cooldowns
	pictures sightings
	started  time.Time
	node     string // names this process among those that share the database

	onErrandEnd []func(*database.Tx, Errand, agentcore.Ended) error
	onStop      []func(conversation int64)
	recalls     []Recall
	lastRun     LastRun
	statusLines []func() string
}

// New returns a coordinator that does nothing until Run.
func New(o Options) *Coordinator {
	c := &Coordinator{
		Options: o, Commands: commands.NewTable(), links: map[string]*link{}, events: chats.NewLog(),
		turns: lanes.NewWorker(o.DB, o.Concurrency, o.Log), slow: lanes.NewWorker(o.DB, maxSlowCommands, o.Log),
		pictures: newSightings(), started: time.Now(), node: rand.Text(),
	}
	o.DB.Subscribe(cooldownTopic, c.cooling.hear)
	c.Commands.Add(c.controls()...)
	for _, platform := range slices.Sorted(maps.Keys(o.Bridges)) {
		l := newLink(c, platform)
		if c.links[platform] = l; o.Only == "" || o.Only == platform {
			l.attach()
			c.running = append(c.running, l)
		}
	}
	return c
}

// Run connects the bridges and works until ctx ends. Then running turns and sends get
// a few seconds to finish, and the rest is left for the next start.
func (c *Coordinator) Run(ctx context.Context) error {
	senders := make([]*lanes.Worker, len(c.running))
	for i, l := range c.running {
		senders[i] = l.sender
	}
	workers := []*lanes.Worker{c.turns, c.slow}
	for _, l := range c.running {
		if !l.contested() {
			workers = append(workers, l.sender)
		}
	}
	if err := c.DB.Insist(ctx, func(tx *database.Tx) error {
		for _, w := range workers {
			if err := w.Recover(tx); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return fmt.Errorf("recover unfinished work: %w", err)
	}

	var links, sends, work stage
	for _, l := range c.running {
		if l.contested() { // handed over as soon as ctx ends, since the next holder can send the last replies
			links.wg.Go(func() { l.contend(ctx) })
		} else {
			links.start(l.run)
		}
		sends.start(l.sender.Run)
	}
	work.start(c.turns.Run)
	work.start(c.slow.Run)
	work.start(c.tidy)
	<-ctx.Done()

	c.turns.StopClaiming()
	drain(drainTurns, c.turns, c.slow)
	work.stop()
	c.leaveHomes()
	drain(drainSends, senders...)
	sends.stop()
	links.stop()
	return nil
}

func drain(limit time.Duration, workers ...*lanes.Worker) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, w := range workers {
		w.Drain(ctx)
	}
}

// stage is a set of goroutines that stop together.
type stage struct {
	cancels []context.CancelFunc
	wg      sync.WaitGroup
}

func (s *stage) start(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancels = append(s.cancels, cancel)
	s.wg.Go(func() { run(ctx) })
}

func (s *stage) stop() {
	for _, cancel := range s.cancels {
		cancel()
	}
	s.wg.Wait()
}
