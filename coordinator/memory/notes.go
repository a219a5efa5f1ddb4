package memory

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"paws/coordinator/chats"
	"paws/internal/database"
)

// The bounds on notes.
const (
	MaxNotes  = 500  // in a scope
	MaxLength = 1000 // characters
)

// Scope says whose some notes are.
type Scope string

// OfPerson is the scope of a person's private notes.
func OfPerson(id string) Scope { return Scope("person " + id) }

// OfRoom is the scope of a group's notes.
func OfRoom(room string) Scope { return Scope("room " + room) }

// scopeAt returns the only scope that may be read or written from a chat.
func scopeAt(person, room string, private bool) Scope {
	if private {
		return OfPerson(person)
	}
	return OfRoom(room)
}

// Note is one thing remembered. Its text never changes, and its id is never used again.
type Note struct {
	ID      int64
	Created time.Time
	Text    string
}

func (n *Note) fields() []any { return []any{&n.ID, database.Millis{Time: &n.Created}, &n.Text} }

// quoted words a note for the model, on one line that its text cannot break out of.
func (n Note) quoted(limit int) string {
	return fmt.Sprintf("#%d %s (%s)", n.ID, strconv.QuoteToGraphic(chats.Shorten(n.Text, limit)), n.Created.UTC().Format(time.DateOnly))
}

// Add saves a note by a person, and returns its id. If the scope has that text already,
// it returns that note's id, so a repeat is harmless. The caller masks secrets.
func Add(tx *database.Tx, scope Scope, author, text string) (id int64, err error) {
	text = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd"))
	if text == "" {
		return 0, errors.New("the note was not saved: it has no text")
	}
	if length := utf8.RuneCountInString(text); length > MaxLength {
		return 0, fmt.Errorf("the note was not saved: it has %d characters and the limit is %d; shorten or split it", length, MaxLength)
	}
	if id, err = withText(tx, scope, text); id != 0 || err != nil {
		return id, err
	}
	if n, err := count(tx, scope); err != nil {
		return 0, err
	} else if n >= MaxNotes {
		return 0, fmt.Errorf("the note was not saved: memory is full at %d notes; forget some first", MaxNotes)
	}
	if _, err := tx.Get(`INSERT INTO memory_counter (name, last) VALUES ('notes', 1)
		ON CONFLICT (name) DO UPDATE SET last = memory_counter.last + 1 RETURNING last`, nil, &id); err != nil {
		return 0, err
	}
	if err := tx.Exec(`INSERT INTO memory_notes (id, scope, author, created, text) VALUES ($1, $2, $3, $4, $5)`,
		id, string(scope), author, database.At(tx.Now()), text); err != nil {
		return 0, err
	}
	return id, index(tx, id, string(scope), indexWords(text))
}

func withText(r database.Reader, scope Scope, text string) (id int64, err error) {
	_, err = r.Get(`SELECT id FROM memory_notes WHERE scope = $1 AND text = $2`, database.Args{string(scope), text}, &id)
	return id, err
}

func count(r database.Reader, scope Scope) (n int, err error) {
	_, err = r.Get(`SELECT count(*) FROM memory_notes WHERE scope = $1`, database.Args{string(scope)}, &n)
	return n, err
}

// everyID is above each note's.
const everyID = 1 << 62

// List returns all of a scope's notes, newest first.
func List(r database.Reader, scope Scope) ([]Note, error) { return newest(r, scope, everyID, everyID) }

func newest(r database.Reader, scope Scope, below, limit int64) ([]Note, error) {
	return database.All(r, `SELECT id, created, text FROM memory_notes WHERE scope = $1 AND id < $2 ORDER BY id DESC LIMIT $3`,
		database.Args{string(scope), below, limit}, (*Note).fields)
}

func searchNotes(r database.Reader, scope Scope, words []string, limit int) (notes []Note, err error) {
	ids, err := lookUp(r, string(scope), words, limit)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		var n Note
		if found, err := r.Get(`SELECT id, created, text FROM memory_notes WHERE id = $1 AND scope = $2`, database.Args{id, string(scope)}, n.fields()...); err != nil {
			return nil, err
		} else if found {
			notes = append(notes, n)
		}
	}
	return notes, nil
}

// forget deletes a note if the scope has it.
func forget(tx *database.Tx, scope Scope, id int64) (found bool, err error) {
	n, err := deleteIndexed(tx, `DELETE FROM memory_notes WHERE scope = $1 AND id = $2 RETURNING id`, string(scope), id)
	return n > 0, err
}

func forgetAll(tx *database.Tx, scope Scope) (int, error) {
	return deleteIndexed(tx, `DELETE FROM memory_notes WHERE scope = $1 RETURNING id`, string(scope))
}

// Erase deletes a person's private notes and those that they wrote in groups, and says how many there were.
func Erase(tx *database.Tx, person string) (int, error) {
	return deleteIndexed(tx, `DELETE FROM memory_notes WHERE scope = $1 OR author = $2 RETURNING id`, string(OfPerson(person)), person)
}

// deleteIndexed runs a statement that returns index keys, and removes their entries.
func deleteIndexed(tx *database.Tx, statement string, args ...any) (int, error) {
	keys, err := database.All(tx, statement, args, func(key *int64) []any { return []any{key} })
	for i := 0; i < len(keys) && err == nil; i++ {
		err = unindex(tx, keys[i])
	}
	return len(keys), err
}

// Merge gives one person's notes to another. It loses none, even if they then have more than MaxNotes.
func Merge(tx *database.Tx, from, into string) error {
	if from == into {
		return nil
	}
	notes, err := List(tx, OfPerson(from))
	if err != nil {
		return err
	}
	for _, n := range notes {
		if err := move(tx, n, OfPerson(from), OfPerson(into)); err != nil {
			return err
		}
	}
	return tx.Exec(`UPDATE memory_notes SET author = $2 WHERE author = $1`, from, into)
}

func move(tx *database.Tx, n Note, from, into Scope) error {
	if twin, err := withText(tx, into, n.Text); err != nil {
		return err
	} else if twin != 0 {
		_, err = forget(tx, from, n.ID)
		return err
	}
	if err := tx.Exec(`UPDATE memory_notes SET scope = $2 WHERE id = $1`, n.ID, string(into)); err != nil {
		return err
	}
	if err := unindex(tx, n.ID); err != nil {
		return err
	}
	return index(tx, n.ID, string(into), indexWords(n.Text))
}
