package coordinator

import (
	"errors"
	"fmt"

	"paws/accounting"
	"paws/bridges"
	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/llm"
)

// openRecord writes the pending ledger row of one attempt, unless the call may not be made.
// A refusal is committed, and ends the turn.
func (t *turn) openRecord(tx *database.Tx, p llm.Profile, n need) (accounting.Reservation, refusal, error) {
	call := commands.Spender(t.person, t.env.Chat, p)
	call.Conversation, call.Turn, call.Task, call.Purpose, call.InputEstimate = t.Conversation, t.id(), t.origin().Task, n.purpose, n.tokens
	reservation, err := t.Ledger.Reserve(tx, call)
	denial, denied := errors.AsType[*accounting.Denial](err)
	if !denied {
		return reservation, "", err
	}
	if err = nil; denial.First && denial.Per == accounting.PerAll && !t.ownersOwn() {
		err = t.Alert(tx, "", fmt.Sprintf("The overall budget of %s is used up, so I answer nobody until %s. `/budget` can raise it.",
			denial.Limit(), denial.Resets.Format(commands.ResetTime)))
	}
	return reservation, t.explainDenial(denial, p), err
}

// ownersOwn reports whether the turn answers an owner in their direct chat.
func (t *turn) ownersOwn() bool {
	return t.Message.Direct && t.person.Role == people.Owner && t.Errand == nil
}

func (t *turn) explainDenial(d *accounting.Denial, p llm.Profile) refusal {
	name, remedy := d.Name(), "An owner can raise it with `/budget`."
	if d.VisibleTo(t.Message.Direct, t.person.Role == people.Owner) && !d.Repeated {
		name += " (" + d.Limit() + ")"
	}
	if t.person.Role == people.Owner {
		remedy = "You can raise it with `/budget`."
	}
	resets := d.Resets.In(t.person.Timezone).Format(commands.ResetTime)
	if !t.Message.Direct { // a person's timezone says where they are
		resets = d.Resets.Format(commands.ResetTime)
	}
	var text string
	switch {
	case d.Reason == accounting.Unpriced:
		text = fmt.Sprintf("I cannot answer: price unknown for the profile `%s`, so I could not keep to %s. "+
			"An owner needs to give the profile a `price` (zeros if it is free), or the budget a limit in `tokens`.", p.Name, name)
	case d.Reason == accounting.Busy:
		text = fmt.Sprintf("Other answers in progress may need what is left of %s, so I have not gone on with this one. Try again in a moment.", name)
	case d.Period == accounting.Run:
		text = fmt.Sprintf("I stopped here, because this has used up %s. A new message starts a new run. %s", name, remedy)
	case d.Repeated:
		text = fmt.Sprintf("Still over %s, until %s.", name, resets)
	default:
		text = fmt.Sprintf("I cannot go on, because %s is used up. It resets on %s. Commands still work. %s", name, resets, remedy)
	}
	return refusal(text)
}

// closeRecord fills in the row of an attempt that was made, and warns of budgets that are running out.
func (t *turn) closeRecord(tx *database.Tx, r accounting.Reservation, outcome accounting.Outcome) error {
	if err := t.Ledger.Settle(tx, r, outcome); err != nil {
		return err
	}
	warnings, err := t.Ledger.Warnings(tx, r)
	for _, s := range warnings {
		if err == nil {
			err = t.warn(tx, s)
		}
	}
	return err
}

// warn tells those who may know of a budget that it is running out.
func (t *turn) warn(tx *database.Tx, s accounting.Standing) error {
	share := "at least 80%"
	if s.UsedUp() {
		share = "all"
	}
	text := fmt.Sprintf("Note: %s of %s is used", share, s.Name())
	figures := func(resets string) string { return text + ", with " + s.Left() + " until " + resets + "." }
	_, opens := t.bridge.(bridges.Opener)
	switch general := figures(s.Resets.Format(commands.ResetTime)); {
	case s.Per == accounting.PerAll && (opens || !t.ownersOwn()):
		return t.Alert(tx, "", general)
	case t.Message.Direct:
		return t.post(tx, t.reply(figures(s.Resets.In(t.person.Timezone).Format(commands.ResetTime))))
	case s.VisibleTo(false, false):
		return t.post(tx, t.reply(general))
	}
	return t.post(tx, t.reply(text+"."))
}

// footer is what the turn's answer says of its cost, if anything. All its calls are settled by then.
func (t *turn) footer(tx *database.Tx) (string, error) {
	if t.settings[commands.Footer] != "on" {
		return "", nil
	}
	totals, err := accounting.Sum(tx, accounting.Filter{Turn: t.id()})
	return "Cost: " + totals.Brief(), err
}

// ProfileOf returns the profile that answers in a room.
func (c *Coordinator) ProfileOf(r database.Reader, room string) (llm.Profile, error) {
	settings, err := chats.ReadSettings(r, room)
	return c.Models.chosen(room, settings), err
}
