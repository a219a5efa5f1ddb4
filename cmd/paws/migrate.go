package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
)

func (c *cli) migrate() *cobra.Command {
	return &cobra.Command{
		Use: "migrate", Short: "Move this installation from SQLite to the PostgreSQL of database_url", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, _, err := c.config()
			if err != nil {
				return err
			}
			moved, err := app.Migrate(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			var text strings.Builder
			for _, table := range slices.Sorted(maps.Keys(moved.Rows)) {
				if rows := moved.Rows[table]; rows > 0 {
					fmt.Fprintf(&text, "%10d  %s\n", rows, table)
				}
			}
			fmt.Fprintf(&text, "\nEvery table's count and checksum agree, and so do the totals of %d model calls.\n"+
				"The SQLite files in %s are unchanged, and no longer used. Start with `paws serve`.\n", moved.Calls, cfg.DataDir)
			if moved.WhatsApp {
				text.WriteString("whatsapp.db still holds the link's keys: delete it once WhatsApp works.\n")
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), text.String())
			return err
		},
	}
}
