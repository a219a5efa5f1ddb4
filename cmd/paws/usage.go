package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"paws/accounting"
	"paws/cmd/paws/app"
)

func (c *cli) usageCommands() []*cobra.Command { return []*cobra.Command{c.usage()} }

func (c *cli) usage() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "usage", Short: "Show the tokens and cost of all model calls", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			totals, err := call[accounting.Totals](cmd.Context(), c, app.UsageCall, accounting.Filter{})
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(os.Stdout).Encode(totals)
			}
			_, err = fmt.Println(totals.Summary())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
