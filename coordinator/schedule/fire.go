package schedule

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"paws/agentcore"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/internal/database"
)

// lateAfter is the delay from which a run is marked as late.
const lateAfter = time.Minute

// fire deals with the occurrence that is due, and advances the task past now.
func (s *Scheduler) fire(tx *database.Tx, t *Task) error {
	now, repeats := tx.Now(), t.Timing.repeats()
	if !repeats && t.stage != "" { // it has no later turn to wait for
		t.Next = now.Add(lateAfter / 2)
		return save(tx, t)
	}
	person, allowed, err := s.creator(tx, t)
	if !allowed {
		return err
	}
	paused, err := s.People.Paused(tx)
	if err != nil {
		return err
	}
	latest := t.Timing.latest(t.Next, now, cmp.Or(t.Grace, s.Limits.Grace))
	run := Run{Due: cmp.Or(latest, t.Next), Late: now.Sub(t.Next) >= lateAfter, Outcome: Running}
	run.Key, t.Next = runKey(t.ID, run.Due), t.Timing.Next(now)
	switch {
	case t.stage != "":
		run.Outcome, run.Reason = Skipped, "The run before it had not ended."
	case paused && repeats && person.Role < people.Owner:
		run.Outcome, run.Reason = Skipped, "An owner had paused the service."
	case latest.IsZero() && t.Kind != Watch && (repeats || t.Kind != Reminder):
		run.Outcome, run.Reason, run.Late = Missed, "I was not running at the time.", false
	}
	return s.begin(tx, t, run, false)
}

// fireByHand begins a run that someone has asked for. It leaves the task's times alone.
func (s *Scheduler) fireByHand(tx *database.Tx, t *Task) error {
	t.stage = ""
	if _, allowed, err := s.creator(tx, t); !allowed {
		return err
	}
	return s.begin(tx, t, Run{Key: runKey(t.ID, tx.Now()) + "-" + strconv.FormatInt(t.progress.Runs, 10), Due: tx.Now(), Outcome: Running}, true)
}

// creator returns the person that a task runs for. If they may no longer run it, it pauses the task.
func (s *Scheduler) creator(tx *database.Tx, t *Task) (_ people.Person, allowed bool, err error) {
	person, err := s.People.Lookup(tx, t.Person, t.Chat, t.Roles)
	if err != nil {
		return person, false, err
	}
	if person.Role >= people.Member {
		return person, true, nil
	}
	t.pause("Its creator is no longer a member in its chat.")
	if err := save(tx, t); err != nil {
		return person, false, err
	}
	return person, false, s.Chats.Alert(tx, "", fmt.Sprintf("I have paused task %d, because `%s` is no longer a member in `%s`.", t.ID, t.Person, t.Chat.Room()))
}

func (t *Task) pause(reason string) { t.State, t.Next, t.Reason = Paused, time.Time{}, reason }

// begin records an occurrence and, unless its outcome is settled, starts it.
func (s *Scheduler) begin(tx *database.Tx, t *Task, run Run, byHand bool) error {
	if run.Outcome == Running && t.Kind == Reminder {
		run.Outcome = Succeeded
	}
	fresh, err := record(tx, t, run)
	if err != nil {
		return err
	}
	note := ""
	if run.Late {
		note = "late: it was due " + t.Timing.Zone.stamp(run.Due.Truncate(time.Minute))
	}
	if fresh && run.Outcome == Running {
		t.stage, t.progress.Key, t.progress.Note, t.progress.ByHand = stageQueued, run.Key, note, byHand
	}
	switch {
	case !fresh || run.Outcome == Skipped:
	case run.Outcome == Missed:
		err = s.tell(tx, t, run.Key, fmt.Sprintf("I missed task %d, due %s, because I was not running: %s\n\n%s`/tasks run %[1]d` runs it now.",
			t.ID, t.Timing.Zone.stamp(run.Due), s.recap(t), t.nextSentence()))
	case t.Kind == Reminder:
		err = s.tell(tx, t, run.Key, "Reminder"+aside(note)+": "+s.escaper(t.Chat.Platform)(t.Text))
	case t.Kind == Agent:
		if run.Late {
			if err := s.tell(tx, t, run.Key, fmt.Sprintf("Task %d is running %s.", t.ID, note)); err != nil {
				return err
			}
		}
		return s.submit(tx, t, t.Text)
	}
	if err != nil {
		return err
	}
	return save(tx, t)
}

