package schedule

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

const (
	// batch bounds the tasks that one transaction fires on a platform, and so how long messages wait behind it.
	batch      = 128
	retryPause = 5 * time.Second

	wakeTopic, stopTopic = "tasks", "task stopped"
	// sweepsApart is how many of a shared database's sweeps go by between looks for what a lost signal would have told.
	sweepsApart = 5
)

// Chats is what tasks need of a coordinator.
type Chats interface {
	Submit(tx *database.Tx, e coordinator.Errand) (fresh bool, err error)
	StopErrands(tx *database.Tx, chat bridges.Chat, task string) error
	OnErrandEnd(func(*database.Tx, coordinator.Errand, agentcore.Ended) error)
	Tell(tx *database.Tx, chat bridges.Chat, about, note, text string) error
	Alert(tx *database.Tx, once, text string) error
}

// Store is what tasks need of a database.
type Store interface {
	database.Reader
	Write(context.Context, func(*database.Tx) error) error
	Insist(context.Context, func(*database.Tx) error) error
	Subscribe(topic string, f func(payload string))
	Now() time.Time
}

// Limits bound tasks. Zero stands for the default.
type Limits struct {
	PerMember int // tasks that are active or paused; owners have no limit
	Failures  int // in a row, after which a task is paused
	// Grace is how late an occurrence may still run.
	Grace time.Duration
	// Timeout limits the agent's part of a run, and ScriptTimeout a script or a command.
	Timeout, ScriptTimeout time.Duration
}

// Options are the parts that a scheduler works with.
type Options struct {
	DB     Store
	Chats  Chats
	People *people.Directory
	// Platforms are those that have a bridge. Only, if set, is the one whose tasks this process fires.
	Platforms []string
	Only      string
	// Unrendered names the platform that shows Markdown as it is, where an escape would show too.
	Unrendered string
	Commands   *commands.Table
	// Reports names the commands that a task may run. Each must have Slow, and change nothing.
	Reports []string
	Scripts Scripts
	// Workspaces is the folder that holds each room's workspace.
	Workspaces string
	Limits     Limits
	Secrets    *agentcore.Secrets
	Log        *slog.Logger
}

// Scheduler keeps the tasks, and fires them while Run runs.
type Scheduler struct {
	Options
	wake     chan struct{}
	jumped   atomic.Bool // the clock may have been set back
	jobGroup sync.WaitGroup

	mu   sync.Mutex
	jobs map[int64]context.CancelFunc // by task
}

// New returns a scheduler, which it hooks into the coordinator and the directory.
func New(o Options) *Scheduler {
	l := o.Limits
	o.Limits = Limits{
		PerMember: cmp.Or(l.PerMember, 50), Failures: cmp.Or(l.Failures, 3), Grace: cmp.Or(l.Grace, time.Hour),
		Timeout: cmp.Or(l.Timeout, 30*time.Minute), ScriptTimeout: cmp.Or(l.ScriptTimeout, time.Minute),
	}
	s := &Scheduler{Options: o, wake: make(chan struct{}, 1), jobs: map[int64]context.CancelFunc{}}
	var sweeps atomic.Int64
	o.DB.Subscribe(wakeTopic, func(payload string) {
		if payload != "" || sweeps.Add(1)%sweepsApart == 0 {
			s.poke()
		}
	})
	o.DB.Subscribe(stopTopic, func(payload string) {
		if id, ok := ParseID(payload); ok {
			s.stopJob(id)
		}
	})
	o.Chats.OnErrandEnd(s.errandEnded)
	o.People.OnRevoke(s.revoke)
	o.People.OnTimezone(s.rezone)
	o.People.OnMerge(func(tx *database.Tx, from, into string) error {
		return tx.Exec(`UPDATE tasks SET person = $2 WHERE person = $1`, from, into)
	})
	return s
}

func (s *Scheduler) firing() []string {
	if s.Only != "" {
		return []string{s.Only}
	}
	return s.Platforms
}

