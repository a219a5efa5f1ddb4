package agentcore

import (
	"context"
	"slices"
	"sync/atomic"

	"paws/llm"
)

// Log stores one conversation's events.
type Log interface {
	// Events returns all of them, or those from a Condensed event on, oldest first.
	Events(ctx context.Context) ([]Event, error)
	// Append stores all of the events or none.
	Append(ctx context.Context, events []Event) error
}

// MemoryLog is a Log that lasts as long as the process.
type MemoryLog struct{ events []Event }

// Events implements Log.
func (l *MemoryLog) Events(context.Context) ([]Event, error) { return slices.Clone(l.events), nil }

// Append implements Log.
func (l *MemoryLog) Append(_ context.Context, events []Event) error {
	l.events = append(l.events, events...)
	return nil
}

// Conversation runs an agent over a log. Only Pause may be called while another method runs.
type Conversation struct {
	agent *Agent
	model llm.Client
	env   Env
	log   Log
	state State
	pause atomic.Bool
}

// Open reads a conversation from its log, which may be empty.
func Open(ctx context.Context, agent *Agent, model llm.Client, env Env, log Log) (*Conversation, error) {
	events, err := log.Events(ctx)
	if err != nil {
		return nil, err
	}
	c := &Conversation{agent: agent, model: model, env: env, log: log}
	for _, event := range events {
		c.state.Apply(event)
	}
	return c, nil
}

// State returns the state as of the last commit.
func (c *Conversation) State() State { return c.state }

// Send adds a user's message, for Run to answer.
func (c *Conversation) Send(ctx context.Context, m Message) error {
	m.Text = c.agent.clean(m.Text)
	return c.change(ctx, func(d *Draft) error {
		d.Add(m)
		return nil
	})
}

// Decide is Draft.Decide, for Run to act on.
func (c *Conversation) Decide(ctx context.Context, id string, approved bool, by, reason string) error {
	return c.change(ctx, func(d *Draft) error { return d.Decide(id, approved, by, c.agent.clean(reason)) })
}

// Condense is Draft.Condense, for Run to carry out.
func (c *Conversation) Condense(ctx context.Context) error {
	return c.change(ctx, func(d *Draft) error { return d.Condense("") })
}

// Undo is Draft.Undo.
func (c *Conversation) Undo(ctx context.Context) error { return c.change(ctx, (*Draft).Undo) }

func (c *Conversation) change(ctx context.Context, f func(*Draft) error) error {
	d := &Draft{State: c.state}
	if err := f(d); err != nil {
		return err
	}
	return c.commit(ctx, d)
}

// Pause makes Run return after the step that is under way.
func (c *Conversation) Pause() { c.pause.Store(true) }

// Run works until the turn ends, is paused or waits for approval, and returns what it has for the user.
// After a pause, a crash or an error, Run takes the turn up where it was left.
func (c *Conversation) Run(ctx context.Context) (posts []Post, err error) {
	defer c.pause.Store(false)
	d := &Draft{State: c.state}
	c.agent.Resume(ctx, d, c.env)
	var failed error
	for {
		if c.pause.Load() {
			d.Pause()
		}
		// What was done must be recorded even if ctx has ended.
		if err := c.commit(context.WithoutCancel(ctx), d); err != nil {
			return posts, err
		}
		if posts = append(posts, d.Posts...); failed != nil || d.Status != StatusRunning {
			return posts, failed
		}
		d = &Draft{State: c.state}
		failed = c.agent.Step(ctx, d, c.env, c.model)
	}
}

func (c *Conversation) commit(ctx context.Context, d *Draft) error {
	if len(d.Events) == 0 {
		return nil
	}
	if err := c.log.Append(ctx, d.Events); err != nil {
		return err
	}
	c.state = d.State
	return nil
}
