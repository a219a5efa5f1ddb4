package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
)

func (c *cli) serve() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Run the bridges until stopped", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, found, err := c.config()
			if err != nil {
				return err
			}
			if !found {
				if err := chooseModel(cmd.Context(), cfg); err != nil {
					return err
				}
			}
			a, err := app.Open(cmd.Context(), cfg, app.Serve, os.Stderr)
			if err != nil {
				return err
			}
			return errors.Join(a.Run(cmd.Context()), a.Close())
		},
	}
}
