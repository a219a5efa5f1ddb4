package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"paws/bridges"
	"paws/coordinator/people"
	"paws/internal/database"
)

// maxText bounds a task's text, and its script, in bytes.
const maxText = 16 << 10

// Asker is someone who makes or manages tasks, and the chat where they do.
type Asker struct {
	Person people.Person
	Chat   bridges.Chat
	Direct bool
	Roles  []string // the platform's
	// Operator is set on the command line, which sees all that the data folder holds.
	Operator bool
}

// AskerOf returns the sender of a message as an Asker.
func AskerOf(p people.Person, m bridges.Message) Asker {
	return Asker{Person: p, Chat: m.Chat, Direct: m.Direct, Roles: m.Sender.Roles}
}

// sees keeps a group from learning of any task but its own.
func (a Asker) sees(t *Task) bool {
	return a.Operator || t.Chat.Room() == a.Chat.Room() || (a.Direct && a.controls(t))
}

func (a Asker) controls(t *Task) bool {
	return a.Operator || a.Person.Role == people.Owner || (a.Person.Role == people.Member && t.Person == a.Person.ID)
}

// reads is false for another person's private task. An owner may manage that, but is not shown its words.
func (a Asker) reads(t *Task) bool {
	return a.Operator || !t.Direct || t.Person == a.Person.ID || t.Chat.Room() == a.Chat.Room()
}

