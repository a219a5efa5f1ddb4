package schedule

import (
	"context"
	"errors"
	"fmt"

	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/internal/database"
)

type scheduleArgs struct {
	Prompt   string `json:"prompt"`
	At       string `json:"at,omitempty" jsonschema:"local date-time, or like: in 10m, friday 9am"`
	Every    string `json:"every,omitempty" jsonschema:"like 10m, 1d"`
	Cron     string `json:"cron,omitempty"`
	Timezone string `json:"timezone,omitempty" jsonschema:"only if the user names one"`
	Remind   bool   `json:"remind,omitempty" jsonschema:"just post prompt as a reminder"`
	InChat   bool   `json:"in_chat,omitempty" jsonschema:"run with this chat's history"`
}

type manageArgs struct {
	Action   string `json:"action" enum:"list,history,update,pause,resume,cancel,timezone" jsonschema:"timezone sets the user's own, which moves their reminders"`
	ID       int64  `json:"id,omitempty"`
	Prompt   string `json:"prompt,omitempty" jsonschema:"for update, which keeps what is left out and can give a finished task a new time"`
	At       string `json:"at,omitempty" jsonschema:"as in schedule_task, like every and cron"`
	Every    string `json:"every,omitempty"`
	Cron     string `json:"cron,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

type watchArgs struct {
	Command  string `json:"command" jsonschema:"a Bash script that prints only what matters: no timestamps or drifting numbers"`
	Prompt   string `json:"prompt" jsonschema:"what to do when the output has changed"`
	Every    string `json:"every,omitempty" jsonschema:"like 5m"`
	Cron     string `json:"cron,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

// Tools returns the tools of members and owners.
func (s *Scheduler) Tools() []agentcore.Tool {
	schedule := agentcore.NewTool("schedule_task", "Run a self-contained prompt later, answering in this chat. Give at, every or cron.", agentcore.Repeatable,
		func(ctx context.Context, env agentcore.Env, args scheduleArgs) (agentcore.Output, error) {
			d := Draft{Text: args.Prompt, When: When{args.At, args.Every, args.Cron, args.Timezone}, InChat: args.InChat}
			if args.Remind {
				d.Kind = Reminder
			}
			return s.createFor(ctx, env, d)
		})
	manage := agentcore.NewTool("manage_tasks", "List or change scheduled tasks and reminders.", agentcore.Acts, s.manage)
	manage.OnDemand, manage.Brief = true, "list, move, pause or cancel tasks; set the user's timezone"
	return []agentcore.Tool{schedule, manage}
}

// WatchTool returns the tool that makes watches. The caller offers it beside the
// terminal, and has its argument "command" assessed in the same way.
func (s *Scheduler) WatchTool() agentcore.Tool {
	tool := agentcore.NewTool("watch", "Run a script on a schedule, in the sandbox, and run the prompt only when its output or exit code has changed.",
		agentcore.Repeatable, func(ctx context.Context, env agentcore.Env, args watchArgs) (agentcore.Output, error) {
			return s.createFor(ctx, env, Draft{Kind: Watch, Text: args.Prompt, Script: args.Command, When: When{Every: args.Every, Cron: args.Cron, Timezone: args.Timezone}})
		})
	tool.OnDemand, tool.Brief = true, "rerun a script, waking you only on a change"
	return tool
}

func (s *Scheduler) createFor(ctx context.Context, env agentcore.Env, d Draft) (agentcore.Output, error) {
	d.Request = fmt.Sprint("call ", env.Conversation, " ", env.CallID)
	return s.changeFor(ctx, func(tx *database.Tx, a Asker) (string, error) {
		t, err := s.Create(tx, a, d)
		if err != nil {
			return "", err
		}
		return t.Confirm(""), nil
	})
}

var errUnattended = errors.New("tasks cannot be created or changed in a run that no person started. Do the work now, or say what the user should schedule")

// changeFor makes a change for the turn's principal. The user is shown the confirmation, whatever the model makes of it.
func (s *Scheduler) changeFor(ctx context.Context, change func(*database.Tx, Asker) (string, error)) (out agentcore.Output, err error) {
	o, ok := coordinator.OriginOf(ctx)
	if !ok || o.Unattended {
		return out, errUnattended
	}
	// The model's next step would have to wait for a full disk too, so a failure would only lose the task.
	err = s.DB.Insist(ctx, func(tx *database.Tx) error {
		person, err := s.People.Identify(tx, o.Message) // the timezone may have changed in this very turn
		if err == nil {
			out.Say, err = change(tx, AskerOf(person, o.Message))
		}
		return err
	})
	if err != nil {
		return agentcore.Output{}, err
	}
	out.Text = "The user has been shown this, so do not repeat it: " + out.Say
	return out, nil
}

func (s *Scheduler) manage(ctx context.Context, _ agentcore.Env, args manageArgs) (out agentcore.Output, err error) {
	o, _ := coordinator.OriginOf(ctx)
	switch a := AskerOf(o.Person, o.Message); {
	case args.Action == "list":
		out.Text, err = s.listing(s.DB, a, false)
		return out, err
	case args.Action == "timezone":
		return s.changeFor(ctx, func(tx *database.Tx, a Asker) (string, error) {
			zone, err := people.Zone(args.Timezone)
			if err != nil {
				return "", err
			}
			note, err := s.People.ChangeTimezone(tx, a.Person.ID, zone)
			return fmt.Sprintf("Your timezone is now `%s`.%s", zone, note), err
		})
	case args.ID == 0:
		return out, fmt.Errorf("%w: %s needs the task's id, which list shows", agentcore.ErrArguments, args.Action)
	case args.Action == "history":
		t, runs, err := s.History(s.DB, a, args.ID)
		if err == nil {
			out.Text = s.Story(a, t, runs)
		}
		return out, err
	}
	return s.changeFor(ctx, func(tx *database.Tx, a Asker) (string, error) {
		c := Change{ID: args.ID, Action: Action(args.Action), Text: args.Prompt, When: When{args.At, args.Every, args.Cron, args.Timezone}}
		t, err := s.Apply(tx, a, c)
		if err != nil {
			return "", err
		}
		return t.Confirm(c.Action), nil
	})
}
