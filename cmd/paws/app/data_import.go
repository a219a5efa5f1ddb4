package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"paws/bridges"
	"paws/bridges/whatsapp"
	"paws/cmd/paws/importer"
	"paws/coordinator/chats"
	"paws/coordinator/memory"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/database"
)

// ImportRequest holds what an import adds to the database.
type ImportRequest struct {
	// Owner is the account that gets it. It may be empty if the config's owners are one person.
	Owner  string
	Notes  []importer.Note
	Tasks  []importer.Task
	DryRun bool
}

// Imported says whose the notes and tasks are, and what became of them.
type Imported struct {
	Owner    string
	Outcomes []importer.Outcome
}

// spareNotes is the room that an import leaves for new notes.
const spareNotes = memory.MaxNotes / 5

func (a *App) importRecords(ctx context.Context, r ImportRequest) (result Imported, err error) {
	owner, err := a.importOwner(r.Owner)
	if err != nil {
		return result, err
	}
	direct, _, err := a.roomsOf(a.db, owner)
	if err != nil {
		return result, err
	}
	result.Owner = owner.ID
	rehearsed := errors.New("a dry run")
	err = a.db.Write(ctx, func(tx *database.Tx) (err error) {
		if result.Outcomes, err = a.importNotes(tx, owner.ID, r.Notes); err != nil {
			return err
		}
		for _, task := range r.Tasks {
			outcome, err := a.importTask(tx, owner, direct, task)
			if refusal, ok := errors.AsType[people.Refusal](err); ok {
				outcome = importer.Outcome{Status: importer.Skipped, What: task.Name, Detail: string(refusal)}
			} else if err != nil {
				return err
			}
			result.Outcomes = append(result.Outcomes, outcome)
		}
		if r.DryRun {
			return rehearsed
		}
		return nil
	})
	if errors.Is(err, rehearsed) {
		err = nil
	}
	return result, err
}

// importOwner guesses nothing, since the notes are private.
func (a *App) importOwner(typed string) (owner people.Person, err error) {
	accounts := []string(a.cfg.Owners)
	if typed != "" || len(accounts) == 0 {
		account, err := readAccount(cmp.Or(typed, terminalOwner))
		if err != nil {
			return owner, err
		}
		accounts = []string{account}
	}
	for i, account := range accounts {
		p, err := a.personOf(a.db, account)
		switch {
		case err != nil:
			return p, err
		case p.Role != people.Owner:
			return p, fmt.Errorf("%s is not among the config's owners", p.Account)
		case i > 0 && p.ID != owner.ID:
			return p, fmt.Errorf("say whose private memory this is, as in --owner %s", accounts[0])
		}
		owner = p
	}
	return owner, nil
}

// importNotes takes as many as fit, and adds the most important last, because the newest are recalled first.
func (a *App) importNotes(tx *database.Tx, owner string, notes []importer.Note) (outcomes []importer.Outcome, err error) {
	stored, err := memory.List(tx, memory.OfPerson(owner))
	known := map[string]bool{}
	for _, n := range stored {
		known[n.Text] = true
	}
	var fresh []string
	var counts []int
	at := map[importer.Outcome]int{}
	for _, n := range notes {
		text, o := a.secrets.Mask(n.Text), importer.Outcome{Status: importer.Added, What: n.File}
		if start := chats.FirstRunes(text, memory.MaxLength); len(start) < len(text) { // a mask can be longer than its secret
			text = strings.TrimSpace(start)
		}
		switch {
		case known[text]:
			o.Status = importer.Present
		case len(known) >= memory.MaxNotes-spareNotes:
			o.Status, o.Detail = importer.Skipped, fmt.Sprintf("; an import fills at most %d of a person's %d", memory.MaxNotes-spareNotes, memory.MaxNotes)
		default:
			known[text], fresh = true, append(fresh, text)
		}
		if _, ok := at[o]; !ok {
			at[o], outcomes, counts = len(outcomes), append(outcomes, o), append(counts, 0)
		}
		counts[at[o]]++
	}
	for i := range outcomes {
		outcomes[i].Detail = fmt.Sprintf("private notes: %d%s", counts[i], outcomes[i].Detail)
	}
	for i := len(fresh) - 1; i >= 0 && err == nil; i-- {
		_, err = memory.Add(tx, memory.OfPerson(owner), owner, fresh[i])
	}
	return outcomes, err
}

func (a *App) importTask(tx *database.Tx, owner people.Person, direct []string, task importer.Task) (importer.Outcome, error) {
	// With no time, a draft finds the task that its request made, and can make none.
	if t, err := a.tasks.Create(tx, taskOperator(), schedule.Draft{Request: task.Request}); err == nil {
		return importer.Outcome{Status: importer.Present, What: task.Name, Detail: fmt.Sprintf("as task %d", t.ID)}, nil
	}
	chat, err := a.importTarget(tx, direct, task)
	if err != nil {
		return importer.Outcome{}, err
	}
	// Only in their own direct chat does a task see its owner's private notes.
	own, err := a.isDirect(tx, owner, chat.Room())
	if err != nil {
		return importer.Outcome{}, err
	}
	asker := schedule.Asker{Person: owner, Chat: chat, Direct: own || slices.Contains(direct, chat.Room()) || chat == taskOperator().Chat, Operator: true}
	t, err := a.tasks.Create(tx, asker, task.Draft)
	if err != nil {
		return importer.Outcome{}, err
	}
	detail := fmt.Sprintf("as task %d, paused, %s (%s), in %s", t.ID, t.Timing, t.Timing.Zone, chat.Key())
	if task.Unmapped != "" {
		detail += " because " + task.Unmapped
	}
	return importer.Outcome{Status: importer.Added, What: task.Name, Detail: detail}, nil
}

// importTarget refuses a task that a later import can place better, since a task cannot move.
func (a *App) importTarget(r database.Reader, ownersRooms []string, task importer.Task) (bridges.Chat, error) {
	chat, configured := task.Chat, func(room string) bool { return a.coordinator.Bridges[chats.ParseKey(room).Platform] != nil }
	if task.Unmapped != "" {
		if i := slices.IndexFunc(ownersRooms, configured); i >= 0 {
			return chats.ParseKey(ownersRooms[i]), nil
		}
		return taskOperator().Chat, nil
	}
	if task.Account != "" {
		chat = chats.ParseKey(task.Account)
	}
	if !configured(chat.Room()) {
		return chat, people.Refusal(fmt.Sprintf("it posts to %s; add that bridge, and import again", chat.Platform))
	}
	if task.Account == "" || chat.Platform == whatsapp.Platform {
		return chat, nil
	}
	p, err := a.personOf(r, task.Account)
	if err != nil {
		return chat, err
	}
	rooms, _, err := a.roomsOf(r, p)
	if i := slices.IndexFunc(rooms, func(room string) bool { return chats.ParseKey(room).Platform == chat.Platform }); i >= 0 {
		return chats.ParseKey(rooms[i]), nil
	}
	return chat, cmp.Or(err, error(people.Refusal(fmt.Sprintf("it posts to %s; have them write to paws in a direct chat, and import again", task.Account))))
}
