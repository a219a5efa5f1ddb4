package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"paws/accounting"
	"paws/accounting/prices"
	"paws/cmd/paws/app"
)

func (c *cli) prices() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "prices [PROFILE | PROVIDER/MODEL]", Short: "Show the rates that calls are priced at", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			quotes, err := call[[]accounting.Quote](cmd.Context(), c, app.PricesCall, strings.Join(args, ""))
			if err == nil && asJSON {
				return json.NewEncoder(os.Stdout).Encode(quotes)
			}
			for _, quote := range quotes {
				fmt.Println(quote)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(c.updatePrices())
	return cmd
}

func (c *cli) updatePrices() *cobra.Command {
	var url string
	cmd := &cobra.Command{
		Use: "update", Short: "Fetch the current price table from genai-prices", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			models, err := call[int](cmd.Context(), c, app.UpdatePricesCall, url)
			if err == nil {
				fmt.Printf("Updated the prices (models: %d). Costs that are already recorded stay as they are.\n", models)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&url, "url", prices.Source, "where the data is")
	return cmd
}
