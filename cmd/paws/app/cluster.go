package app

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"paws/agentcore"
	"paws/coordinator"
	"paws/internal/config"
	"paws/internal/database"
)

const databaseFile, whatsAppFile = "paws.db", "whatsapp.db"

// openDatabase opens the config's PostgreSQL, or else SQLite in the data folder.
func (a *App) openDatabase(ctx context.Context) (*database.DB, error) {
	url, path := string(a.cfg.DatabaseURL), a.path(databaseFile)
	if url == "" {
		return database.Open(ctx, path, Schemas()...)
	}
	if password := database.PostgresPassword(url); password != "" {
		a.secrets.Add(password)
	}
	if _, err := os.Stat(path); err == nil {
		if used, err := database.PostgresUsed(url); err == nil && !used { // an error comes again below
			return nil, fmt.Errorf("the database of database_url is new, and your chats and tasks are in %s: "+
				"run `paws migrate` to move them, or move that file away to start afresh", path)
		}
	}
	return database.OpenPostgres(ctx, url, Schemas()...)
}

// postgresPool is nil on SQLite.
func postgresPool(cfg *config.Config) func() (*sql.DB, error) {
	if cfg.DatabaseURL == "" {
		return nil
	}
	return func() (*sql.DB, error) { return database.PostgresPool(string(cfg.DatabaseURL)) }
}

// listen opens the control socket. Where nodes may share the data folder, that is a job, which waits for its turn.
func (a *App) listen(ctx context.Context) error {
	if !a.db.Shared() {
		return a.control.Listen(ctx, a.cfg.DataDir)
	}
	a.jobs = append(a.jobs, func(ctx context.Context) {
		if err := a.control.Contend(ctx, a.cfg.DataDir); err != nil && ctx.Err() == nil {
			a.log.Error("commands cannot reach this node, and will go to the database by themselves", "error", err)
		}
	})
	return nil
}

// addCluster comes after all that adds tools.
func (a *App) addCluster() error {
	if !a.db.Shared() {
		return nil
	}
	a.finishers = append(a.finishers, func(_ coordinator.Origin, agent *agentcore.Agent) {
		agent.Tools = slices.Clone(agent.Tools)
		for i, tool := range agent.Tools {
			if slices.Contains([]string{"terminal", "python", "browser"}, tool.Spec.Name) { // each leaves a process running
				agent.Tools[i].Run = func(ctx context.Context, env agentcore.Env, arguments json.RawMessage) (agentcore.Output, error) {
					defer func() { _ = a.coordinator.KeepHere(ctx, env.Conversation) }() // it is only a preference
					return tool.Run(ctx, env, arguments)
				}
			}
		}
	})
	if a.mode == Serve {
		probes := a.db.Signals(probeTopic, maxProbes)
		a.jobs = append(a.jobs, func(ctx context.Context) { each(ctx, probes, func(name string) { a.answerProbe(ctx, name) }) })
	}
	return nil
}

// each calls f with every signal until ctx ends.
func each(ctx context.Context, signals <-chan string, f func(string)) {
	for {
		select {
		case payload := <-signals:
			f(payload)
		case <-ctx.Done():
			return
		}
	}
}
