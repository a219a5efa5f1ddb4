package app

import (
	"math"
	"slices"
	"strings"

	"paws/accounting"
	"paws/bridges"
	"paws/bridges/discord"
	"paws/bridges/slack"
	"paws/bridges/terminal"
	"paws/bridges/whatsapp"
	"paws/coordinator/chats"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
	"paws/internal/database"
	"paws/lanes"
)

// readAccount reads an account as someone typed it on the command line, where only a phone number needs no platform.
func readAccount(typed string) (string, error) {
	account, err := people.ParseAccount(typed, terminal.Platform)
	if err != nil && strings.HasPrefix(typed, "slack:U") && strings.Trim(typed[len("slack:"):], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return typed, nil // an id need not have a digit
	}
	return account, err
}

func (a *App) personOf(r database.Reader, account string) (people.Person, error) {
	return a.coordinator.People.Lookup(r, account, bridges.Chat{}, nil)
}

// roomsOf divides the rooms in which a person has left a trace into their direct chats and the rest.
// No platform's direct chats are stored as such, so each is told by what that platform gives away.
func (a *App) roomsOf(r database.Reader, p people.Person) (direct, other []string, err error) {
	rooms, err := lanes.OfSender(r, p.ID)
	if err != nil {
		return nil, nil, err
	}
	spent, err := accounting.Breakdown(r, accounting.Filter{Person: p.ID}, accounting.ByChat)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range spent.Rows {
		rooms = append(rooms, row.Key)
	}
	if err := eachTask(r, schedule.Filter{Person: p.ID, Done: true}, func(t schedule.Task) error {
		rooms = append(rooms, t.Chat.Room())
		return nil
	}); err != nil {
		return nil, nil, err
	}
	for i, lane := range rooms {
		key, _, _ := strings.Cut(lane, " ")
		rooms[i] = chats.ParseKey(key).Room()
	}
	noted, err := discordDirects(r, p)
	if err != nil {
		return nil, nil, err
	}
	for _, room := range slices.Compact(slices.Sorted(slices.Values(append(rooms, noted...)))) {
		switch own, err := a.isDirect(r, p, room); {
		case err != nil:
			return nil, nil, err
		case own || slices.Contains(noted, room):
			direct = append(direct, room)
		default:
			other = append(other, room)
		}
	}
	return direct, other, nil
}

func (a *App) isDirect(r database.Reader, p people.Person, room string) (bool, error) {
	switch chat := chats.ParseKey(room); {
	case chat.Platform == terminal.Platform:
		return slices.Contains(p.Accounts, terminalOwner), nil
	case chat.Platform == whatsapp.Platform: // a direct chat is named after the account
		other, err := a.personOf(r, room)
		return other.ID == p.ID, err
	case chat.Platform == slack.Platform && strings.HasPrefix(chat.ID, "D"):
		return aloneIn(r, p, room)
	}
	return false, nil
}

// aloneIn reports whether a person has written in a room, and no one else is known there.
// A task shows nothing, since an owner can give one to someone else's direct chat.
func aloneIn(r database.Reader, p people.Person, room string) (bool, error) {
	present, err := lanes.SendersIn(r, room)
	if err != nil {
		return false, err
	}
	byTask, err := accounting.Breakdown(r, accounting.Filter{Chat: room, Person: p.ID}, accounting.ByTask)
	if err != nil {
		return false, err
	}
	wrote := len(present) > 0 || slices.ContainsFunc(byTask.Rows, func(row accounting.Row) bool { return row.Key == "" })
	byPerson, err := accounting.Breakdown(r, accounting.Filter{Chat: room}, accounting.ByPerson)
	for _, row := range byPerson.Rows {
		present = append(present, row.Key)
	}
	return wrote && !slices.ContainsFunc(present, func(id string) bool { return id != accounting.Anonymous && !slices.Contains(p.Accounts, id) }), err
}

// discordDirects reads the notes that the Discord bridge keeps of direct chats.
func discordDirects(r database.Reader, p people.Person) (rooms []string, err error) {
	notes, err := chats.Cursors(r, discord.Platform, "", math.MaxInt32)
	for _, note := range notes {
		if chat, user, ok := discord.DirectNote(note); ok && slices.Contains(p.Accounts, discord.Platform+":"+user) {
			rooms = append(rooms, chat.Room())
		}
	}
	return rooms, err
}
