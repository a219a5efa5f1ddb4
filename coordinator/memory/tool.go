package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"paws/agentcore"
	"paws/internal/database"
)

const (
	wholeNote = 4 * MaxLength // bytes
	pageBytes = 8000
	pageNotes = 50
)

type arguments struct {
	Action string `json:"action" enum:"save,search,list,forget"`
	Text   string `json:"text,omitempty" jsonschema:"one short fact, or keywords"`
	ID     int64  `json:"id,omitempty" jsonschema:"note to forget or replace"`
}

// Tool returns the memory tool. It masks secrets in what it saves.
func Tool(db *database.DB, secrets *agentcore.Secrets) agentcore.Tool {
	const description = "Notes that outlast the conversation. Save lasting facts and preferences. Search also covers this chat's past messages."
	return agentcore.NewTool("memory", description, agentcore.Repeatable,
		func(ctx context.Context, env agentcore.Env, args arguments) (out agentcore.Output, err error) {
			scope := scopeAt(env.Person, env.Chat, env.Private)
			switch args.Action {
			case "search":
				out.Text, err = searchForModel(ctx, db, scope, env.Chat, args.Text)
			case "list":
				out.Text, err = listForModel(db, scope, cmp.Or(args.ID, everyID))
			case "save":
				out.Text, err = save(ctx, db, scope, env.Person, secrets.Mask(args.Text), args.ID)
			case "forget":
				out.Text, err = forgetForModel(ctx, db, scope, args.ID)
			}
			return out, err
		})
}

// save adds a note in place of the one with the id old, if there is one.
func save(ctx context.Context, db *database.DB, scope Scope, author, text string, old int64) (string, error) {
	var id int64
	err := db.Insist(ctx, func(tx *database.Tx) (err error) {
		if id, err = withText(tx, scope, strings.TrimSpace(text)); err == nil && id != old {
			_, err = forget(tx, scope, old) // first, to make room; a refusal undoes it
		}
		if err == nil {
			id, err = Add(tx, scope, author, text)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s%d.", savedIntro, id), nil
}

func forgetForModel(ctx context.Context, db *database.DB, scope Scope, id int64) (string, error) {
	if id == 0 {
		return "", errors.New("forget needs the id of a note; search or list shows it")
	}
	var found bool
	if err := db.Insist(ctx, func(tx *database.Tx) (err error) {
		found, err = forget(tx, scope, id)
		return err
	}); err != nil {
		return "", err
	}
	if !found {
		return fmt.Sprintf("There is no note #%d here; it may have been forgotten already.", id), nil
	}
	return fmt.Sprintf("Forgot #%d.", id), nil
}

func listForModel(r database.Reader, scope Scope, below int64) (string, error) {
	notes, err := newest(r, scope, below, pageNotes+1)
	if len(notes) == 0 || err != nil {
		return "No notes.", err
	}
	var text strings.Builder
	text.WriteString(notesIntro)
	for i, n := range notes {
		if i == pageNotes || text.Len() > pageBytes {
			fmt.Fprintf(&text, "For older notes, list with id %d.", notes[i-1].ID)
			break
		}
		text.WriteString(n.quoted(wholeNote) + "\n")
	}
	return text.String(), nil
}

func searchForModel(ctx context.Context, db *database.DB, scope Scope, room, query string) (string, error) {
	if strings.TrimSpace(query) == "" {
		return "", errors.New("search needs keywords in text")
	}
	found, err := search(ctx, db, scope, room, query)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	if found.empty() {
		text.WriteString("Nothing found. The search goes by words, so try others.\n")
	}
	if len(found.notes) > 0 {
		text.WriteString(notesIntro)
	}
	for _, n := range found.notes {
		text.WriteString(n.quoted(wholeNote) + "\n")
	}
	if len(found.history) > 0 {
		text.WriteString("Past messages:\n")
	}
	for _, u := range found.history {
		fmt.Fprintf(&text, "%s, %s: %s\n", u.Time.UTC().Format("2006-01-02 15:04 MST"), speaker(u), strconv.QuoteToGraphic(u.Text))
	}
	if found.partial {
		text.WriteString(partialNote)
	}
	return text.String(), nil
}
