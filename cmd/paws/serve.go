package main

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
	"paws/internal/config"
)

func (c *cli) serve() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the bridges until stopped", Args: cobra.NoArgs, SuggestFor: []string{"start", "run"},
		RunE: func(cmd *cobra.Command, _ []string) error { return c.runService(cmd.Context()) },
	}
}

func (c *cli) runService(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP) // to the end, so that a late one cannot cut the drain short
	cfg, found, err := c.config()
	if err != nil {
		return err
	}
	if !found {
		if err := chooseModel(ctx, cfg); err != nil {
			return err
		}
	}
	if b := cfg.Bridges; b.Slack != nil || b.Discord != nil || b.WhatsApp != nil {
		// Reading these takes as long as opening the database, and the first connection waits for both.
		go x509.SystemCertPool() //nolint:errcheck // that connection reports it
	}
	tuneCollector(ctx)
	relaxTimers()
	return app.RunService(ctx, cfg, app.ServiceOptions{
		Version: buildVersion(), Log: os.Stderr, Hangups: hangups,
		Load: func() (*config.Config, error) {
			cfg, found, err := c.config()
			if err == nil && !found {
				err = errors.New(`there is no config file; "paws setup" writes one`)
			}
			return cfg, err
		},
	})
}

func (c *cli) reload() *cobra.Command {
	return &cobra.Command{
		Use: "reload", Short: "Have the running service take up the changed config", Args: cobra.NoArgs, SuggestFor: []string{"restart"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, _, err := c.configOrDataDir()
			if err != nil {
				return err
			}
			if err := app.Reload(cmd.Context(), cfg.DataDir, os.Stderr); err != nil {
				return err
			}
			_, err = fmt.Println("Reloaded.")
			return err
		},
	}
}

// configOrDataDir is for a command that must find the service even when the file has a mistake.
// Then the config says nothing but where the data is.
func (c *cli) configOrDataDir() (cfg *config.Config, mistake, err error) {
	if cfg, _, mistake = c.config(); mistake == nil {
		return cfg, nil, nil
	}
	path, _, err := config.Path(c.configFlag)
	if err == nil {
		cfg, err = config.Locate(path)
	}
	if err != nil {
		return nil, nil, mistake
	}
	return cfg, mistake, nil
}
