package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"paws/bridges"
	"paws/bridges/terminal"
	"paws/cmd/paws/control"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/config"
	"paws/internal/database"
)

// The control calls for tasks.
const (
	TaskListCall    = "tasks.list"    // from a schedule.Filter to a page of TaskAnswers
	TaskAddCall     = "tasks.add"     // from a NewTask to a TaskAnswer
	TaskChangeCall  = "tasks.change"  // from a schedule.Change to a TaskAnswer
	TaskHistoryCall = "tasks.history" // from a task's id to a TaskAnswer
)

// NewTask is a task that is added from the command line.
type NewTask struct {
	schedule.Draft
	// Chat is platform:id, or platform:id/thread. It defaults to the terminal's, and Person to the terminal's owner.
	Chat   string `json:"chat"`
	Person string `json:"person"`
	Direct bool   `json:"direct"`
}

// TaskAnswer is a task, and the words for it.
type TaskAnswer struct {
	Task *schedule.Task `json:"task"`
	Runs []schedule.Run `json:"runs"`
	Text string         `json:"text"`
}

func (a *App) handleTaskCalls() {
	control.Handle(a.control, TaskListCall, a.listTasks)
	control.Handle(a.control, TaskAddCall, a.addTask)
	control.Handle(a.control, TaskChangeCall, func(ctx context.Context, change schedule.Change) (TaskAnswer, error) {
		return a.writeTask(ctx, change.Action, func(tx *database.Tx) (*schedule.Task, error) { return a.tasks.Apply(tx, taskOperator(), change) })
	})
	control.Handle(a.control, TaskHistoryCall, func(_ context.Context, id int64) (answer TaskAnswer, err error) {
		if answer.Task, answer.Runs, err = a.tasks.History(a.db, taskOperator(), id); err == nil {
			answer.Text = a.tasks.Story(taskOperator(), answer.Task, answer.Runs)
		}
		return answer, err
	})
}

// taskOperator is whoever uses the command line.
func taskOperator() schedule.Asker {
	return schedule.Asker{
		Person: people.Person{ID: terminalOwner, Role: people.Owner},
		Chat:   bridges.Chat{Platform: terminal.Platform, ID: "main"}, Direct: true, Operator: true,
	}
}

func (a *App) listTasks(_ context.Context, f schedule.Filter) (page []TaskAnswer, err error) {
	if f.Person != "" {
		account, err := config.AccountID(f.Person)
		if err != nil {
			return nil, fmt.Errorf("--person: %w", err)
		}
		person, err := a.personOf(a.db, account) // tasks are kept under the first of the linked accounts
		if err != nil {
			return nil, err
		}
		f.Person = person.ID
	}
	if f.Room != "" {
		if f.Room, err = config.ChatID(f.Room); err != nil {
			return nil, fmt.Errorf("--chat: %w", err)
		}
	}
	tasks, err := schedule.List(a.db, f)
	for i := range tasks {
		page = append(page, TaskAnswer{Task: &tasks[i], Text: a.tasks.Line(taskOperator(), &tasks[i])})
	}
	return page, err
}

func (a *App) addTask(ctx context.Context, n NewTask) (_ TaskAnswer, err error) {
	asker := taskOperator()
	if n.Chat != "" {
		room, thread, _ := strings.Cut(n.Chat, "/")
		if room, err = config.ChatID(room); err != nil {
			return TaskAnswer{}, fmt.Errorf("the task needs a chat: %w", err)
		}
		asker.Chat = chats.ParseKey(room)
		asker.Chat.Thread = thread
		asker.Direct = n.Direct || asker.Chat.Platform == terminal.Platform
	}
	account := asker.Person.ID
	if platform, id, ok := strings.Cut(n.Person, ":"); ok {
		account = people.Account(strings.ToLower(platform), id)
	} else if n.Person != "" {
		account = people.Account(asker.Chat.Platform, n.Person)
	}
	if asker.Person, err = a.coordinator.People.Lookup(a.db, account, asker.Chat, nil); err != nil {
		return TaskAnswer{}, err
	}
	if n.Kind == schedule.Watch && !a.mayRunCommands(coordinator.Origin{Person: asker.Person, Message: bridges.Message{Chat: asker.Chat}}) {
		return TaskAnswer{}, schedule.ErrNoTerminal
	}
	return a.writeTask(ctx, "", func(tx *database.Tx) (*schedule.Task, error) { return a.tasks.Create(tx, asker, n.Draft) })
}

func (a *App) writeTask(ctx context.Context, action schedule.Action, write func(*database.Tx) (*schedule.Task, error)) (answer TaskAnswer, err error) {
	if err := a.db.Write(ctx, func(tx *database.Tx) (err error) {
		answer.Task, err = write(tx)
		return err
	}); err != nil {
		return TaskAnswer{}, err
	}
	t := answer.Task
	answer.Text = t.Confirm(action)
	if fires := a.mode != Offline && cmp.Or(a.coordinator.Only, t.Chat.Platform) == t.Chat.Platform; !fires && (t.Running || t.State == schedule.Active) {
		answer.Text += "\nIt can run only while \"paws serve\" does, which is not running now."
	}
	return answer, nil
}
