package coordinator

import (
	"context"
	"strings"
	"sync"

	"paws/bridges"
	"paws/internal/database"
)

// maxLookups keeps one report well inside a platform's rate limit.
const maxLookups = 20

// LearnNames asks for the names of people whose messages do not carry them, as on Slack, and stores them.
// It returns the first few, whom it has asked about. A report can do without, so a failure is only logged.
func (c *Coordinator) LearnNames(ctx context.Context, nameless []string) (asked []string) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var lookups sync.WaitGroup
	defer lookups.Wait()
	for _, person := range nameless {
		platform, id, _ := strings.Cut(person, ":")
		l, ok := c.links[platform]
		if !ok {
			continue
		}
		namer, names := l.bridge.(bridges.Namer)
		if status, _ := l.state(); !names || status.State != bridges.Connected {
			continue
		}
		if len(asked) == maxLookups {
			break
		}
		asked = append(asked, person)
		lookups.Go(func() {
			if err := c.learnName(ctx, namer, bridges.Message{Chat: bridges.Chat{Platform: platform}, Sender: bridges.Sender{ID: id}}); err != nil {
				c.Log.Debug("cannot learn a name", "person", person, "error", err)
			}
		})
	}
	return asked
}

func (c *Coordinator) learnName(ctx context.Context, namer bridges.Namer, from bridges.Message) (err error) {
	if from.Sender.Name, err = namer.Name(ctx, from.Sender.ID); err != nil {
		return err
	}
	return c.DB.Write(ctx, func(tx *database.Tx) error {
		person, err := c.People.Identify(tx, from)
		if err != nil {
			return err
		}
		return c.People.Remember(tx, person, from)
	})
}
