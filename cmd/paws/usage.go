package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paws/accounting"
	"paws/cmd/paws/app"
)

func (c *cli) usageCommands() []*cobra.Command { return []*cobra.Command{c.usage(), c.prices()} }

func (c *cli) usage() *cobra.Command {
	var request app.UsageRequest
	var asJSON, asCSV bool
	cmd := &cobra.Command{
		Use: "usage [today|yesterday|week|month|last month|all|2027-01|2027-01-31]", Short: "Show the tokens and cost of model calls",
		RunE: func(cmd *cobra.Command, args []string) error {
			words := strings.Fields(strings.ToLower(strings.Join(args, " ")))
			if i := slices.Index(words, "by"); i >= 0 && i+1 < len(words) && request.By == "" { // as in chat
				request.By = words[i+1]
				words = slices.Delete(words, i, i+2)
			}
			request.Period, request.By = strings.TrimPrefix(strings.Join(words, " "), "this "), strings.ToLower(request.By)
			for pages := []accounting.Report{}; ; {
				page, err := call[accounting.Report](cmd.Context(), c, app.UsageCall, request)
				if err != nil {
					return err
				}
				if pages, request.First = append(pages, page), page.Next; page.Next == "" {
					return printReport(accounting.Join(pages), request, asJSON, asCSV)
				}
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.By, "by", "", "break it down by model, person, chat, task, purpose or day")
	flags.StringVar(&request.Person, "person", "", "only this person, as platform:id")
	flags.StringVar(&request.Chat, "chat", "", "only this chat, as platform:id")
	flags.StringVar(&request.Task, "task", "", "only this task")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	flags.BoolVar(&asCSV, "csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return cmd
}

func printReport(report accounting.Report, request app.UsageRequest, asJSON, asCSV bool) error {
	switch {
	case asJSON:
		return json.NewEncoder(os.Stdout).Encode(struct {
			accounting.Totals
			Rows []accounting.Row `json:"rows,omitempty"`
		}{report.Total, report.Rows})
	case asCSV:
		if period := cmp.Or(request.Period, "all"); request.By == "" {
			report.Rows = []accounting.Row{{Key: period, Name: period, Totals: report.Total}}
		}
		return report.WriteCSV(os.Stdout, cmp.Or(request.By, "period"))
	case request.By != "":
		return report.WriteTable(os.Stdout, request.By)
	}
	_, err := fmt.Println(strings.TrimSpace(report.Total.Summary() + "\n" + report.Total.Cost.CacheSaving()))
	return err
}
