package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"paws/coordinator/commands"
	"paws/internal/database"
	"paws/lanes"
)

// trace locates a turn in the log by its last event. It is kept at the end of its item's note.
type trace struct{ conversation, seq int64 }

func (t trace) note(text string) string { return fmt.Sprintf("%s\n%d:%d", text, t.conversation, t.seq) }

func splitNote(note string) (text string, t trace) {
	if i := strings.LastIndexByte(note, '\n'); i >= 0 {
		if _, err := fmt.Sscanf(note[i+1:], "%d:%d", &t.conversation, &t.seq); err == nil {
			return note[:i], t
		}
	}
	return note, trace{}
}

// LastRun describes a task's last run to someone who asks with /why, and gives the key of
// its Errand or its Tell, if it has one in the asker's chat.
type LastRun func(r database.Reader, asker commands.Request, task string) (text, key string, err error)

// ExplainTasks lets /why explain task runs. It must not be called after Run.
func (c *Coordinator) ExplainTasks(f LastRun) { c.lastRun = f }

// why is /why. It explains only what is in the asker's own room.
func (c *Coordinator) why(_ context.Context, r commands.Request) (commands.Reply, error) {
	e := &explanation{link: c.links[r.Message.Chat.Platform], asker: r}
	var err error
	if r.Args != "" && c.lastRun != nil {
		err = e.task(r.Args)
	} else {
		err = e.message()
	}
	return commands.Reply{Text: strings.Join(e.lines, "\n")}, err
}

// explanation collects what /why has to say.
type explanation struct {
	*link
	asker commands.Request
	lines []string
}

func (e *explanation) add(format string, args ...any) {
	e.lines = append(e.lines, "- "+fmt.Sprintf(format, args...))
}

func (e *explanation) clock(t time.Time) string {
	zone := e.asker.Person.Timezone
	if !e.asker.Message.Direct { // a person's timezone says where they are
		zone = cmp.Or(e.Ledger.Zone, time.UTC)
	}
	return t.In(zone).Format("Mon 2 Jan 15:04:05 MST")
}

func (e *explanation) task(id string) error {
	text, key, err := e.lastRun(e.DB, e.asker, id)
	if e.lines = []string{text}; key == "" || err != nil {
		return err
	}
	key = e.asker.Message.Chat.ID + "/" + key
	item, found, err := e.intake.Find(e.DB, key)
	if !found && err == nil { // a reminder, which took no turn
		return e.deliveries(key)
	}
	if err != nil {
		return err
	}
	return e.item(item)
}

func (e *explanation) message() error {
	item, found, err := e.subject()
	if !found {
		e.lines = []string{"I have no record of that. If you sent a message, it never reached me, or it is over 30 days old. `/status` shows the bridge."}
		return err
	}
	whose := "The"
	if item.Sender == e.asker.Person.ID {
		whose = "Your"
	}
	e.lines = []string{fmt.Sprintf("%s message that reached me on %s:", whose, e.clock(item.Created))}
	return e.item(item)
}

// subject finds the quoted message, or the one that a quoted reply answers, or else the asker's last.
func (e *explanation) subject() (item lanes.Item, found bool, err error) {
	m := e.asker.Message
	recent, err := e.intake.WithPrefix(e.DB, m.Chat.ID+"/", maxListed)
	if err != nil {
		return item, false, err
	}
	first := func(matches func(lanes.Item) bool) bool {
		i := slices.IndexFunc(recent, matches)
		if i >= 0 {
			item = recent[i]
		}
		return i >= 0
	}
	if m.Quote != nil {
		if item, found, err = e.intake.Find(e.DB, m.Chat.ID+"/"+m.Quote.ID); found || err != nil {
			return item, found, err
		}
		reply, found, err := e.outbox.WithNote(e.DB, m.Quote.ID)
		found = found && first(func(i lanes.Item) bool { return strings.HasPrefix(reply.Key, keyPrefix(i.Key)) })
		return item, found, err
	}
	recent = slices.DeleteFunc(recent, func(i lanes.Item) bool { return strings.HasPrefix(i.Note, commandNote) })
	mine := func(i lanes.Item) bool { return i.Sender == e.asker.Person.ID }
	found = first(func(i lanes.Item) bool { return mine(i) && i.Lane == m.Chat.Key() }) || first(mine) || first(func(lanes.Item) bool { return true })
	return item, found, nil
}

func (e *explanation) item(item lanes.Item) error {
	note, at := splitNote(item.Note)
	if head, joined := strings.CutPrefix(note, joinedNote); joined {
		e.add("It was admitted, and joined the turn that was under way, after %s.", span(item.Created, item.Settled))
		turn, found, err := e.intake.Find(e.DB, head)
		if !found {
			return err
		}
		return e.item(turn)
	}
	switch {
	case item.State == lanes.Waiting:
		e.add("It was admitted, and has waited %s behind an earlier message.", span(item.Created, e.DB.Now()))
		return nil
	case item.State == lanes.Done && item.Claimed.IsZero():
		e.add("It started no turn and cost nothing. It was %s", sentence(note))
		return e.deliveries(item.Key)
	}
	if err := e.turn(item, note, at); err != nil {
		return err
	}
	return e.deliveries(item.Key)
}

func (e *explanation) deliveries(about string) error {
	parcels, err := e.outbox.WithPrefix(e.DB, keyPrefix(about), maxListed)
	sent, last := 0, time.Time{}
	for _, p := range slices.Backward(parcels) {
		switch {
		case p.State == lanes.Done && !strings.HasPrefix(p.Note, "dropped"):
			sent, last = sent+1, p.Settled
			if p.Attempts > 1 {
				e.add("One part of the reply took %d attempts to send.", p.Attempts)
			}
		case p.State == lanes.Done || p.State == lanes.SetAside:
			e.add("Part of the reply %s `/retry` sends it again.", sentence(p.Note))
		case p.State != lanes.Waiting:
			e.add("The reply is still being sent. %s", sentence(p.Note))
		}
	}
	if sent > 0 {
		e.add("Delivered: %d of %d, the last on %s.", sent, len(parcels), e.clock(last))
	}
	return err
}

func span(from, to time.Time) time.Duration {
	d := max(0, to.Sub(from))
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(100 * time.Millisecond)
}

func sentence(text string) string {
	if text == "" || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}
