package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
	"paws/cmd/paws/control"
	"paws/coordinator"
	"paws/internal/config"
)

// The exit codes of status, which are those of systemctl where it has one.
const (
	degraded   exitCode = 1
	notRunning exitCode = 3
)

func (c *cli) status() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show how the service, its bridges and its queues stand", Args: cobra.NoArgs,
		Long: "Show how the service, its bridges and its queues stand.\n\nThe exit code is 0 if all is well, 1 if a bridge is down or the config has a mistake, and 3 if the service is not running.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, mistake, err := c.configOrDataDir()
			if err != nil {
				return err
			}
			s, err := readStatus(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			if mistake != nil && mistake.Error() != s.Reload.Error {
				s.Notes = append(s.Notes, "The config file has a mistake, so paws would not start with it: "+mistake.Error())
			}
			if !asJSON {
				printStatus(s)
			} else if err := json.NewEncoder(os.Stdout).Encode(s); err != nil {
				return err
			}
			switch {
			case !s.Serving:
				return notRunning
			case !s.Healthy() || mistake != nil:
				return degraded
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func readStatus(ctx context.Context, cfg *config.Config) (app.Status, error) {
	if _, err := os.Stat(cfg.DataDir); errors.Is(err, fs.ErrNotExist) && cfg.DatabaseURL == "" {
		return app.Status{Bridges: []coordinator.BridgeStatus{}, Notes: []string{"It has never run with the data folder " + cfg.DataDir + "."}}, nil
	}
	client, done, err := app.Connect(ctx, cfg, app.Offline, io.Discard)
	if err != nil {
		return app.Status{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 40*time.Second) // a monitor must hear of a service that hangs
	defer cancel()
	s, err := control.Call[app.Status](ctx, client, app.StatusCall, struct{}{})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("paws is running, but does not answer; restart it")
	}
	return s, errors.Join(err, done())
}

func printStatus(s app.Status) {
	switch {
	case s.Serving:
		fmt.Printf("paws %s has been serving for %s, as process %d.\n", s.Version, time.Since(s.Started).Round(time.Second), s.PID)
	case s.PID != 0:
		fmt.Printf("paws is not serving. A chat or set-up, process %d, holds the data folder.\n", s.PID)
	default:
		fmt.Println(`paws is not running. "paws serve" starts it.`)
	}
	if s.Paused {
		fmt.Println("An owner has paused it; /resume ends that.")
	}
	setAside := 0
	for _, b := range s.Bridges {
		fmt.Println(" ", b)
		setAside += b.Intake.SetAside + b.Outbox.SetAside
	}
	if setAside > 0 {
		fmt.Println(`"paws queue" lists what is set aside.`)
	}
	for _, note := range s.Notes {
		fmt.Println(note)
	}
}
