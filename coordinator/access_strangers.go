package coordinator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

// allowHint begins the command in each of a digest's entries.
const allowHint = "/allow "

// stranger handles a message to paws from someone who is not allowed. Only a valid link code gets an answer.
func (a *admission) stranger() error {
	m, note := a.Message, "ignored: the sender is not allowed"
	if command, args, _ := a.Commands.Match(m.Text, people.Guest); command.Name == "link" && m.Direct && len(argumentWords(args)) > 0 {
		reply, err := a.linkAccounts(a.tx, commands.Request{Args: args, Message: m, Person: a.person})
		if err == nil {
			if err := a.record("command /link"); err != nil {
				return err
			}
			return a.post(a.tx, replyTo(m, reply.Text))
		}
		if _, refused := errors.AsType[people.Refusal](err); !refused {
			return err
		}
		note += ", and their link code was not accepted"
	}
	if !m.Sender.Contact {
		fresh, err := a.People.Knock(a.tx, a.person, m)
		if err != nil {
			return err
		}
		if fresh {
			a.Log.Info("ignored a stranger", "account", a.person.Account, "chat", m.Chat.Key())
		}
	}
	return a.record(note)
}

// reportStrangers sends the digests until ctx ends. It holds a timer only while one is waiting.
func (c *Coordinator) reportStrangers(ctx context.Context) {
	knocks := c.DB.Signals(people.KnockTopic, 1)
	for {
		var wait time.Duration
		if err := c.DB.Write(ctx, func(tx *database.Tx) (err error) {
			wait, err = c.sendDigest(tx)
			return err
		}); err != nil && ctx.Err() == nil {
			c.Log.Error("cannot report strangers", "error", err)
			wait = time.Minute
		}
		if wait > 0 && sleep(ctx, wait) == nil {
			continue
		}
		select {
		case <-knocks:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Coordinator) sendDigest(tx *database.Tx) (wait time.Duration, err error) {
	digest, wait, err := c.People.TakeDigest(tx)
	if len(digest.Latest) == 0 || err != nil {
		return wait, err
	}
	text := "I gave no answer to these people, who are not allowed. Each chose their own name.\n" + listVisitors(digest.Latest)
	if digest.More > 0 {
		text += fmt.Sprintf("\n\nAt least %d more wrote before them.", digest.More)
	}
	return 0, c.Alert(tx, "", text)
}

func listVisitors(visitors []people.Visitor) string {
	var text strings.Builder
	for _, v := range visitors {
		name, where := "Someone", "a direct chat"
		if v.Name != "" {
			name = "“" + v.Name + "”"
		}
		if v.Room != "" {
			where = "`" + v.Room + "`"
		}
		fmt.Fprintf(&text, "\n- %s in %s: `%s%s`", name, where, allowHint, v.Account)
	}
	return text.String()
}
