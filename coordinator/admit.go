package coordinator

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/media"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
)

// The limits on what one sender may ask. A message beyond them is refused at once.
const (
	MaxMessage     = 128 << 10 // bytes of text
	MaxAttachment  = media.MaxFile
	MaxAttachments = 20  // files in one message
	MaxBacklog     = 500 // unanswered messages
	maxQuote       = 2000
)

// Admit implements bridges.Intake.
func (l *link) Admit(ctx context.Context, messages []bridges.Message, cursors []bridges.Cursor) error {
	return l.DB.Write(ctx, func(tx *database.Tx) error {
		if held := l.held.Load(); held != nil {
			if err := held.Renew(tx); err != nil {
				return err
			}
		}
		for _, m := range messages {
			if err := l.admit(tx, m); err != nil {
				return fmt.Errorf("admit %s: %w", messageKey(m), err)
			}
		}
		for _, cursor := range cursors {
			if err := chats.SaveCursor(tx, l.platform, cursor); err != nil {
				return err
			}
		}
		return nil
	})
}

// admission is one message on its way in.
type admission struct {
	*link
	tx *database.Tx
	request
	person people.Person
	place  people.Place
}

func (l *link) admit(tx *database.Tx, m bridges.Message) (err error) {
	if known, err := l.intake.Knows(tx, messageKey(m)); known || err != nil {
		return err
	}
	a := &admission{link: l, tx: tx, request: request{Message: l.clean(m)}}
	if a.person, a.place, err = l.People.Examine(tx, m); err != nil {
		return err
	}
	if a.Conversation, err = chats.Current(tx, m.Chat); err != nil {
		return err
	}
	allowed, following := a.person.Role > people.Stranger, m.Chat.Thread != "" && a.Conversation != 0
	switch {
	case m.Sender.Bot:
		return a.record("ignored: it is from a bot")
	case m.Direct && m.Sender.Contact:
		return a.record("ignored: it was written to the owner of this account, not to me")
	case a.person.Revoked:
		return a.record("ignored: an owner has revoked the sender")
	case !m.Direct && !m.Addressed && (!allowed || (!following && !a.place.Always)):
		switch steers, err := a.steers(); {
		case err != nil:
			return err
		case !steers:
			return a.overhear()
		}
	case !allowed:
		return a.stranger()
	}
	return a.accept(m)
}

// steers reports whether a group's message is a command that can only be meant for paws, though it
// has no mention: the decision on an open request, typed as that asks, or a stop of the sender's own turn.
func (a *admission) steers() (bool, error) {
	if a.person.Role == people.Stranger || a.Conversation == 0 {
		return false, nil
	}
	switch command, args, _ := a.Commands.Match(a.Message.Text, a.person.Role); command.Name {
	case "approve", "deny":
		open, err := chats.Undecided(a.tx, a.Message.Chat.Key(), "")
		return slices.ContainsFunc(open, func(q chats.Approval) bool { return strings.Contains(strings.ToLower(args), q.ID) }), err
	case "stop":
		head, busy, err := a.intake.Head(a.tx, a.Message.Chat.Key())
		return busy && head.Sender == a.person.ID, err
	}
	return false, nil
}

// overhear keeps a group's talk as context for when paws is called on.
func (a *admission) overhear() error {
	// A WhatsApp account is in groups whose people have never heard of paws.
	if a.platform == "whatsapp" && a.Conversation == 0 {
		return a.record("ignored: nobody has called on me in this group")
	}
	if a.Commands.Catches(a.Message.Text) {
		return a.record("ignored: it looks like a secret")
	}
	if err := chats.Overhear(a.tx, a.Message); err != nil {
		return err
	}
	return a.record("kept as context: it was not addressed to me")
}

