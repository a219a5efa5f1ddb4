package coordinator

import (
	"fmt"
	"slices"
	"strings"

	"paws/bridges"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

func whoami(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	text := fmt.Sprintf("- Account: `%s`\n- Role: %s\n", r.Person.Account, r.Person.Role)
	if r.Message.Direct && len(r.Person.Accounts) > 1 {
		text += "- Linked accounts: " + listAccounts(r.Person) + "\n"
	}
	return commands.Say("%s- This chat: `%s`\n- Timezone: `%s`, where it is %s",
		text, r.Message.Chat.Room(), r.Person.Timezone, tx.Now().In(r.Person.Timezone).Format(weekdayClock))
}

const weekdayClock = "Mon 15:04"

func listAccounts(p people.Person) string { return "`" + strings.Join(p.Accounts, "`, `") + "`" }

func (c *Coordinator) timezone(tx *database.Tx, r commands.Request) (_ commands.Reply, err error) {
	zone := r.Person.Timezone
	switch strings.Join(argumentWords(r.Args), " ") {
	case "":
		return commands.Say("Your timezone is `%s`, where it is %s. `/timezone Tokyo` changes it.", zone, tx.Now().In(zone).Format(weekdayClock))
	case "default", "reset":
		notes, err := c.People.ChangeTimezone(tx, r.Person.ID, nil)
		return commands.Reply{Text: "You are back on the default timezone." + notes}, err
	}
	if zone, err = people.Zone(r.Args); err != nil {
		return commands.Reply{}, err
	}
	text := fmt.Sprintf("Your timezone is now `%s`, where it is %s.", zone, tx.Now().In(zone).Format(weekdayClock))
	notes, err := c.People.ChangeTimezone(tx, r.Person.ID, zone)
	return commands.Reply{Text: text + notes}, err
}

func (c *Coordinator) linkAccounts(tx *database.Tx, r commands.Request) (commands.Reply, error) {
	words := argumentWords(r.Args)
	confirmed := len(words) > 1 && words[len(words)-1] == "yes"
	if confirmed {
		words = words[:len(words)-1]
	}
	code, room := strings.Join(words, ""), r.Message.Chat.Room()
	switch {
	case !r.Message.Direct:
		return commands.Reply{Text: "`/link` works only in a direct chat with me. A code that is typed here is void."}, c.People.DropCode(tx, code)
	case code == "":
		code, err := c.People.NewCode(tx, r.Person, room)
		return commands.Reply{Text: fmt.Sprintf("From your other account, send me `!link %s` in a direct chat, within %.0f minutes. "+
			"Give the code to nobody: whoever uses it gets your rights and memory.", code, people.CodeLife.Minutes())}, err
	}
	person, err := c.People.Link(tx, r.Person, room, code, confirmed)
	if err != nil {
		return commands.Reply{}, err
	}
	text := fmt.Sprintf("Linked: %s are now one %s, with one memory, budget and timezone. `/unlink ACCOUNT` takes one out.", listAccounts(person), person.Role)
	return commands.Reply{Text: text}, c.tellAccounts(tx, person.Accounts, r.Person.Account, text)
}

func (c *Coordinator) unlinkAccount(tx *database.Tx, r commands.Request) (_ commands.Reply, err error) {
	p, account := r.Person, r.Person.Account
	switch {
	case !r.Message.Direct:
		return commands.Say("`/unlink` works only in a direct chat with me.")
	case len(p.Accounts) == 1:
		return commands.Say("This account is not linked to any other.")
	case slices.Contains(p.Accounts, r.Args):
		account = r.Args
	case r.Args != "":
		if account, err = people.ParseAccount(r.Args, r.Message.Chat.Platform); err != nil {
			return commands.Reply{}, err
		}
	case len(p.Accounts) == 2: // from either side, the one that was added leaves
		account = p.Accounts[1-slices.Index(p.Accounts, p.ID)]
	}
	gone, rest, err := c.People.Unlink(tx, p, account)
	if err != nil {
		return commands.Reply{}, err
	}
	text := fmt.Sprintf("Unlinked `%s`, whose role is now %s. Memory, tasks and spending stay with %s.", account, gone.Role, listAccounts(rest))
	return commands.Reply{Text: text}, c.tellAccounts(tx, p.Accounts, p.Account, text)
}

// tellAccounts posts in the direct chats of all but one account, so that no link changes unseen.
func (c *Coordinator) tellAccounts(tx *database.Tx, accounts []string, except, text string) error {
	for _, account := range accounts {
		platform, id, _ := strings.Cut(account, ":")
		if _, ok := c.Bridges[platform].(bridges.Opener); !ok || account == except {
			continue
		}
		if err := c.links[platform].post(tx, post{Chat: bridges.Chat{Platform: platform}, Account: id, Text: text}); err != nil {
			return err
		}
	}
	return nil
}
