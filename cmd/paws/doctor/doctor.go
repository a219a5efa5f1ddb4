// Package doctor examines an installation, and gives the fix for what it finds.
//
// It spends no tokens, opens no chat connection, and does not write to the config or the
// database, so it may run beside the service. No finding holds a secret of the config.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"paws/agentcore"
	"paws/cmd/paws/app"
	"paws/cmd/paws/control"
	"paws/internal/config"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Warn Level = "warn" // paws works, or nothing could be proved
	Fail Level = "fail"
)

// Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func (f Finding) String() string {
	text := fmt.Sprintf("%-4s  %s: %s", f.Level, f.Check, f.Detail)
	if f.Fix != "" {
		text += "\n      fix: " + f.Fix
	}
	return text
}

// Failed reports whether any finding is a failure.
func Failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fail })
}

// patience bounds each question to a service.
const patience = 20 * time.Second

// Subject is the installation to examine.
type Subject struct {
	Path   string // of the config file, which need not exist
	Config *config.Config
	// Mistake is why the file did not load. Config then says nothing but where the data is, or is nil.
	Mistake error
	// Offline leaves out the checks that need the network.
	Offline bool
}

// Examine runs the checks side by side, and returns their findings in a fixed order.
func Examine(ctx context.Context, s Subject) []Finding {
	cfg := s.Config
	if cfg == nil {
		return checkConfig(ctx, s)
	}
	status, serviceErr := serviceStatus(ctx, cfg)
	checks := []func() []Finding{
		func() []Finding { return checkConfig(ctx, s) },
		func() []Finding { return checkModes(s.Path, cfg.DataDir) },
		func() []Finding { return checkStorage(ctx, cfg) },
		func() []Finding { return checkService(status, serviceErr) },
	}
	if s.Mistake == nil {
		checks = append(checks, func() []Finding { return []Finding{checkSandbox(cfg)} })
		checks = append(checks, func() []Finding { return checkMCP(cfg.MCP) })
		checks = append(checks, credentialChecks(ctx, s, status)...)
	}
	results := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { results[i] = check() })
	}
	running.Wait()
	return mask(cfg, slices.Concat(results...))
}

func mask(cfg *config.Config, findings []Finding) []Finding {
	var secrets agentcore.Secrets
	secrets.Add(cfg.Secrets()...)
	for i, f := range findings {
		findings[i].Detail, findings[i].Fix = secrets.Mask(f.Detail), secrets.Mask(f.Fix)
	}
	return findings
}

func serviceStatus(ctx context.Context, cfg *config.Config) (app.Status, error) {
	client, err := control.Dial(cfg.DataDir)
	if errors.Is(err, control.ErrNotRunning) {
		return app.Status{}, nil
	} else if err != nil {
		return app.Status{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return control.Call[app.Status](ctx, client, app.StatusCall, struct{}{})
}
