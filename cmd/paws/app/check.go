package app

import (
	"context"
	"errors"
	"io"
	"os"

	"paws/agentcore/sandbox"
	"paws/bridges/terminal"
	"paws/internal/config"
	"paws/llm/providers"
)

// Check finds the mistakes in a config that would keep the service from starting. It connects
// to nothing and leaves the data folder alone, so it works beside a running service.
func Check(ctx context.Context, cfg *config.Config) (err error) {
	if err := cfg.Ready(); err != nil {
		return err
	}
	a := newApp(cfg, Terminal, io.Discard)
	if _, err := a.sandboxOptions(); err != nil {
		return err
	}
	a.logins() // those of the real data folder
	// Each part checks its own section as it is added, so the system is put together on an empty database.
	scratch := *cfg
	a.cfg, scratch.DatabaseURL = &scratch, ""
	if scratch.DataDir, err = os.MkdirTemp("", "paws-check-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch.DataDir)) }()
	if _, err := a.open(ctx, terminal.Platform); err != nil {
		return err
	}
	_, err = a.webhooks()
	return errors.Join(err, a.Close())
}

// ProbeSandbox runs a program in the sandbox, and says which tier that took and what it enforces.
func ProbeSandbox(cfg *config.Config) (tier sandbox.Tier, enforced string, err error) {
	options, err := newApp(cfg, Offline, io.Discard).sandboxOptions()
	if err != nil {
		return tier, "", err
	}
	if _, err := os.Stat(options.Folder); err != nil { // a probe makes nothing that stays
		if options.Folder, err = os.MkdirTemp("", "paws-check-"); err != nil {
			return tier, "", err
		}
		defer func() { _ = os.RemoveAll(options.Folder) }()
	}
	if !cfg.Sandbox.Network.Offline {
		if options.Guard, err = newGuard(cfg); err != nil {
			return tier, "", err
		}
	}
	probe := sandbox.New(options)
	tier, err = probe.Tier()
	return tier, probe.Describe(), err
}

// ListModels asks a profile's provider for its models, with the profile's credentials. That costs nothing.
func ListModels(ctx context.Context, cfg *config.Config, profile config.Profile) ([]string, error) {
	a := newApp(cfg, Offline, io.Discard)
	defer func() { _ = a.logins().ChatGPT.Close() }()
	settings, _ := a.modelSettings(profile)
	return providers.ListModels(ctx, settings)
}