// clean keeps secrets, and what a database cannot hold, out of a message.
func (l *link) clean(m bridges.Message) bridges.Message {
	clean := func(text string, limit int) string {
		// The margin lets a secret that spans the cut be masked first.
		text = l.Secrets.Mask(chats.Shorten(text, limit+4096))
		return chats.Shorten(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD"), limit)
	}
	m.Text = clean(m.Text, MaxMessage)
	if m.Quote != nil {
		quoted := m.Quote.Text
		if l.Commands.Catches(quoted) {
			quoted = ""
		}
		m.Quote = &bridges.Quote{ID: m.Quote.ID, Name: m.Quote.Name, Text: clean(quoted, maxQuote)}
	}
	return m
}

// accept takes a message that is meant for paws, from someone who is allowed.
func (a *admission) accept(raw bridges.Message) (err error) {
	command, args, isCommand := a.Commands.Match(a.Message.Text, a.person.Role)
	if command.Name != "stop" {
		if verdict, err := a.People.Count(a.tx, a.person, raw.Sent); err != nil {
			return err
		} else if verdict != people.Within {
			return a.limit(verdict)
		}
	}
	if reason := oversize(raw); reason != "" {
		return a.refuse("", reason)
	}
	if err := a.People.Remember(a.tx, a.person, raw); err != nil {
		return err
	}
	if a.Conversation == 0 {
		a.Joining = raw.Chat.Thread != "" && raw.Chat.Thread != raw.ID
		if a.Conversation, err = chats.Restart(a.tx, raw.Chat); err != nil {
			return err
		}
	}
	if isCommand && command.Run != nil {
		return a.runCommand(command, args)
	}
	backlog, oldest, err := lanes.Backlog(a.tx, a.person.ID)
	if err != nil {
		return err
	}
	if backlog >= MaxBacklog {
		return a.refuse("backlog "+strconv.FormatInt(oldest, 10), fmt.Sprintf(
			"You have %d messages waiting, which is the limit. I am dropping this and further ones until I have caught up. `/stop` clears them.", backlog))
	}
	if err := a.announcePause(); err != nil {
		return err
	}
	if isCommand {
		if err := a.record(commandNote + command.Name); err != nil {
			return err
		}
		return a.enqueue(a.commands)
	}
	if err := a.gatherTalk(); err != nil {
		return err
	}
	return a.enqueue(a.intake)
}

// limit drops a message that is over its sender's rate. They are told of the first.
func (a *admission) limit(verdict people.Verdict) error {
	if verdict == people.StillOver {
		return a.record("dropped: the sender is over their rate limit, and has been told")
	}
	rate := a.People.Rate(a.person.Role)
	return a.refuse("", fmt.Sprintf("You have sent %d messages within %s, which is the limit. I am dropping this one, "+
		"and will drop any more without notice. Wait %[2]s, then send them again.", rate.Messages, shortDuration(rate.Per)))
}

// shortDuration writes 3m for 3m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

func oversize(m bridges.Message) (reason string) {
	if len(m.Text) > MaxMessage {
		return fmt.Sprintf("That message is too long: the limit is %d KiB. Send it in parts, or as a file.", MaxMessage>>10)
	}
	if len(m.Attachments) > MaxAttachments {
		return fmt.Sprintf("That message has too many files: the limit is %d. Send them in parts.", MaxAttachments)
	}
	for _, a := range m.Attachments {
		if a.Size > MaxAttachment {
			return fmt.Sprintf("A file in that message is too large: the limit is %d MiB. Send the message again without it.", MaxAttachment>>20)
		}
	}
	return ""
}

// gatherTalk moves what was overheard in the chat into the request. A thread that the
// message starts is given a copy of its channel's talk.
func (a *admission) gatherTalk() (err error) {
	m := a.Message
	if m.Chat.Thread == m.ID {
		a.Overheard, err = chats.Overheard(a.tx, bridges.Chat{Platform: m.Chat.Platform, ID: m.Chat.ID})
		return err
	}
	if a.Overheard, err = chats.Overheard(a.tx, m.Chat); len(a.Overheard) == 0 {
		return err
	}
	return chats.ForgetOverheard(a.tx, m.Chat)
}

func (a *admission) work() lanes.Work {
	return lanes.Work{Lane: a.Message.Chat.Key(), Key: messageKey(a.Message), Sender: a.person.ID}
}

func (a *admission) enqueue(q *lanes.Queue) (err error) {
	work := a.work()
	if work.Payload, err = a.encode(); err != nil {
		return err
	}
	state, err := q.Enqueue(a.tx, work)
	if state == lanes.Waiting && q == a.intake {
		return a.mentionQuestion(a.tx, a.Message)
	}
	return err
}

// record notes what became of a message that starts no turn. Its text is not kept.
func (a *admission) record(note string) error {
	_, err := a.intake.Record(a.tx, a.work(), note)
	return err
}

// refuse turns the message away. Refusals that share a non-empty once get one notice between them.
func (a *admission) refuse(once, reason string) error {
	if err := a.record("refused: " + reason); err != nil {
		return err
	}
	reply := replyTo(a.Message, reason)
	reply.Once, reply.Failed = once, true
	return a.post(a.tx, reply)
}

const commandNote = "the command /"

func (a *admission) runCommand(command commands.Command, args string) error {
	if err := a.record(commandNote + command.Name); err != nil {
		return err
	}
	var reply commands.Reply
	failed, err := a.tx.Try(func(tx *database.Tx) (err error) {
		reply, err = command.Run(tx, commands.Request{Args: args, Message: a.Message, Person: a.person, Conversation: a.Conversation})
		return err
	})
	if err != nil {
		return err
	}
	return a.answerCommand(a.tx, a.Message, reply, failed)
}
