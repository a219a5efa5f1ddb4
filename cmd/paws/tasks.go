package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"paws/agentcore"
	"paws/cmd/paws/app"
	"paws/coordinator/schedule"
)

// taskCLI is "paws tasks", with the flag that its commands share.
type taskCLI struct {
	*cli
	asJSON bool
}

func (c *cli) tasks() *cobra.Command {
	t := &taskCLI{cli: c}
	root := t.list()
	root.Use, root.Short = "tasks", "List and manage scheduled tasks"
	root.PersistentFlags().BoolVar(&t.asJSON, "json", false, "print JSON")
	root.AddCommand(t.list(), t.add(), t.history(),
		t.change(schedule.Pause, "Hold a task"), t.change(schedule.Resume, "Let a paused task run again"),
		t.change(schedule.Cancel, "Delete a task"), t.change(schedule.RunNow, "Run a task now, besides its usual times"))
	return root
}

// show prints value or text. The text holds what people typed in chats, so it must not reach the terminal raw.
func (t *taskCLI) show(value any, text string) error {
	if t.asJSON {
		return json.NewEncoder(os.Stdout).Encode(value)
	}
	_, err := fmt.Println(agentcore.Visible(text))
	return err
}

func (t *taskCLI) list() *cobra.Command {
	var filter schedule.Filter
	cmd := &cobra.Command{
		Use: "list", Short: "List the tasks", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tasks, lines := []*schedule.Task{}, []string{}
			for more := true; more; {
				page, err := call[[]app.TaskAnswer](cmd.Context(), t.cli, app.TaskListCall, filter)
				if err != nil {
					return err
				}
				for _, item := range page {
					tasks, lines, filter.After = append(tasks, item.Task), append(lines, item.Text), item.Task.ID
				}
				more = len(page) == schedule.PageSize
			}
			if len(tasks) == 0 {
				lines = append(lines, "There are no tasks.")
			}
			return t.show(tasks, strings.Join(lines, "\n"))
		},
	}
	cmd.Flags().BoolVar(&filter.Done, "done", false, "also list those that have finished in the last 30 days")
	cmd.Flags().StringVar(&filter.Person, "person", "", "only those of this `person`, as platform:id")
	cmd.Flags().StringVar(&filter.Room, "chat", "", "only those in this `chat`, as platform:id")
	return cmd
}

func (t *taskCLI) add() *cobra.Command {
	var n app.NewTask
	var remind bool
	cmd := &cobra.Command{
		Use: "add TEXT", Short: "Add a task", Args: cobra.MinimumNArgs(1),
		Example: `  paws tasks add --cron "0 8 * * 1-5" --chat slack:C024BE91L "Summarise the failed builds"
  paws tasks add --at "friday 17:30" --remind "Send the invoice"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch n.Text = strings.Join(args, " "); {
			case remind && n.Script != "":
				return errors.New("give --remind or --watch, not both")
			case n.When.At == "" && n.When.Every == "" && n.When.Cron == "":
				return errors.New(`say when, with --at, --every or --cron, as in --every "day at 8"`)
			case remind:
				n.Kind = schedule.Reminder
			case cmd.Flags().Changed("watch"):
				n.Kind = schedule.Watch
			}
			answer, err := call[app.TaskAnswer](cmd.Context(), t.cli, app.TaskAddCall, n)
			if err != nil {
				return err
			}
			if n.Chat == "" && !t.asJSON {
				answer.Text += "\nIt posts in the terminal, where \"paws chat\" shows it. --chat sends a task's posts to a platform."
			}
			return t.show(answer.Task, answer.Text)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&n.When.At, "at", "", `a time, such as "in 10m", "tomorrow 9am" or RFC 3339; beside --every, the first run`)
	flags.StringVar(&n.When.Every, "every", "", `an interval, such as 10m or 1d, or "weekday at 8"`)
	flags.StringVar(&n.When.Cron, "cron", "", "a cron expression of five fields")
	flags.StringVar(&n.When.Timezone, "timezone", "", "the task's `zone` (default the person's)")
	flags.BoolVar(&remind, "remind", false, "post the text, or the answer to a command such as /usage, with no model call")
	flags.StringVar(&n.Script, "watch", "", "run this `script`, and the prompt only when its output changes")
	flags.StringVar(&n.Chat, "chat", "", "the `chat` to post in, as platform:id or platform:id/thread (default terminal:main)")
	flags.BoolVar(&n.Direct, "direct", false, "that chat is the person's direct chat")
	flags.StringVar(&n.Person, "person", "", "the `account` whose rights and budget it uses (default the terminal's owner)")
	flags.BoolVar(&n.InChat, "in-chat", false, "run in the chat's own conversation, not a fresh one")
	flags.BoolVar(&n.Paused, "paused", false, "add it paused")
	flags.DurationVar(&n.Timeout, "timeout", 0, "the limit on the agent's work in one run (default tasks.timeout)")
	flags.DurationVar(&n.Grace, "grace", 0, "how late it may still run (default tasks.grace)")
	return cmd
}

// onTask makes a command whose argument is a task's number.
func onTask(name, summary string, run func(*cobra.Command, int64) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " NUMBER", Short: summary, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, ok := schedule.ParseID(args[0])
			if !ok {
				return fmt.Errorf(`%q is not a task's number; "paws tasks list" shows them`, args[0])
			}
			return run(cmd, id)
		},
	}
}

func (t *taskCLI) change(action schedule.Action, summary string) *cobra.Command {
	return onTask(string(action), summary, func(cmd *cobra.Command, id int64) error {
		answer, err := call[app.TaskAnswer](cmd.Context(), t.cli, app.TaskChangeCall, schedule.Change{ID: id, Action: action})
		if err != nil {
			return err
		}
		return t.show(answer.Task, answer.Text)
	})
}

func (t *taskCLI) history() *cobra.Command {
	return onTask("history", "Show a task's latest runs", func(cmd *cobra.Command, id int64) error {
		answer, err := call[app.TaskAnswer](cmd.Context(), t.cli, app.TaskHistoryCall, id)
		if err != nil {
			return err
		}
		return t.show(append([]schedule.Run{}, answer.Runs...), answer.Text)
	})
}
