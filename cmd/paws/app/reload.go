package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"paws/cmd/paws/control"
	"paws/internal/config"
	"paws/internal/database"
)

// ServiceOptions are what RunService needs besides its first config.
type ServiceOptions struct {
	Version string
	Log     io.Writer
	// Load reads the config again. Each signal on Hangups asks for that, as does Reload.
	Load    func() (*config.Config, error)
	Hangups <-chan os.Signal
}

// ReloadState is how the reloads stand. They are numbered from 1, and one may settle several requests.
type ReloadState struct {
	Requested int `json:"requested"`
	Finished  int `json:"finished"`
	// At is when the last one finished, and Error why it changed nothing.
	At    time.Time `json:"at,omitzero"`
	Error string    `json:"error,omitempty"`
}

// service outlives the Apps that it runs, one for each config.
type service struct {
	ServiceOptions
	started time.Time
	wake    chan struct{}

	mu      sync.Mutex
	state   ReloadState
	settled chan struct{} // closed when a reload finishes
}

// RunService serves until ctx ends. To reload, it checks the new config, waits for a moment when no
// tool runs, drains, and opens the system again: with the new config, or else with the old one.
func RunService(ctx context.Context, cfg *config.Config, o ServiceOptions) error {
	s := &service{ServiceOptions: o, started: time.Now(), wake: make(chan struct{}, 1), settled: make(chan struct{})}
	a, err := s.open(ctx, cfg)
	for err == nil {
		next, request, runErr := s.run(ctx, a)
		if err = errors.Join(runErr, a.Close()); err != nil || next == nil || ctx.Err() != nil {
			return err
		}
		var refused error
		old := a.cfg
		if a, refused = s.reopen(ctx, next); refused != nil {
			a, err = s.reopen(ctx, old)
		}
		if err == nil {
			s.finish(a, request, refused)
		} else if ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
	}
	return err
}

func (s *service) open(ctx context.Context, cfg *config.Config) (*App, error) {
	a := newApp(cfg, Serve, s.Log)
	a.service = s
	return a.open(ctx, "")
}

// reopen waits for a command that has taken the database in the moment that it was free.
func (s *service) reopen(ctx context.Context, cfg *config.Config) (*App, error) {
	for {
		if a, err := s.open(ctx, cfg); !errors.Is(err, database.ErrLocked) || ctx.Err() != nil {
			return a, err
		}
		newApp(cfg, Offline, s.Log).log.Warn("another paws process has taken the data folder; waiting for it to end")
	}
}

// run runs an App until it is to stop, or to make way for the config that run returns.
func (s *service) run(ctx context.Context, a *App) (next *config.Config, request int, err error) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		defer stop()
		err = a.Run(ctx)
	})
	next, request = s.awaitConfig(ctx, a)
	stop()
	running.Wait()
	return next, request, err
}

// awaitConfig returns a sound config once the App can be stopped for it, or nil once ctx has ended.
func (s *service) awaitConfig(ctx context.Context, a *App) (*config.Config, int) {
	for {
		select {
		case <-ctx.Done():
			return nil, 0
		case <-s.Hangups:
			s.request()
			continue
		case <-s.wake:
		}
		request := s.reloadState().Requested
		next, err := s.Load()
		if err == nil {
			a.secrets.Add(next.Secrets()...)
			err = checkSuccessor(ctx, a.cfg, next)
		}
		if err == nil {
			a.log.Info("reloading the config, once no tool is running")
			err = a.awaitLull(ctx)
		}
		if err == nil {
			return next, request
		} else if ctx.Err() == nil {
			s.finish(a, request, err)
		}
	}
}

// checkSuccessor also refuses other storage, which would leave the waiting work behind.
func checkSuccessor(ctx context.Context, old, next *config.Config) error {
	const fixed = "cannot change while paws runs; stop paws, move the data, and start it again"
	switch err := next.Ready(); {
	case err != nil:
		return err
	case next.DataDir != old.DataDir:
		return next.Errorf("data_dir", fixed)
	case next.DatabaseURL != old.DatabaseURL:
		return next.Errorf("database_url", fixed)
	}
	return Check(ctx, next)
}

func (s *service) request() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Requested++
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return s.state.Requested
}

func (s *service) finish(a *App, request int, refused error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Finished, s.state.At, s.state.Error = request, time.Now(), ""
	if refused != nil {
		s.state.Error = a.secrets.Mask(refused.Error())
		a.log.Error("the config was not reloaded; the earlier one stays in force", "error", refused)
	} else {
		a.log.Info("reloaded the config")
	}
	close(s.settled)
	s.settled = make(chan struct{})
}

func (s *service) reloadState() ReloadState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// outcome waits until a request is settled.
func (s *service) outcome(ctx context.Context, request int) (ReloadState, error) {
	for {
		s.mu.Lock()
		state, settled := s.state, s.settled
		s.mu.Unlock()
		if request > state.Requested {
			return ReloadState{Error: `paws was restarted meanwhile; see "paws status"`}, nil
		} else if request <= state.Finished {
			return state, nil
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

// Two calls, because the connection does not outlive the App that it asks to make way.
const (
	reloadCall  = "reload"
	outcomeCall = "reload.outcome"
)

func (a *App) addReload() error {
	if a.service == nil {
		control.Handle(a.control, reloadCall, func(context.Context, struct{}) (int, error) {
			return 0, fmt.Errorf(`"paws serve" is not running, and a chat (process %d) holds the data folder; leave that chat first`, os.Getpid())
		})
		return nil
	}
	a.finishers = append(a.finishers, a.tools.guard)
	control.Handle(a.control, reloadCall, func(context.Context, struct{}) (int, error) { return a.service.request(), nil })
	control.Handle(a.control, outcomeCall, a.service.outcome)
	a.coordinator.AddStatus(func() string {
		switch state := a.service.reloadState(); {
		case state.Finished < state.Requested:
			return "A reload is waiting for work to finish."
		case state.Error != "":
			return "The last reload failed, so the earlier config is in force: " + state.Error
		}
		return ""
	})
	return nil
}

// Reload has the running service read its config again, and returns why it did not take it.
// With nothing running, the error matches control.ErrNotRunning.
func Reload(ctx context.Context, dataDir string, progress io.Writer) error {
	client, err := control.Dial(dataDir)
	if err != nil {
		return fmt.Errorf(`%w with the data folder %s; start "paws serve", or restart it if data_dir has changed`, err, dataDir)
	}
	request, err := control.Call[int](ctx, client, reloadCall, struct{}{})
	if err != nil {
		return err
	}
	defer time.AfterFunc(2*time.Second, func() { _, _ = fmt.Fprintln(progress, "Waiting for running work to finish.") }).Stop()
	const pause, reopening = 20 * time.Millisecond, 30 * time.Second
	for range reopening / pause {
		switch state, err := control.Call[ReloadState](ctx, client, outcomeCall, request); {
		case ctx.Err() != nil:
			return errors.New(`stopped waiting; the reload goes on, and "paws status" will give its outcome`)
		case err != nil:
			time.Sleep(pause)
		case state.Error != "":
			return errors.New("the config was not reloaded: " + state.Error)
		default:
			return nil
		}
	}
	return errors.New("paws stopped during the reload; its log says why")
}