func (s *Scheduler) poke() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// clockJumped has the scheduler look at the clock again. Its timer counts only time spent running.
func (s *Scheduler) clockJumped() {
	s.jumped.Store(true)
	s.poke()
}

// Run fires tasks until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	defer s.jobGroup.Wait()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for starting := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-timer.C:
		}
		jumped := s.jumped.Swap(false)
		var next time.Time
		err := s.DB.Write(ctx, func(tx *database.Tx) (err error) {
			next, err = s.pass(ctx, tx, starting, jumped)
			return err
		})
		switch starting = starting && err != nil; {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.Log.Error("cannot fire tasks", "error", err)
			s.jumped.Store(true)
			timer.Reset(retryPause)
		case next.IsZero():
			timer.Stop()
		default:
			timer.Reset(next.Sub(s.DB.Now()))
		}
	}
}

// pass does what is due, and returns when more will be, or zero.
func (s *Scheduler) pass(ctx context.Context, tx *database.Tx, starting, jumped bool) (next time.Time, err error) {
	now := database.At(tx.Now())
	for _, platform := range s.firing() {
		for _, step := range []struct {
			wanted bool
			do     func(*database.Tx, *Task) error
			query  string
			args   []any
		}{
			{starting && !tx.Shared(), s.recoverJob, `platform = $1 AND stage = 'job'`, []any{platform}},
			{tx.Shared(), s.tendJob, `platform = $1 AND stage = 'job'`, []any{platform}},
			// These were planned by a clock that was far ahead, and would otherwise wait until it is right.
			{starting || jumped, replan, `state = 'active' AND changed > $2 AND platform = $1`, []any{platform, now + day.Milliseconds()}},
			{true, s.fire, `platform = $1 AND due <= $2 ORDER BY due LIMIT $3`, []any{platform, now, batch}},
			{true, s.fireByHand, `platform = $1 AND stage = 'asked'`, []any{platform}},
		} {
			if step.wanted {
				if err := s.each(tx, step.do, step.query, step.args...); err != nil {
					return next, err
				}
			}
		}
		if err := s.startJobs(ctx, tx, platform); err != nil {
			return next, err
		}
		due, err := earliest(tx, platform)
		if err != nil {
			return next, err
		}
		if next.IsZero() || (!due.IsZero() && due.Before(next)) {
			next = due
		}
	}
	if tx.Shared() {
		tend := tx.Now().Add(jobLease / 3)
		if running, err := tx.Get(`SELECT 1 FROM tasks WHERE stage = 'job' LIMIT 1`, nil, new(int)); err != nil {
			return next, err
		} else if running && (next.IsZero() || tend.Before(next)) {
			next = tend
		}
	}
	return next, prune(tx)
}

// each calls do for the tasks that a condition selects. One that fails is paused, so that it holds up no other.
func (s *Scheduler) each(tx *database.Tx, do func(*database.Tx, *Task) error, where string, args ...any) error {
	ids, err := readIDs(tx, `SELECT id FROM tasks WHERE `+where, args...)
	if err != nil {
		return err
	}
	for _, id := range ids {
		failed, err := tx.Try(func(tx *database.Tx) error {
			t, err := load(tx, id)
			if t == nil || err != nil {
				return err
			}
			return do(tx, t)
		})
		if err == nil && failed != nil {
			err = s.setAside(tx, id, failed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) setAside(tx *database.Tx, id int64, cause error) error {
	s.Log.Error("cannot run a task", "task", id, "error", cause)
	t := Task{ID: id}
	if err := tx.Exec(`UPDATE tasks SET state = 'paused', due = NULL, stage = NULL WHERE id = $1`, id); err != nil {
		return err
	}
	return s.Chats.Alert(tx, "", "I could not start task "+t.name()+", and have paused it. The log has the cause.")
}

func replan(tx *database.Tx, t *Task) error {
	if t.Timing.repeats() {
		t.Next = t.Timing.Next(tx.Now())
	}
	return save(tx, t)
}
