package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"paws/cmd/paws/doctor"
	"paws/internal/config"
)

func (c *cli) doctor() *cobra.Command {
	var asJSON bool
	var subject doctor.Subject
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the installation, and say how to fix what is wrong", Args: cobra.NoArgs, SuggestFor: []string{"check"},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if subject.Path, _, err = config.Path(c.configFlag); err != nil {
				return err
			}
			if subject.Config, subject.Mistake, err = c.configOrDataDir(); err != nil {
				subject.Mistake = err
			}
			findings := doctor.Examine(cmd.Context(), subject)
			if err := cmd.Context().Err(); err != nil { // what was cut short is no finding
				return err
			}
			if err := printFindings(findings, asJSON); err != nil || !doctor.Failed(findings) {
				return err
			}
			return exitCode(1)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&subject.Offline, "offline", false, "ask no provider or platform")
	return cmd
}

func printFindings(findings []doctor.Finding, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(struct {
			OK       bool             `json:"ok"`
			Findings []doctor.Finding `json:"findings"`
		}{!doctor.Failed(findings), findings})
	}
	for _, f := range findings {
		fmt.Println(f)
	}
	return nil
}
