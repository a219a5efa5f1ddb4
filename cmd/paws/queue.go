package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"paws/agentcore"
	"paws/cmd/paws/app"
	"paws/coordinator"
)

func (c *cli) queue() *cobra.Command {
	var asJSON bool
	list := func(cmd *cobra.Command, _ []string) error {
		stuck, err := call[[]coordinator.Stuck](cmd.Context(), c, app.QueueCall, struct{}{})
		switch {
		case err != nil:
			return err
		case asJSON:
			return json.NewEncoder(os.Stdout).Encode(append([]coordinator.Stuck{}, stuck...))
		case len(stuck) == 0:
			fmt.Println("Nothing is set aside.")
			return nil
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tKIND\tCHAT\tSINCE\tREASON")
		for _, s := range stuck {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", s.ID, s.Kind, s.Chat, s.Since.Local().Format(time.DateTime), agentcore.Visible(s.Reason)) // it may quote a platform or a provider
		}
		return table.Flush()
	}
	cmd := &cobra.Command{Use: "queue", Short: "List, retry or drop work that has been set aside", Args: cobra.NoArgs, RunE: list}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List it", Args: cobra.NoArgs, RunE: list},
		c.mend("retry", "Try it again; a reply that may have arrived is sent all the same", app.RequeueCall, "Requeued"),
		c.mend("drop", "Give up on it for good", app.DropCall, "Dropped"),
	)
	return cmd
}

func (c *cli) mend(name, short, callName, done string) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID...", Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				id, err := strconv.ParseInt(arg, 10, 64)
				if err != nil {
					return fmt.Errorf("%q is not an id; \"paws queue\" lists them", arg)
				}
				if _, err := call[struct{}](cmd.Context(), c, callName, id); err != nil {
					return err
				}
				fmt.Printf("%s %d.\n", done, id)
			}
			return nil
		},
	}
}
