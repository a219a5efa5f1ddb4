package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
)

// Status is how the service stands.
type Status struct {
	Started time.Time      `json:"started"`
	Bridges []BridgeStatus `json:"bridges"`
	// Notes are what other parts have added with AddStatus.
	Notes []string `json:"notes"`
}

// BridgeStatus is one bridge that this process runs, with its queues.
type BridgeStatus struct {
	Platform string `json:"platform"`
	bridges.Status
	Intake lanes.Counts `json:"intake"`
	Outbox lanes.Counts `json:"outbox"`
}

// AddStatus adds a line, unless it is empty, to what owners see of the status. Line
// must be quick, and must not write. AddStatus must not be called after Run.
func (c *Coordinator) AddStatus(line func() string) { c.statusLines = append(c.statusLines, line) }

// Status returns the present status.
func (c *Coordinator) Status(r database.Reader) (s Status, err error) {
	s.Started = c.started
	for _, line := range c.statusLines {
		if text := line(); text != "" {
			s.Notes = append(s.Notes, text)
		}
	}
	s.Bridges, err = bridgeStatuses(r, c.running)
	return s, err
}

// AllBridges is Status.Bridges for every configured bridge, whether or not this process runs it.
func (c *Coordinator) AllBridges(r database.Reader) ([]BridgeStatus, error) {
	return bridgeStatuses(r, slices.SortedFunc(maps.Values(c.links), func(a, b *link) int { return strings.Compare(a.platform, b.platform) }))
}

func bridgeStatuses(r database.Reader, links []*link) (all []BridgeStatus, err error) {
	for _, l := range links {
		b := BridgeStatus{Platform: l.platform}
		b.Status, _ = l.state()
		if b.Intake, err = l.intake.Count(r); err != nil {
			return all, err
		}
		if b.Outbox, err = l.outbox.Count(r); err != nil {
			return all, err
		}
		all = append(all, b)
	}
	return all, nil
}

func (b BridgeStatus) String() string {
	text := fmt.Sprintf("%s: %s; %d running, %d waiting, %d to send", b.Platform, b.State,
		b.Intake.Running, b.Intake.Queued, b.Outbox.Running+b.Outbox.Queued)
	if n := b.Intake.SetAside + b.Outbox.SetAside; n > 0 {
		text += fmt.Sprintf(", %d set aside", n)
	}
	if b.Detail != "" {
		text += ". " + b.Detail
	}
	return text
}

// status is /status. What concerns other chats is for owners alone, so no group is shown it.
func (c *Coordinator) status(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	chat := r.Message.Chat
	settings, err := chats.ReadSettings(tx, chat.Room())
	if err != nil {
		return commands.Reply{}, err
	}
	head, busy, err := c.links[chat.Platform].intake.Head(tx, chat.Key())
	if err != nil {
		return commands.Reply{}, err
	}
	here := "idle"
	if busy {
		here = "working on a message from " + tx.Now().Sub(head.Created).Round(time.Second).String() + " ago"
	}
	s, err := c.Status(tx)
	if err != nil {
		return commands.Reply{}, err
	}
	lines := []string{"This chat: " + here, "Model: " + describe(c.Models.chosen(chat.Room(), settings))}
	private := r.Person.Role == people.Owner && r.Message.Direct
	for _, b := range s.Bridges {
		if private {
			lines = append(lines, b.String())
		} else if b.Platform == chat.Platform {
			lines = append(lines, fmt.Sprintf("%s: %s", b.Platform, b.State))
		}
	}
	if private {
		lines = append(lines, s.Notes...)
	}
	return commands.Say("paws has been up for %s.\n\n- %s", tx.Now().Sub(s.Started).Round(time.Second), strings.Join(lines, "\n- "))
}
