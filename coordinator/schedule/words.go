package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"paws/coordinator/chats"
	"paws/internal/database"
)

// literal escapes a user's text, so that Markdown shows it as typed. It leaves a plain web address whole.
func literal(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		for i, word := range strings.SplitAfter(strings.TrimLeft(line, " \t"), " ") {
			if (strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://")) && !strings.ContainsAny(word, "\\*`[]<>") {
				out.WriteString(word)
				continue
			}
			for at, r := range word {
				if strings.ContainsRune("\\*_`[]<>~|&", r) || (i == 0 && at == 0 && strings.ContainsRune("#+-=", r)) {
					out.WriteByte('\\')
				}
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

func verbatim(text string) string { return text }

func (s *Scheduler) escaper(platform string) func(string) string {
	if platform == s.Unrendered {
		return verbatim
	}
	return literal
}

// excerpt is the start of a text, on one line.
func excerpt(text string) string {
	return chats.Shorten(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "), 120)
}

func (t *Task) title() string {
	return map[Kind]string{Agent: "Task", Command: "Task", Reminder: "Reminder", Watch: "Watch"}[t.Kind] + " " + t.name()
}

func (t *Task) nextSentence() string {
	if t.Next.IsZero() {
		return ""
	}
	return "Next run: " + t.Timing.Zone.stamp(t.Next) + ". "
}

// Confirm says in a line what has become of a task after an action, or after its creation if that is empty.
func (t *Task) Confirm(action Action) string {
	switch {
	case t.State == Cancelled:
		return t.title() + " is cancelled."
	case action == RunNow:
		return t.title() + " will run now. Its result goes to its own chat."
	case t.State == Paused:
		return fmt.Sprintf("%s is paused: %s (%s).", t.title(), t.Timing, t.Timing.Zone)
	}
	return strings.TrimSpace(fmt.Sprintf("%s is set: %s. %s", t.title(), t.Timing, t.nextSentence()))
}

// status says how often a task runs, and when it next will.
func (s *Scheduler) status(t *Task) string {
	text := t.Timing.String()
	switch {
	case !t.Next.IsZero() && !slices.Contains(s.Platforms, t.Chat.Platform):
		text += ", waiting for its bridge to be configured"
	case !t.Next.IsZero():
		text += ", next " + t.Timing.Zone.stamp(t.Next)
	case t.State != Active:
		text += ", " + string(t.State) + aside(strings.TrimSuffix(t.Reason, "."))
	}
	if t.Running {
		text += ", running now"
	}
	return text
}

// Line describes a task in one line of Markdown, with no more than the asker may know.
func (s *Scheduler) Line(a Asker, t *Task) string { return s.line(a, t, excerpt) }

func (s *Scheduler) line(a Asker, t *Task, cut func(string) string) string {
	text, escape := t.title()+": "+s.status(t), s.escaper(a.Chat.Platform)
	if t.Chat.Room() != a.Chat.Room() {
		text += ", in `" + t.Chat.Key() + "`"
	}
	if t.Person != a.Person.ID {
		text += ", by `" + t.Person + "`"
	}
	if !a.reads(t) {
		return text + " (private)"
	}
	if text += ": " + escape(cut(t.Text)); t.Script != "" {
		text += " (script: " + escape(cut(t.Script)) + ")"
	}
	return text
}

// listing describes the tasks of a group, or in a direct chat the asker's own. Everyone's are for an owner's direct chat.
func (s *Scheduler) listing(r database.Reader, a Asker, everyones bool) (string, error) {
	f := Filter{Room: a.Chat.Room()}
	if a.Direct {
		f = Filter{Person: a.Person.ID}
	}
	if everyones && a.Direct && a.controls(&Task{}) {
		f = Filter{}
	} else if everyones {
		return "", refuse("Everyone's tasks are listed only for an owner, in a direct chat.")
	}
	tasks, err := List(r, f)
	if err == nil && f.Person != "" { // and those that the command line has put in this chat
		var here []Task
		here, err = List(r, Filter{Room: a.Chat.Room()})
		tasks = append(tasks, slices.DeleteFunc(here, func(t Task) bool { return t.Person == f.Person })...)
	}
	if len(tasks) == 0 {
		return "There are no tasks here. `/remind in 10m stretch` sets a reminder; for anything more, tell me what to do and when.", err
	}
	var text strings.Builder
	for i := range tasks {
		text.WriteString("- " + s.Line(a, &tasks[i]) + "\n")
	}
	if len(tasks) >= PageSize {
		text.WriteString("\nThere may be more. `paws tasks list` shows all.")
	}
	return strings.TrimSpace(text.String()), err
}

func (r Run) line(zone Zone) string {
	text := zone.stamp(r.Due.Truncate(time.Second)) + ": " + string(r.Outcome)
	if r.Late {
		text += ", late"
	}
	return strings.TrimSpace(text+". "+r.Reason) + " `" + r.Key + "`"
}

// Story describes a task in full, and then the given runs.
func (s *Scheduler) Story(a Asker, t *Task, runs []Run) string {
	text := s.line(a, t, verbatim) + "\n"
	if len(runs) == 0 {
		return text + "\nIt has not run yet."
	}
	for _, r := range runs {
		text += "\n- " + r.line(t.Timing.Zone)
	}
	return text
}

// LastRun describes a task's last run in Markdown, and says how to run it again. The run is zero if there has been none.
func (s *Scheduler) LastRun(r database.Reader, a Asker, id int64) (text string, t *Task, last Run, err error) {
	t, runs, err := s.History(r, a, id)
	if err != nil {
		return "", nil, last, err
	}
	if runs = runs[:min(1, len(runs))]; len(runs) > 0 {
		last = runs[0]
	}
	return fmt.Sprintf("%s\n\n`/tasks run %d` runs it now.", s.Story(a, t, runs), id), t, last, nil
}
