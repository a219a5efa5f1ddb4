// Package app turns a config into a running system. It is the one place that knows
// every part, and it holds no logic of theirs.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"paws/accounting"
	"paws/agentcore"
	"paws/bridges/terminal"
	"paws/cmd/paws/control"
	"paws/cmd/paws/server"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/coordinator/media"
	"paws/coordinator/memory"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/config"
	"paws/internal/database"
	"paws/lanes"
)

// Mode says how much of the system is to run.
type Mode int

// The modes.
const (
	Serve    Mode = iota // every bridge
	Terminal             // the terminal alone
	Offline              // nothing: it only answers control calls, and needs no working model
)

// ChatStream names the control stream of the terminal bridge.
const ChatStream = "chat"

// App is an assembled system. It holds the data folder until Close.
type App struct {
	cfg         *config.Config
	mode        Mode
	log         *slog.Logger
	secrets     *agentcore.Secrets
	db          *database.DB
	ledger      *accounting.Ledger
	terminal    *terminal.Bridge
	coordinator *coordinator.Coordinator
	control     *control.Server
	tasks       *schedule.Scheduler

	httpParts
	loginParts
	sandboxParts
	whatsAppParts

	pairings pairings
	tools    toolGate
	service  *service // nil unless RunService runs this App

	grants []grant
	// instructions add to a turn's system text. Each is quick, and gives the same text from turn to turn.
	instructions []func(coordinator.Origin) string
	// finishers change a turn's agent once it has its system text and its tools.
	finishers []func(coordinator.Origin, *agentcore.Agent)
	jobs      []func(context.Context) // run beside the coordinator
	closers   []func() error
}

// Schemas lists the tables of every package.
func Schemas() []database.Schema {
	return []database.Schema{lanes.Schema, chats.Schema, accounting.Schema, people.Schema, schedule.Schema, memory.Schema, server.Schema}
}

// Open assembles the system. It connects to nothing.
func Open(ctx context.Context, cfg *config.Config, mode Mode, logTo io.Writer) (*App, error) {
	only := ""
	if mode == Terminal {
		only = terminal.Platform
	}
	return newApp(cfg, mode, logTo).open(ctx, only)
}

func newApp(cfg *config.Config, mode Mode, logTo io.Writer) *App {
	a := &App{cfg: cfg, mode: mode, secrets: new(agentcore.Secrets), terminal: terminal.New(), control: control.NewServer()}
	a.secrets.Add(cfg.Secrets()...)
	a.log = newLogger(cfg.Log, logTo, a.secrets)
	return a
}

// open takes the one platform to run, or "" for all.
func (a *App) open(ctx context.Context, only string) (_ *App, err error) {
	cfg, mode := a.cfg, a.mode
	options := coordinator.Options{
		People: a.people(), Bridges: a.pairable(a.bridges()), Only: only, Workspaces: a.path("workspaces"), Spool: media.Spool{Dir: a.path("media")},
		Approvals:   coordinator.Approvals{Approvers: cfg.Agent.Approvers, Patience: time.Duration(cfg.Agent.ApprovalMinutes) * time.Minute},
		Concurrency: cfg.Concurrency, Secrets: a.secrets, Log: a.log,
	}
	if mode != Offline {
		if err := cfg.Ready(); err != nil {
			return nil, err
		}
		if options.Models, err = a.models(); err != nil {
			return nil, err
		}
	}
	if err := makeDataDir(cfg); err != nil {
		return nil, err
	}
	if a.db, err = a.openDatabase(ctx); err != nil {
		return nil, err
	}
	a.ledger = a.newLedger()
	options.DB, options.Ledger, options.Agent = a.db, a.ledger, a.agents()
	a.coordinator = coordinator.New(options)
	a.control.HandleStream(ChatStream, a.terminal.Serve)
	for _, add := range []func() error{
		a.addPeople, a.addAccounting, a.addLogins, a.addWhatsApp, a.addSandbox, a.addWeb, a.addMemory, a.addTasks, a.addQueue,
		a.addMCP, a.addSkills, a.addPython, a.addBrowser, a.addHooks, a.addReplay, a.addHTTP, a.addDashboard, a.addData, a.addCluster,
		a.addPairing, a.addStatus, a.addReload,
	} {
		if err := add(); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// makeDataDir makes the data folder if there is none, and closes it to other users.
func makeDataDir(cfg *config.Config) error {
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	if err := os.Chmod(cfg.DataDir, 0o700); err != nil { //nolint:gosec // a folder needs its x bit
		return fmt.Errorf("make the data folder private: %w", err)
	}
	return nil
}

func (a *App) path(name string) string { return filepath.Join(a.cfg.DataDir, name) }

// Run works until ctx ends, and then drains.
func (a *App) Run(ctx context.Context) error {
	if err := a.listen(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer cancel()
	for _, job := range a.jobs {
		jobs.Go(func() { job(ctx) })
	}
	return a.coordinator.Run(ctx)
}

// Close releases the data folder.
func (a *App) Close() error {
	a.control.Close()
	var errs []error
	for _, closer := range a.closers {
		errs = append(errs, closer())
	}
	return errors.Join(append(errs, a.db.Close())...)
}

// Connect reaches the running process, if there is one. Otherwise it opens the system
// in this process, in the given mode. Call done when finished with the client.
func Connect(ctx context.Context, cfg *config.Config, mode Mode, logTo io.Writer) (client *control.Client, done func() error, err error) {
	if client, err = control.Dial(cfg.DataDir); !errors.Is(err, control.ErrNotRunning) {
		return client, func() error { return nil }, err
	}
	a, err := Open(ctx, cfg, mode, logTo)
	if errors.Is(err, database.ErrLocked) { // by a process that was still starting
		if client, again := control.Dial(cfg.DataDir); again == nil {
			return client, func() error { return nil }, nil
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if mode == Offline {
		return a.control.Client(), a.Close, nil
	}
	return a.control.Client(), a.start(ctx), nil
}

// start runs the system until done is called, which also closes it.
func (a *App) start(ctx context.Context) (done func() error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	ran := make(chan error, 1)
	go func() {
		ran <- a.Run(ctx)
		a.control.Close() // or a chat would wait for ever after a failed start
	}()
	return func() error {
		stop()
		return errors.Join(<-ran, a.Close())
	}
}
