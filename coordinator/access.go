package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

// AddAccess adds the commands that say who is who and who may write. It must be called
// before Run. The job that it returns tells the owners of strangers, and should run beside Run.
func (c *Coordinator) AddAccess() (job func(context.Context)) {
	for _, command := range []commands.Command{
		{Name: "whoami", Summary: "show your account, role and timezone", Role: people.Guest, Run: whoami},
		{Name: "timezone", Args: "[city]", Summary: "show or set your timezone", Role: people.Guest, Run: c.timezone},
		{Name: "link", Args: "[code]", Summary: "join your accounts into one person", Role: people.Guest, Run: c.linkAccounts},
		{Name: "unlink", Args: "[account]", Summary: "take an account out of the link", Role: people.Member, Run: c.unlinkAccount},
		{Name: "allow", Args: "[account]", Summary: "make someone a member", Role: people.Owner, Run: c.allow},
		{Name: "revoke", Args: "[account]", Summary: "shut someone out", Role: people.Owner, Run: c.revoke},
		{Name: "group", Args: "[open, close, mention or always]", Summary: "say whom I answer here, and when", Role: people.Owner, Run: c.group},
		{Name: "pause", Summary: "hold everyone's work but the owners'", Role: people.Owner, Run: c.pauseService},
		{Name: "resume", Summary: "end the pause", Role: people.Owner, Run: c.resumeService},
	} {
		run := command.Run
		command.Run = func(tx *database.Tx, r commands.Request) (commands.Reply, error) {
			reply, err := run(tx, r)
			if refusal, ok := errors.AsType[people.Refusal](err); ok {
				return commands.Reply{Text: string(refusal)}, nil
			}
			return reply, err
		}
		c.Commands.Add(command)
	}
	c.People.OnRevoke(c.shutOut)
	return c.reportStrangers
}

func (c *Coordinator) allow(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	if r.Args == "" && r.Message.Quote == nil && r.Message.Direct {
		visitors, err := c.People.Visitors(tx)
		if len(visitors) == 0 {
			return commands.Reply{Text: "No stranger is waiting. To let someone in, add their account, mention or phone number to the command."}, err
		}
		return commands.Reply{Text: "The latest people who wrote to me and are not allowed:\n" + listVisitors(visitors)}, err
	}
	account, err := targetAccount(r)
	if err != nil {
		return commands.Reply{}, err
	}
	was, err := c.People.Allow(tx, account)
	switch {
	case err != nil:
		return commands.Reply{}, err
	case was.Role == people.Owner:
		return commands.Say("`%s` is an owner already.", account)
	case was.Role == people.Member:
		return commands.Say("`%s` is a member already.", account)
	}
	return commands.Say("`%s` is now a member. I have not told them; I will answer their next message.", account)
}

func (c *Coordinator) revoke(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	account, err := targetAccount(r)
	if err != nil {
		return commands.Reply{}, err
	}
	was, err := c.People.Revoke(tx, account)
	if err != nil {
		return commands.Reply{}, err
	}
	text := fmt.Sprintf("I now ignore `%s` and any account linked to it, in open groups too, and their tasks pause. `/allow %[1]s` lets them in.", account)
	if was.Role == people.Stranger && !was.Revoked {
		text += " That account was on no allow list, so check it for a typo if you meant a member."
	}
	return commands.Reply{Text: text}, nil
}

// targetAccount finds the account that /allow or /revoke is about: in the arguments,
// or in a digest's entry that was pasted or replied to.
func targetAccount(r commands.Request) (string, error) {
	text := r.Args
	// In a group, the quoted words may be anyone's.
	if text == "" && r.Message.Direct && r.Message.Quote != nil && strings.Contains(r.Message.Quote.Text, allowHint) {
		text = r.Message.Quote.Text
	}
	if entries := strings.Split(text, allowHint)[1:]; len(entries) > 0 {
		if len(entries) > 1 {
			return "", people.Refusal("That names several people. Send the command of the one that you mean.")
		}
		text, _, _ = strings.Cut(strings.ReplaceAll(entries[0], "\n", "`"), "`")
	}
	return people.ParseAccount(text, r.Message.Chat.Platform)
}

func (c *Coordinator) group(tx *database.Tx, r commands.Request) (_ commands.Reply, err error) {
	if r.Message.Direct {
		return commands.Say("Send this in the group that it is about.")
	}
	room, words := r.Message.Chat.Room(), argumentWords(r.Args)
	if slices.ContainsFunc(words, func(w string) bool {
		return !slices.Contains([]string{"open", "close", "closed", "always", "mention"}, w)
	}) {
		return commands.Say("Nothing has changed. `/group` takes `open`, `close`, `mention` or `always`.")
	}
	for _, word := range words {
		if word == "always" || word == "mention" {
			err = c.People.SetAlways(tx, room, word == "always")
		} else {
			err = c.People.SetOpen(tx, room, word == "open")
		}
		if err != nil {
			return commands.Reply{}, err
		}
	}
	_, place, err := c.People.Examine(tx, r.Message)
	whom, when := "only owners and members", "when I am mentioned or replied to"
	if place.Open {
		whom = "anyone, as a guest"
	}
	if place.Always {
		when = "on every message"
	}
	return commands.Reply{Text: fmt.Sprintf("Here I answer %s, %s. `/group` with `open`, `close`, `mention` or `always` changes that.", whom, when)}, err
}

// argumentWords splits arguments into lower-case words, without the punctuation that phones add.
func argumentWords(args string) []string {
	return strings.Fields(strings.NewReplacer(",", " ", ".", " ", "!", " ", "`", " ").Replace(strings.ToLower(args)))
}
