package memory

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"paws/coordinator/chats"
	"paws/coordinator/commands"
	"paws/coordinator/people"
	"paws/internal/database"
)

const (
	usage       = "`/memory search WORDS` searches notes and past messages, and `/memory forget NUMBER` deletes a note."
	stillKnown  = " The current conversation may still hold it; `/new` starts another."
	listedNotes = 20
	listedBytes = 300
)

// Command returns /memory.
func Command(db *database.DB) commands.Command {
	return commands.Command{
		Name: "memory", Args: "[search WORDS | forget NUMBER]", Summary: "list, search or delete what I remember", Role: people.Member,
		Slow: func(ctx context.Context, r commands.Request) (reply commands.Reply, err error) {
			scope := scopeAt(r.Person.ID, r.Message.Chat.Room(), r.Message.Direct)
			verb, rest, _ := strings.Cut(strings.Join(strings.Fields(r.Args), " "), " ")
			switch verb = strings.ToLower(strings.TrimRight(verb, ".:")); {
			case verb == "" || verb == "list":
				return listForUser(db, scope, r)
			case (verb == "search" || verb == "find") && rest != "":
				return searchForUser(ctx, db, scope, r, rest)
			case slices.Contains([]string{"forget", "delete", "remove"}, verb) && rest != "":
				err = db.Write(ctx, func(tx *database.Tx) (err error) {
					reply, err = forgetForUser(tx, scope, r, strings.ToLower(strings.TrimRight(rest, ".!")))
					return err
				})
				return reply, err
			}
			return commands.Say("`/memory` lists notes, %s To add one, just ask me to remember it.", usage)
		},
	}
}

// literal shows text as it is: in a code span, it makes no link, mention or markup.
func literal(text string) string {
	return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
}

func (n Note) listed() string {
	return fmt.Sprintf("\n- **%d** %s", n.ID, literal(chats.Shorten(n.Text, listedBytes)))
}

// listForUser shows the newest notes, and attaches them all if the message leaves anything out.
func listForUser(db database.Reader, scope Scope, r commands.Request) (reply commands.Reply, err error) {
	notes, err := List(db, scope)
	if err != nil {
		return reply, err
	}
	whose := "This chat's notes"
	if r.Message.Direct {
		whose = "Your private notes"
	}
	if len(notes) == 0 {
		return commands.Say("%s: none yet. Ask me to remember something.", whose)
	}
	var text, file strings.Builder
	fmt.Fprintf(&text, "%s (%d), newest first:\n", whose, len(notes))
	cut := len(notes) > listedNotes
	for i, n := range notes {
		if i < listedNotes {
			text.WriteString(n.listed())
			cut = cut || len(n.Text) > listedBytes
		}
		fmt.Fprintf(&file, "%d (%s)\n%s\n\n", n.ID, n.Created.In(r.Person.Timezone).Format(time.DateOnly), n.Text)
	}
	reply.Text = text.String() + "\n\n" + usage
	if cut {
		reply.Text += " The file has every note in full."
		reply.Name, reply.Attachment = "memory.txt", []byte(file.String())
	}
	return reply, nil
}

func searchForUser(ctx context.Context, db *database.DB, scope Scope, r commands.Request, query string) (commands.Reply, error) {
	found, err := search(ctx, db, scope, r.Message.Chat.Room(), query)
	if err != nil {
		return commands.Reply{}, err
	}
	var text strings.Builder
	if found.empty() {
		text.WriteString("Nothing in the notes or in this chat's history has those words.")
	}
	if len(found.notes) > 0 {
		text.WriteString("Notes:\n")
	}
	for _, n := range found.notes {
		text.WriteString(n.listed())
	}
	if len(found.history) > 0 {
		text.WriteString("\n\nPast messages:\n")
	}
	for _, u := range found.history {
		fmt.Fprintf(&text, "\n- %s, %s: %s", u.Time.In(r.Person.Timezone).Format("2006-01-02 15:04"), speaker(u), literal(u.Text))
	}
	if found.partial {
		text.WriteString("\n\n" + partialNote)
	}
	return commands.Reply{Text: strings.TrimSpace(text.String())}, nil
}

func forgetForUser(tx *database.Tx, scope Scope, r commands.Request, which string) (commands.Reply, error) {
	switch {
	case strings.HasPrefix(which, "all") && !r.Message.Direct && r.Person.Role < people.Owner:
		return commands.Say("Only an owner can delete all of a group's notes.")
	case which == "all":
		return commands.Say("That cannot be undone. To delete every note here, send `/memory forget all confirm`.")
	case which == "all confirm":
		if _, err := forgetAll(tx, scope); err != nil {
			return commands.Reply{}, err
		}
		return commands.Say("All forgotten.%s", stillKnown)
	}
	var ids []int64
	for word := range strings.FieldsFuncSeq(which, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == '#' }) {
		if id, err := strconv.ParseInt(word, 10, 64); err == nil && len(ids) < MaxNotes {
			ids = append(ids, id)
		} else if word != "and" {
			ids = nil
			break
		}
	}
	if len(ids) == 0 {
		return commands.Say("Nothing was deleted. Name notes by their numbers, as in `/memory forget 3 7`; `/memory` shows them.")
	}
	return forgetEach(tx, scope, ids)
}

func forgetEach(tx *database.Tx, scope Scope, ids []int64) (reply commands.Reply, err error) {
	slices.Sort(ids)
	var gone, unknown []string
	for _, id := range slices.Compact(ids) {
		if found, err := forget(tx, scope, id); err != nil {
			return reply, err
		} else if found {
			gone = append(gone, strconv.FormatInt(id, 10))
		} else {
			unknown = append(unknown, strconv.FormatInt(id, 10))
		}
	}
	if gone != nil {
		reply.Text = "Forgot " + strings.Join(gone, ", ") + "." + stillKnown
	}
	if unknown != nil {
		reply.Text = strings.TrimSpace(reply.Text + " There is no note " + strings.Join(unknown, ", ") + " here.")
	}
	return reply, nil
}
