package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"paws/agentcore"
	"paws/cmd/paws/app"
	"paws/coordinator/chats"
)

func (c *cli) conversations() *cobra.Command {
	var search app.Search
	list := func(cmd *cobra.Command, _ []string) error {
		if search.Limit < 1 {
			return errors.New("--limit must be 1 or more")
		}
		found, err := call[[]chats.Conversation](cmd.Context(), c, app.ConversationsCall, search)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "ID\tCHAT\tSTARTED\tEVENTS\tCURRENT")
		for _, v := range found {
			fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%t\n", v.ID, v.Chat, v.Created.Local().Format(time.DateTime), v.Events, v.Current)
		}
		return table.Flush()
	}
	cmd := &cobra.Command{Use: "conversations", Short: "List, read, export and fork conversations", Args: cobra.NoArgs, RunE: list}
	listCmd := &cobra.Command{Use: "list", Short: "List the newest", Args: cobra.NoArgs, RunE: list}
	for _, lister := range []*cobra.Command{cmd, listCmd} {
		lister.Flags().StringVar(&search.Chat, "chat", "", "only chats whose name starts with this, such as slack:C012")
		lister.Flags().IntVar(&search.Limit, "limit", 50, "how many to list")
	}
	cmd.AddCommand(listCmd,
		atEvent("show ID [FROM]", "Print the events for reading", c.eachEvent(showEvent)),
		atEvent("export ID [FROM]", "Print the events as JSON lines", c.eachEvent(exportEvent)),
		atEvent("state ID [EVENT]", "Print the state just after an event", c.printCall(app.StateCall)),
		atEvent("request ID [EVENT]", "Print the model request that follows an event", c.printCall(app.RequestCall)),
		atEvent("fork ID [EVENT]", "Copy the conversation up to an event into a new terminal chat", c.fork),
	)
	return cmd
}

func atEvent(use, short string, run func(context.Context, app.Position) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.RangeArgs(1, 2), RunE: func(cmd *cobra.Command, args []string) (err error) {
		var numbers [2]int64
		for i, arg := range args {
			if numbers[i], err = strconv.ParseInt(arg, 10, 64); err != nil || numbers[i] < 1 {
				return fmt.Errorf("%q is not the number of a conversation or an event", arg)
			}
		}
		return run(cmd.Context(), app.Position{Conversation: numbers[0], Seq: numbers[1]})
	}}
}

func (c *cli) eachEvent(each func(app.Event) error) func(context.Context, app.Position) error {
	return func(ctx context.Context, p app.Position) error {
		for p.Seq = max(p.Seq, 1); ; {
			page, err := call[[]app.Event](ctx, c, app.EventsCall, p)
			if len(page) == 0 {
				return err
			}
			for _, event := range page {
				if err := each(event); err != nil {
					return err
				}
				p.Seq = event.Seq + 1
			}
		}
	}
}

// showEvent makes control characters visible, since chat text must not drive the terminal.
func showEvent(e app.Event) error {
	_, err := fmt.Printf("%d  %s  %s\n", e.Seq, e.Time.Local().Format(time.DateTime), e.From)
	for line := range strings.Lines(e.Text) {
		fmt.Println("    " + agentcore.Visible(strings.TrimSuffix(strings.ReplaceAll(line, "```", "'''"), "\n")))
	}
	return err
}

func exportEvent(e app.Event) error {
	e.From, e.Text = "", ""
	return json.NewEncoder(os.Stdout).Encode(e)
}

func (c *cli) printCall(name string) func(context.Context, app.Position) error {
	return func(ctx context.Context, p app.Position) error {
		value, err := call[json.RawMessage](ctx, c, name, p)
		if err != nil {
			return err
		}
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(value)
	}
}

func (c *cli) fork(ctx context.Context, p app.Position) error {
	name, err := call[string](ctx, c, app.ForkCall, p)
	if err == nil {
		fmt.Printf("Forked. Go on with: paws chat --name %s\n", name)
	}
	return err
}
