package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
	"paws/cmd/paws/backup"
	"paws/coordinator"
)

func (c *cli) backup() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Write all data into one private zip file; paws may be running", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, _, err := c.config()
			if err != nil {
				return err
			}
			written, err := backup.Write(cmd.Context(), app.InstallationOf(cfg), args[0], buildVersion(), force)
			if err == nil {
				describeBackup(args[0], written)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	return cmd
}

func describeBackup(file string, w backup.Written) {
	fmt.Printf("Wrote %s (%s).\n", file, humanize.IBytes(uint64(w.Size)))
	secrets := []string{"the chats' files"}
	for _, part := range [][2]string{{"paws.db", "all conversations and notes"}, {"credentials", "your model sign-ins"}, {"whatsapp.db", "the keys of the WhatsApp link"}} {
		if w.Has(part[0]) {
			secrets = append(secrets, part[1])
		}
	}
	fmt.Printf("It is not encrypted, so keep it private. It holds: %s.\n", strings.Join(secrets, ", "))
	fmt.Println("The config and its .env, with your API keys and bot tokens, are not in it.")
	if w.SharedDatabase {
		fmt.Println("The database is not in it either: conversations, notes, tasks and spending are in PostgreSQL. Back that up with pg_dump.")
	}
	for _, what := range w.LeftOut {
		fmt.Fprintln(os.Stderr, "Left out", what)
	}
}

func (c *cli) restore() *cobra.Command {
	var options app.RestoreOptions
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Check a backup and put it in the data folder; paws must be stopped", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, _, err := c.config()
			if err != nil {
				return err
			}
			restored, err := app.Restore(cmd.Context(), cfg, args[0], options)
			if err != nil {
				return fmt.Errorf("nothing was restored: %w", err)
			}
			fmt.Printf("Restored the backup of %s into %s.\n", restored.Created.In(cfg.Timezone.Location).Format(time.DateTime), cfg.DataDir)
			describeRestore(restored, options)
			return nil
		},
	}
	cmd.Flags().BoolVar(&options.Force, "force", false, "move the present data aside, into the data folder's before-restore-TIME")
	cmd.Flags().BoolVar(&options.Resume, "resume", false, "paws was stopped for the backup and has not run since: answer what has waited")
	return cmd
}

func describeRestore(r app.Restored, options app.RestoreOptions) {
	if r.Aside != "" {
		fmt.Printf("The earlier data is in %s. Delete that when you no longer need it.\n", r.Aside)
	}
	if r.SharedDatabase {
		fmt.Println("The backup holds files only. If the PostgreSQL database is to go back too, run pg_restore, and then this again with --force.")
	}
	if !options.Resume {
		fmt.Println("So that nothing is said twice, Slack and Discord messages from before the next start get no answer, and tasks skip their past runs.")
	}
	if r.SetAside > 0 {
		fmt.Printf("Messages and replies that were open, and are now set aside: %d. \"paws queue\" lists them and can retry them.\n", r.SetAside)
	}
	for _, id := range r.Paused {
		fmt.Printf("Task %d is paused, since it may have run after the backup. \"paws tasks resume %[1]d\" lets it go on.\n", id)
	}
	if r.Has("credentials") {
		fmt.Println("A sign-in that was refreshed after the backup has lost its single-use token. If it fails, run \"paws login\" again.")
	}
	if r.Has("whatsapp.db") {
		fmt.Println("Run only one copy of the WhatsApp link. If it was used after the backup, its keys are stale: remove it on the phone, and run \"paws login whatsapp\".")
	}
}

func (c *cli) tidy() *cobra.Command {
	return &cobra.Command{
		Use: "tidy", Short: "Apply the config's retention now, as paws does daily", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tidied, err := call[coordinator.Tidied](cmd.Context(), c, app.TidyCall, struct{}{})
			if err == nil {
				fmt.Printf("Conversations deleted: %d. Threads left: %d. Set-aside work dropped: %d.\n", tidied.Conversations, tidied.Threads, tidied.SetAside)
			}
			return err
		},
	}
}
