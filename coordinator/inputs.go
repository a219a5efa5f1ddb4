package coordinator

import (
	"context"
	"errors"
	"strings"
	"time"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/lanes"
)

// lookupTimeout bounds the wait for names and earlier messages, which a turn can do without.
const lookupTimeout = 5 * time.Second

// inputs turns a turn's requests into messages for the agent. Whatever must come
// from the platform is fetched beforehand, outside any transaction.
type inputs struct {
	*turn
	fetched map[string]request // by message id
}

func (in *inputs) needsFetch(r request) bool {
	if _, done := in.fetched[r.Message.ID]; done {
		return false
	}
	_, historian := in.bridge.(bridges.Historian)
	_, namer := in.bridge.(bridges.Namer)
	return r.chat() && ((historian && r.Joining) || (namer && !r.Message.Direct) || len(r.Message.Attachments) > 0)
}

func (in *inputs) fetch(ctx context.Context, r request) {
	if !in.needsFetch(r) {
		return
	}
	if r.files = in.receive(ctx, r.Message); errors.Is(context.Cause(ctx), lanes.ErrInterrupted) {
		r.files = nil // they have not failed
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if historian, ok := in.bridge.(bridges.Historian); ok && r.Joining {
		if earlier, err := historian.Earlier(ctx, r.Message, chats.MaxOverheard); err != nil {
			in.Log.Warn("cannot read a thread", "chat", r.Message.Chat.Key(), "error", err)
		} else {
			r.Overheard = nil
			for _, m := range earlier {
				if !in.Commands.Catches(m.Text) {
					r.Overheard = append(r.Overheard, chats.LineOf(in.clean(m)))
				}
			}
		}
	}
	if !r.Message.Direct {
		in.name(ctx, &r.Message.Sender)
	}
	for i := range r.Overheard {
		in.name(ctx, &r.Overheard[i].Sender)
	}
	if in.fetched == nil {
		in.fetched = map[string]request{}
	}
	in.fetched[r.Message.ID] = r
}

// name fills in a sender's name. If the platform will not tell, the id has to do.
func (in *inputs) name(ctx context.Context, sender *bridges.Sender) {
	if namer, ok := in.bridge.(bridges.Namer); ok && sender.Name == "" && sender.ID != "" && ctx.Err() == nil {
		sender.Name, _ = namer.Name(ctx, sender.ID)
	}
}

// Recall returns what else the model should know with a new message, such as notes from
// memory, or "". S is the conversation so far. It runs inside a transaction, so it must be quick.
type Recall func(r database.Reader, o Origin, s *agentcore.State) (string, error)

// AddRecall adds a source of context. It must not be called after Run.
func (c *Coordinator) AddRecall(f Recall) { c.recalls = append(c.recalls, f) }

// add puts a request in the draft, and returns what its sender must be told of its attachments.
// Blank is set if nothing is left of the message for the model to answer.
func (in *inputs) add(db database.Reader, r request, d *agentcore.Draft) (problems string, blank bool) {
	if fetched, ok := in.fetched[r.Message.ID]; ok {
		r = fetched
	}
	origin, recalled := in.origin(), ""
	origin.Message = r.Message
	for _, recall := range in.recalls {
		text, err := recall(db, origin, &d.State)
		if err != nil { // the turn can do without
			in.Log.Error("cannot recall context", "turn", in.id(), "error", err)
		} else if text != "" {
			recalled += "[system: " + text + "]\n"
		}
	}
	message := agentcore.Message{Ref: r.Message.ID, Text: in.Secrets.Mask(recalled + prompt(r, in.person))}
	var told []string
	for _, file := range r.files {
		if file.problem != "" {
			told = append(told, file.problem)
		} else if file.image != nil {
			message.Images = append(message.Images, *file.image)
		}
	}
	d.Add(message)
	return strings.Join(told, "\n"), len(told) > 0 && len(told) == len(r.files) && strings.TrimSpace(r.Message.Text) == ""
}
