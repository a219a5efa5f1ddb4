package coordinator

import (
	"slices"
	"strconv"

	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/lanes"
)

// controls are the commands that steer the coordinator itself.
func (c *Coordinator) controls() []commands.Command {
	return []commands.Command{
		{Name: "stop", Summary: "stop the answer that is under way", Role: people.Guest, Run: c.stop},
		{Name: "new", Summary: "start a fresh conversation", Role: people.Member, Run: c.restart},
		{Name: "condense", Summary: "summarise the conversation to save tokens", Role: people.Member, Run: c.edit(editCondense)},
		{Name: "undo", Summary: "take the last exchange out of the conversation", Role: people.Member, Run: c.edit(editUndo)},
		{Name: "approve", Args: "[id]", Summary: "let a risky action run", Role: people.Guest, Run: c.decide(true)},
		{Name: "deny", Args: "[id] [reason]", Summary: "refuse a risky action", Role: people.Guest, Run: c.decide(false)},
		{Name: "why", Args: "[task id]", Summary: "explain what became of your last message, a quoted one, or a task's run", Role: people.Guest, Slow: c.why},
		{Name: "retry", Summary: "try again what failed here", Role: people.Guest, Run: c.retry},
		{Name: "export", Summary: "send this conversation as a file", Role: people.Member, Slow: c.export},
		{Name: "status", Summary: "show the bridges and queues", Role: people.Member, Run: c.status},
		{Name: "model", Args: "[name]", Summary: "show or choose this chat's model", Role: people.Member, Run: c.model},
	}
}

// OnStop has f called, with the chat's conversation, whenever /stop or /new is used by
// someone who may stop what runs there. F must not block. OnStop must not be called after Run.
func (c *Coordinator) OnStop(f func(conversation int64)) {
	c.onStop = append(c.onStop, f)
	c.DB.Subscribe(stopTopic, func(payload string) {
		if conversation, err := strconv.ParseInt(payload, 10, 64); err == nil {
			f(conversation)
		}
	})
}

const stopTopic = "stop"

// stop ends the asker's work in the chat. An owner also ends a running turn of anyone else.
func (c *Coordinator) stop(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	intake, lane := c.links[r.Message.Chat.Platform].intake, r.Message.Chat.Key()
	head, busy, err := intake.Head(tx, lane)
	if err != nil {
		return commands.Reply{}, err
	}
	senders := []string{r.Person.ID}
	if busy && r.Person.Role == people.Owner {
		senders = append(senders, head.Sender)
	}
	stopped := 0
	for _, sender := range senders {
		n, err := intake.Interrupt(tx, lane, sender)
		if err != nil {
			return commands.Reply{}, err
		}
		stopped += n
	}
	// On Slack a mention in a channel opens a thread of its own, so it is never where the work is.
	if m := r.Message; stopped == 0 && !busy && (m.Chat.Thread == "" || m.Chat.Thread == m.ID) {
		if stopped, err = interruptAll(tx, intake, r.Person.ID, func(lane string) bool { return inRoom(lane, m.Chat.Room()) }); err != nil {
			return commands.Reply{}, err
		}
	}
	if r.Person.Role >= people.Member && (!busy || slices.Contains(senders, head.Sender)) {
		tx.Publish(stopTopic, strconv.FormatInt(r.Conversation, 10))
	}
	switch {
	case stopped > 1:
		return commands.Say("Stopped %d messages. Send again what you still want answered.", stopped)
	case stopped == 1:
		return commands.Say("Stopped.")
	case busy && !slices.Contains(senders, head.Sender):
		return commands.Say("I am answering someone else. Only they or an owner can stop that.")
	}
	return commands.Say("Nothing is running.")
}

// edit returns a command that waits for the chat's lane, and is answered from there.
func (c *Coordinator) edit(e edit) func(*database.Tx, commands.Request) (commands.Reply, error) {
	return func(tx *database.Tx, r commands.Request) (commands.Reply, error) {
		payload, err := request{Message: r.Message, Conversation: r.Conversation, Edit: e}.encode()
		if err == nil {
			_, err = c.links[r.Message.Chat.Platform].intake.Enqueue(tx,
				lanes.Work{Lane: r.Message.Chat.Key(), Key: messageKey(r.Message) + "/" + string(e), Sender: r.Person.ID, Payload: payload})
		}
		return commands.Reply{Later: true}, err
	}
}

// interruptAll stops a person's work in the lanes that match, and counts it.
func interruptAll(tx *database.Tx, q *lanes.Queue, person string, matches func(lane string) bool) (stopped int, err error) {
	open, err := q.LanesOf(tx, person)
	for _, lane := range open {
		if matches(lane) {
			n, err := q.Interrupt(tx, lane, person)
			if err != nil {
				return 0, err
			}
			stopped += n
		}
	}
	return stopped, err
}

// shutOut stops all the work of a person who has been revoked.
func (c *Coordinator) shutOut(tx *database.Tx, person string) error {
	for _, l := range c.links {
		if _, err := interruptAll(tx, l.intake, person, func(string) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

// restart is /new. What the old conversation has left running ends, unless a turn is still using it.
func (c *Coordinator) restart(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	if _, busy, err := c.links[r.Message.Chat.Platform].intake.Head(tx, r.Message.Chat.Key()); err != nil {
		return commands.Reply{}, err
	} else if !busy {
		tx.Publish(stopTopic, strconv.FormatInt(r.Conversation, 10))
	}
	if _, err := chats.Restart(tx, r.Message.Chat); err != nil {
		return commands.Reply{}, err
	}
	text := "Started a new conversation. Files and usage totals are kept."
	if r.Args != "" || len(r.Message.Attachments) > 0 {
		text += " I have not read the rest of that message; send it again by itself."
	}
	return commands.Reply{Text: text}, chats.ForgetOverheard(tx, r.Message.Chat)
}