// recap is a task's text for a notice. That of a task that runs once may be a reminder in all but kind, so it is given whole.
func (s *Scheduler) recap(t *Task) string {
	if t.Timing.repeats() {
		return s.escaper(t.Chat.Platform)(excerpt(t.Text))
	}
	return s.escaper(t.Chat.Platform)(t.Text)
}

func aside(note string) string {
	if note == "" {
		return ""
	}
	return " (" + note + ")"
}

func (t *Task) label() string { return "scheduled task " + t.name() }

func (s *Scheduler) tell(tx *database.Tx, t *Task, key, text string) error {
	return s.Chats.Tell(tx, t.Chat, key, t.label(), text)
}

// submit hands the present run to the agent. The errand may end at once, so t is out of date afterwards.
func (s *Scheduler) submit(tx *database.Tx, t *Task, text string) error {
	t.stage = stageErrand
	if err := save(tx, t); err != nil {
		return err
	}
	fresh, err := s.Chats.Submit(tx, coordinator.Errand{
		Key: t.progress.Key, Task: t.name(), Chat: t.Chat, Direct: t.Direct, Person: t.Person, Roles: t.Roles,
		Label: t.label() + aside(t.progress.Note), Text: text, Fresh: !t.InChat, Timeout: cmp.Or(t.Timeout, s.Limits.Timeout),
	})
	if fresh || err != nil {
		return err
	}
	return s.end(tx, t, Skipped, "It had already run for that time.")
}

func (s *Scheduler) errandEnded(tx *database.Tx, e coordinator.Errand, ended agentcore.Ended) error {
	id, ok := ParseID(e.Task)
	if !ok {
		return nil
	}
	t, err := load(tx, id)
	if t == nil || err != nil || t.stage != stageErrand || t.progress.Key != e.Key {
		return err
	}
	if ended.Ending == agentcore.Failed { // a watch's change is then still news on its next run
		return s.end(tx, t, Failed, ended.Reason)
	}
	if t.progress.Seen = t.progress.Seeing; ended.Ending == agentcore.Stopped {
		return s.end(tx, t, Stopped, "")
	}
	return s.end(tx, t, Succeeded, "")
}

// end settles the present run. A failure is posted if it pauses the task, or if no further run will make up for it.
func (s *Scheduler) end(tx *database.Tx, t *Task, outcome Outcome, reason string) error {
	p := &t.progress
	key, notice := p.Key, ""
	if err := tx.Exec(`UPDATE task_runs SET outcome = $3, reason = $4 WHERE task = $1 AND key = $2`, t.ID, key, string(outcome), reason); err != nil {
		return err
	}
	switch {
	case outcome == Succeeded || outcome == Unchanged:
		p.Failures = 0
	case outcome != Failed:
	case p.ByHand || !t.Timing.repeats():
		notice = fmt.Sprintf("Task %d failed. %s\n\nIt was: %s\n\n`/tasks run %[1]d` tries again.", t.ID, reason, s.recap(t))
	default:
		if p.Failures++; p.Failures >= s.Limits.Failures && t.State == Active {
			t.pause(fmt.Sprintf("It failed %d times in a row.", p.Failures))
			notice = fmt.Sprintf("I have paused task %d (%s). %s The last time: %s\n\n`/tasks resume %[1]d` starts it again.", t.ID, s.recap(t), t.Reason, reason)
		}
	}
	t.stage, p.Key, p.Note, p.Seeing, p.ByHand = "", "", "", "", false
	if err := save(tx, t); err != nil || notice == "" {
		return err
	}
	return s.tell(tx, t, key, notice)
}
