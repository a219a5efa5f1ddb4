package coordinator

import (
	"bytes"
	"context"
	"errors"

	"paws/bridges"
	"paws/coordinator/commands"
	"paws/internal/database"
	"paws/lanes"
)

// beginCommand is the handler for slow commands.
func (l *link) beginCommand(tx *database.Tx, claim *lanes.Claim) (lanes.Job, error) {
	r, err := decodeRequest(claim.Item)
	if err != nil {
		return nil, err
	}
	person, err := l.People.Identify(tx, r.Message)
	if err != nil {
		return nil, err
	}
	finish := func(tx *database.Tx, reply commands.Reply, failed error) error {
		if err := claim.Complete(tx, ""); err != nil {
			return err
		}
		return l.answerCommand(tx, r.Message, reply, failed)
	}
	command, args, _ := l.Commands.Match(r.Message.Text, person.Role)
	if command.Slow == nil || claim.Spent() {
		return nil, finish(tx, commands.Reply{}, errors.New("the command can no longer be run"))
	}
	return func(ctx context.Context) error {
		reply, failed := command.Slow(ctx, commands.Request{Args: args, Message: r.Message, Person: person, Conversation: r.Conversation})
		return l.DB.Insist(ctx, func(tx *database.Tx) error {
			if failed != nil && ctx.Err() != nil {
				return claim.Postpone(tx, "interrupted by a shutdown", 0)
			}
			return finish(tx, reply, failed)
		})
	}, nil
}

func (l *link) answerCommand(tx *database.Tx, m bridges.Message, reply commands.Reply, failed error) error {
	if reply.Later && failed == nil {
		return nil
	}
	p := replyTo(m, reply.Text)
	if failed == nil && len(reply.Attachment) > 0 {
		p.File, failed = l.spool(tx, reply.Name, bytes.NewReader(reply.Attachment))
	}
	if failed != nil {
		l.Log.Error("command failed", "key", messageKey(m), "error", failed)
		p.Text, p.File, p.Failed = "That command failed. Try again; the log has the cause.", nil, true
	}
	return l.post(tx, p)
}
