package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
	"paws/cmd/paws/firstrun"
)

func (c *cli) forget() *cobra.Command {
	var request app.ForgetRequest
	var yes bool
	cmd := &cobra.Command{
		Use: "forget PERSON", Short: "Erase one person's data, given an account such as slack:U012AB3CD", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Account = strings.Join(args, " ") // a phone number has spaces
			subject, err := call[app.Subject](cmd.Context(), c, app.ForgetPlanCall, request)
			if err != nil {
				return err
			}
			describeSubject(subject)
			if !yes && !confirmErasing(cmd.Context()) {
				return errors.New("nothing was erased; answer yes, or give --yes")
			}
			f, err := call[app.Forgotten](cmd.Context(), c, app.ForgetCall, request)
			if err != nil {
				return err
			}
			fmt.Printf("Erased. Conversations: %d. Notes: %d. Tasks: %d. Queued messages and replies: %d.\n", f.Conversations, f.Notes, subject.Tasks, f.Queued)
			for _, path := range f.Copies {
				fmt.Printf("%s holds data from before. Delete it if you can do without.\n", path)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	cmd.Flags().StringArrayVar(&request.Chats, "chat", nil, "a further `chat` to erase whole, as platform:id")
	return cmd
}

func describeSubject(s app.Subject) {
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "none known") }
	fmt.Printf(`This erases %s for good:
  their names, timezone and links between accounts (%s)
  their private notes (%d), the notes that they wrote in groups, and their tasks (%d)
  their direct chats, with search index, workspaces, undo history, browser profiles and media (%s)
  their queued messages, and what they were overheard to say
Their spending stays in the totals, as anonymous.
It cannot erase:
  their words and files inside group conversations (%s), and forks of their conversations
  backups, logs, and what the platforms and model providers keep
  bare ids that keep an old message from being answered again, and WhatsApp's contact keys
`, s.Name, list(s.Accounts), s.Notes, s.Tasks, list(s.Direct), list(s.Shared))
	if s.Allowed {
		fmt.Println("They can still write to paws afterwards, unless you take them out of the config or revoke them.")
	}
}

func confirmErasing(ctx context.Context) bool {
	answer, _ := firstrun.NewDialogue(os.Getenv, os.Stdin, os.Stdout, true).Line(ctx, "Erase? Type yes: ") // no answer is no yes
	return strings.EqualFold(answer, "yes")
}