// Draft is a task that has yet to be checked.
type Draft struct {
	// Kind is Agent if empty. A Reminder whose text is a command becomes a Command.
	Kind    Kind          `json:"kind,omitempty"`
	Text    string        `json:"text"`
	Script  string        `json:"script,omitempty"`
	When    When          `json:"when"`
	InChat  bool          `json:"in_chat,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Grace   time.Duration `json:"grace,omitempty"`
	Paused  bool          `json:"paused,omitempty"`
	// Request, if set, names this draft for good: creating it again returns the same task.
	Request string `json:"request,omitempty"`
}

// Create makes a task in the asker's chat. An error that is the user's to mend is a people.Refusal, here and below.
// For a watch, the caller has the script approved; the right to run it is checked on every run.
func (s *Scheduler) Create(tx *database.Tx, a Asker, d Draft) (*Task, error) {
	var id int64
	if found, err := tx.Get(`SELECT id FROM tasks WHERE request = $1`, database.Args{d.Request}, &id); found || err != nil {
		if err != nil {
			return nil, err
		}
		return s.Find(tx, a, id)
	}
	timing, err := d.When.read(tx.Now(), Timing{Zone: Zone{a.Person.Timezone}})
	if err != nil {
		return nil, err
	}
	return s.create(tx, a, d, timing)
}

func (s *Scheduler) create(tx *database.Tx, a Asker, d Draft, timing Timing) (t *Task, err error) {
	switch {
	case a.Person.Role < people.Member:
		return nil, refuse("Only members and owners can have tasks, and `%s` is neither.", a.Person.ID)
	case !slices.Contains(s.Platforms, a.Chat.Platform) || a.Chat.ID == "":
		return nil, refuse("A task needs a chat, written as platform:id, on one of these: %s.", strings.Join(s.Platforms, ", "))
	case d.Timeout < 0 || d.Grace < 0 || d.Grace > 7*day:
		return nil, refuse("A timeout cannot be negative, and a grace period is between nothing and a week.")
	}
	t = &Task{Person: a.Person.ID, State: Active, Definition: Definition{
		Kind: cmp.Or(d.Kind, Agent), Script: s.clean(d.Script), Timing: timing, Chat: a.Chat, Direct: a.Direct, Roles: a.Roles,
		InChat: d.InChat, Timeout: d.Timeout, Grace: d.Grace,
	}}
	if t.Next, err = timing.first(tx.Now()); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.setText(t, d.Text, a.Person.Role), t.checkKind(), s.checkRoom(tx, a, t)); err != nil {
		return nil, err
	}
	if d.Paused {
		t.pause("")
	}
	tx.Publish(wakeTopic, "changed")
	return t, insert(tx, t, d.Request)
}

// clean keeps secrets, and what a database cannot hold, out of a text.
func (s *Scheduler) clean(text string) string {
	return strings.TrimSpace(s.Secrets.Mask(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")))
}

func (s *Scheduler) setText(t *Task, text string, role people.Role) error {
	if max(len(text), len(t.Script)) > maxText {
		return refuse("A task's text can have %d KiB at most. Put the rest in a file for it to read.", maxText>>10)
	}
	if t.Text = s.clean(text); t.Text == "" {
		return refuse("The task has no text. What should it say or do?")
	}
	if s.Commands.Catches(t.Text) {
		return refuse("That looks like a secret, so I have not kept it.")
	}
	if t.Kind != Reminder && t.Kind != Command {
		return nil
	}
	if command, _, _ := s.Commands.Match(t.Text, people.Owner); command.Name == "" && t.Kind == Reminder {
		return nil
	}
	t.Kind = Command
	_, _, err := s.report(t.Text, role)
	return err
}

func (t *Task) checkKind() error {
	switch {
	case !slices.Contains([]Kind{Agent, Reminder, Watch, Command}, t.Kind):
		return refuse("A task is an agent task, a reminder, a watch or a command.")
	case (t.Kind == Watch) != (t.Script != ""):
		return refuse("A watch needs a script, and no other task has one.")
	case t.Kind == Watch && !t.Timing.repeats():
		return refuse("A watch has to repeat. Give every or cron.")
	}
	return nil
}

// checkRoom refuses a member one more open task than they may have.
func (s *Scheduler) checkRoom(r database.Reader, a Asker, t *Task) error {
	if a.Person.Role == people.Owner {
		return nil
	}
	var open int
	_, err := r.Get(`SELECT count(*) FROM tasks WHERE person = $1 AND state <> 'done'`, database.Args{t.Person}, &open)
	if err == nil && open >= s.Limits.PerMember {
		err = refuse("You have %d tasks, which is the limit. `/tasks` lists them, and `/tasks cancel` with a number makes room.", open)
	}
	return err
}

// Find returns a task that the asker may see. Any other is refused as if it did not exist.
func (s *Scheduler) Find(r database.Reader, a Asker, id int64) (*Task, error) {
	t, err := load(r, id)
	if err == nil && (t == nil || !a.sees(t)) {
		return nil, refuse("There is no task %d here.", id)
	}
	return t, err
}

// History returns a task and its latest runs, newest first.
func (s *Scheduler) History(r database.Reader, a Asker, id int64) (*Task, []Run, error) {
	t, err := s.Find(r, a, id)
	if err != nil {
		return nil, nil, err
	}
	runs, err := readRuns(r, id)
	return t, runs, err
}

// Action is something to do to a task.
type Action string

// The actions.
const (
	Pause  Action = "pause"
	Resume Action = "resume"
	Cancel Action = "cancel"
	RunNow Action = "run"
	Update Action = "update"
)

// Change is an action on one task. Text and When are for Update, which keeps what they leave empty.
type Change struct {
	ID     int64  `json:"id"`
	Action Action `json:"action"`
	Text   string `json:"text,omitempty"`
	When   When   `json:"when,omitzero"`
}

// Apply makes a change, and returns the task as it then is.
func (s *Scheduler) Apply(tx *database.Tx, a Asker, c Change) (*Task, error) {
	t, err := s.Find(tx, a, c.ID)
	if err != nil {
		return nil, err
	}
	if !a.controls(t) {
		return nil, refuse("Task %d is someone else's. Only they or an owner can change it.", t.ID)
	}
	spent := t.State != Paused && t.Next.IsZero()
	switch {
	case c.Action == Cancel:
		t.State, t.Next = Cancelled, time.Time{}
		return t, s.cancel(tx, t)
	case c.Action == Update:
		err = s.update(tx, a, t, c)
	case c.Action == RunNow && t.stage != "":
		err = refuse("Task %d is already running.", t.ID)
	case c.Action == RunNow:
		t.stage = stageAsked
	case c.Action != Pause && c.Action != Resume:
		err = refuse("A task can be paused, resumed, cancelled, run or updated.")
	case spent:
		err = refuse("Task %d has had its one run. Give it a new time, or run it again by hand.", t.ID)
	case c.Action == Pause:
		t.pause(t.Reason)
	case t.State == Paused:
		err = s.resume(tx, t)
	}
	if err != nil {
		return nil, err
	}
	tx.Publish(wakeTopic, "changed")
	return t, save(tx, t)
}

// resume passes over the occurrences of the pause, except that of a task that runs once.
func (s *Scheduler) resume(tx *database.Tx, t *Task) error {
	person, err := s.People.Lookup(tx, t.Person, t.Chat, t.Roles)
	if err == nil && person.Role < people.Member {
		err = refuse("Task %d stays paused, because its creator is no longer a member in its chat.", t.ID)
	}
	t.State, t.Reason, t.progress.Failures = Active, "", 0
	t.Next = cmp.Or(t.Timing.Next(tx.Now()), tx.Now().Truncate(time.Millisecond))
	return err
}

func (s *Scheduler) update(tx *database.Tx, a Asker, t *Task, c Change) (err error) {
	switch {
	case c.Text == "" && c.When == When{}:
		return refuse("Give a new text, time or timezone.")
	case c.Text != "" && !a.reads(t):
		return refuse("Task %d is in someone's private chat, so only they can change its text.", t.ID)
	case c.Text != "":
		if err := s.setText(t, c.Text, a.Person.Role); err != nil {
			return err
		}
	}
	if c.When == (When{}) {
		return nil
	}
	if t.Timing, err = c.When.read(tx.Now(), t.Timing); err != nil {
		return err
	}
	next, err := t.Timing.first(tx.Now())
	if err == nil && t.State == Done {
		err = s.checkRoom(tx, a, t)
	}
	if t.State != Paused {
		t.State, t.Next = Active, next
	}
	return cmp.Or(err, t.checkKind())
}

func (s *Scheduler) cancel(tx *database.Tx, t *Task) error {
	if err := s.interrupt(tx, t); err != nil {
		return err
	}
	return wipe(tx, t.ID)
}

// interrupt stops a task's present run, unless that is a turn in the chat's own conversation.
func (s *Scheduler) interrupt(tx *database.Tx, t *Task) error {
	tx.Publish(stopTopic, t.name())
	if t.stage != stageErrand || !slices.Contains(s.Platforms, t.Chat.Platform) {
		return nil
	}
	return s.Chats.StopErrands(tx, t.Chat, t.name())
}

// eachOf calls do for every task of a person.
func eachOf(tx *database.Tx, person string, do func(*Task) error) error {
	for f := (Filter{Person: person, Done: true}); person != ""; {
		tasks, err := List(tx, f)
		if len(tasks) == 0 || err != nil {
			return err
		}
		for i := range tasks {
			if err := do(&tasks[i]); err != nil {
				return err
			}
			f.After = tasks[i].ID
		}
	}
	return nil
}

// Erase cancels a person's tasks, and forgets their texts and runs.
func (s *Scheduler) Erase(tx *database.Tx, person string) error {
	return eachOf(tx, person, func(t *Task) error { return s.cancel(tx, t) })
}

func (s *Scheduler) revoke(tx *database.Tx, person string) error {
	return eachOf(tx, person, func(t *Task) error {
		if !t.Next.IsZero() {
			t.pause("An owner revoked its creator.")
		}
		if err := s.interrupt(tx, t); err != nil {
			return err
		}
		if t.stage != "" && t.stage != stageErrand {
			return s.end(tx, t, Stopped, "An owner revoked its creator.")
		}
		return save(tx, t)
	})
}

// rezone moves a person's own tasks to their new zone. Others rely on those in groups, so these stay,
// as does one that named its zone, and one whose time has already passed in the new zone.
func (s *Scheduler) rezone(tx *database.Tx, person string, zone *time.Location) (note string, err error) {
	var moved, stayed int
	err = eachOf(tx, person, func(t *Task) error {
		if (t.State != Paused && t.Next.IsZero()) || t.Timing.Zone.String() == zone.String() {
			return nil
		}
		t.Timing.Zone = Zone{zone}
		next, byClock := t.Timing.Next(tx.Now()), t.Timing.At.IsZero()
		if !t.Direct || t.Timing.Named || next.IsZero() {
			stayed++
			return nil
		}
		if !byClock {
			stayed++
		} else if moved++; t.State == Active {
			t.Next = next
		}
		return save(tx, t)
	})
	if moved+stayed == 0 {
		return "", err
	}
	tx.Publish(wakeTopic, "changed")
	if stayed == 0 {
		return fmt.Sprintf("Tasks that now follow the clock there: %d. `/tasks` shows them.", moved), err
	}
	return fmt.Sprintf("Tasks that now follow the clock there: %d. Tasks that keep their time: %d. "+
		"Those are tasks in a group, with a named zone, set by a length of time, or already past there. `/tasks` shows them.", moved, stayed), err
}
