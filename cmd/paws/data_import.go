package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paws/agentcore"
	"paws/cmd/paws/app"
	"paws/cmd/paws/importer"
	"paws/internal/config"
)

func (c *cli) importHome() *cobra.Command {
	var request app.ImportRequest
	var workspace string
	cmd := &cobra.Command{
		Use: "import [openclaw | picoclaw | FOLDER]", Short: "Bring in persona, memory, skills and tasks from OpenClaw or PicoClaw", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, _, err := c.config()
			if err != nil {
				return err
			}
			home := strings.Join(args, "")
			if name := strings.ToLower(home); slices.Contains([]string{"", importer.OpenClaw, importer.PicoClaw}, name) {
				if home, err = importer.Detect(name, os.Getenv); err != nil {
					return err
				}
			}
			plan, err := importer.Read(home, workspace)
			if err != nil {
				return err
			}
			return runImport(cmd.Context(), cfg, home, plan, request)
		},
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would happen, and change nothing")
	cmd.Flags().StringVar(&request.Owner, "owner", "", "the owner's `account` that gets the notes and tasks, such as slack:U012AB3CD")
	cmd.Flags().StringVar(&workspace, "workspace", "", "the agent's `folder`, if it lies outside the home")
	return cmd
}

func runImport(ctx context.Context, cfg *config.Config, home string, plan importer.Plan, request app.ImportRequest) error {
	request.Notes, request.Tasks = plan.Notes, plan.Tasks
	for i, t := range request.Tasks {
		// Both products read such a time in the machine's zone, whatever the zone of paws is.
		if zone := config.Default().Timezone.String(); t.When.Cron != "" && t.When.Timezone == "" && zone != "Local" {
			request.Tasks[i].When.Timezone = zone
		}
	}
	imported, err := importRecords(ctx, *cfg, request)
	if err != nil {
		return err
	}
	files, err := plan.InstallFiles(cfg.Folders(), request.DryRun)
	fmt.Printf("From %s, for %s:\n", home, imported.Owner)
	for _, o := range slices.Concat(files, imported.Outcomes, plan.Skipped) {
		if o.Status == importer.Added && request.DryRun {
			o.Status = "would add"
		}
		fmt.Printf("  %-14s%s\n", o.Status, agentcore.Visible(strings.ReplaceAll(strings.TrimSuffix(o.What+": "+o.Detail, ": "), "\n", " ")))
	}
	if request.DryRun {
		fmt.Println("This was a dry run: nothing has changed.")
	} else if len(plan.Tasks) > 0 {
		fmt.Println("Tasks arrive paused. Stop them in the other program, then: paws tasks resume ID")
	}
	return err
}

func importRecords(ctx context.Context, cfg config.Config, request app.ImportRequest) (imported app.Imported, err error) {
	if _, err := os.Stat(cfg.DataDir); request.DryRun && errors.Is(err, fs.ErrNotExist) { // and a dry run makes none
		if cfg.DataDir, err = os.MkdirTemp("", "paws-import-"); err != nil {
			return imported, err
		}
		defer func() { _ = os.RemoveAll(cfg.DataDir) }()
	}
	return callWith[app.Imported](ctx, &cfg, app.ImportCall, request)
}
