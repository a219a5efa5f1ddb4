package schedule

import (
	"errors"
	"strings"

	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

// ChatCommands returns /remind and /tasks.
func (s *Scheduler) ChatCommands() []commands.Command {
	return []commands.Command{
		{Name: "remind", Args: "when text", Summary: "post a reminder, as in `in 10m stretch`", Role: people.Member, Run: answering(s.remind)},
		{Name: "tasks", Args: "[pause, resume, cancel, run or history] [number]", Summary: "list or manage scheduled tasks", Role: people.Member, Run: answering(s.tasks)},
	}
}

// answering makes a command of f. A refusal becomes its reply, and undoes what it had done.
func answering(f func(*database.Tx, Asker, string) (string, error)) func(*database.Tx, commands.Request) (commands.Reply, error) {
	return func(tx *database.Tx, r commands.Request) (reply commands.Reply, err error) {
		failed, err := tx.Try(func(tx *database.Tx) (err error) {
			reply.Text, err = f(tx, AskerOf(r.Person, r.Message), r.Args)
			return err
		})
		if refusal, ok := errors.AsType[people.Refusal](failed); ok {
			return commands.Reply{Text: string(refusal)}, err
		}
		return reply, errors.Join(failed, err)
	}
}

func (s *Scheduler) remind(tx *database.Tx, a Asker, args string) (string, error) {
	p, text := readReminder(args)
	if !p.found() {
		return "", refuse("When should I remind you? Put the time first, as in `/remind in 10m stretch`. %s", examples)
	}
	timing, err := p.timing(tx.Now(), Timing{Zone: Zone{a.Person.Timezone}})
	if err != nil {
		return "", err
	}
	t, err := s.create(tx, a, Draft{Kind: Reminder, Text: text}, timing)
	if err != nil {
		return "", err
	}
	return t.Confirm("") + " `/tasks cancel " + t.name() + "` takes it back.", nil
}

func (s *Scheduler) tasks(tx *database.Tx, a Asker, args string) (string, error) {
	verb, rest, _ := strings.Cut(strings.Join(strings.Fields(strings.ToLower(strings.TrimRight(args, ".!"))), " "), " ")
	if _, ok := ParseID(verb); ok { // "7", or "7 pause"
		verb, rest = rest, verb
	}
	id, numbered := ParseID(rest)
	switch verb {
	case "", "list", "all", "history", "show":
		if numbered {
			t, runs, err := s.History(tx, a, id)
			if err != nil {
				return "", err
			}
			return s.Story(a, t, runs), nil
		}
		if verb != "history" && verb != "show" {
			return s.listing(tx, a, verb == "all" || rest == "all")
		}
	case "delete", "remove":
		verb = string(Cancel)
	case string(Pause), string(Resume), string(Cancel), string(RunNow):
	default:
		return "", refuse("`/tasks` lists the tasks. After it can come `pause`, `resume`, `cancel`, `run` or `history`, and a task's number.")
	}
	if !numbered {
		return "", refuse("Which task? Give one number, as in `/tasks %s 3`. `/tasks` lists them.", verb)
	}
	t, err := s.Apply(tx, a, Change{ID: id, Action: Action(verb)})
	if err != nil {
		return "", err
	}
	return t.Confirm(Action(verb)), nil
}
