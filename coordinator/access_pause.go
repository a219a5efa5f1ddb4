package coordinator

import (
	"time"

	"paws/bridges"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
)

// untilResumed is a wait that /resume is expected to end.
const untilResumed = 24 * time.Hour

func (c *Coordinator) pauseService(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	if r.Args != "" { // they may have meant one task, or a time
		return commands.Say("Nothing has changed. `/pause` by itself pauses the whole service, until `/resume`.")
	}
	_, err := c.People.SetPaused(tx, true)
	return commands.Reply{Text: "Paused. Answers that are under way will finish. Until `/resume`, all but the owners' messages wait."}, err
}

func (c *Coordinator) resumeService(tx *database.Tx, _ commands.Request) (commands.Reply, error) {
	if changed, err := c.People.SetPaused(tx, false); !changed || err != nil {
		return commands.Reply{Text: "I am not paused."}, err
	}
	for _, l := range c.links {
		for _, q := range []*lanes.Queue{l.intake, l.commands} {
			if err := q.Hasten(tx, ""); err != nil {
				return commands.Reply{}, err
			}
		}
	}
	return commands.Say("Resumed. I am answering what has waited.")
}

// unlessPaused leaves work in its queue during a pause, unless it is an owner's or has been stopped.
func (c *Coordinator) unlessPaused(begin lanes.Handler) lanes.Handler {
	return func(tx *database.Tx, claim *lanes.Claim) (lanes.Job, error) {
		paused, err := c.People.Paused(tx)
		if err != nil {
			return nil, err
		}
		if paused && !claim.Interrupted {
			person, err := c.People.Lookup(tx, claim.Sender, bridges.Chat{}, nil)
			if err != nil {
				return nil, err
			}
			if person.Role < people.Owner {
				return nil, claim.Postpone(tx, "waiting: an owner has paused me", untilResumed)
			}
		}
		return begin(tx, claim)
	}
}

// announcePause tells a sender, once in each pause and chat, that their message will wait.
func (a *admission) announcePause() error {
	if a.place.Pause == "" {
		return nil
	}
	notice := replyTo(a.Message, "An owner has paused me. I am keeping your messages, and will answer when I am resumed.")
	notice.Once, notice.Settles = "paused "+a.place.Pause+" "+a.person.ID, nil
	if a.person.Role == people.Owner {
		head, busy, err := a.intake.Head(a.tx, a.Message.Chat.Key())
		if !busy || err != nil || head.State == lanes.Claimed || head.Sender == a.person.ID {
			return err
		}
		notice.Text = "Other people's messages wait ahead of yours here until `/resume`. I still answer you in a direct chat."
	}
	return a.post(a.tx, notice)
}
