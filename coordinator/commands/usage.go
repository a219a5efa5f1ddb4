package commands

import (
	"context"
	"strings"
	"time"

	"paws/accounting"
	"paws/coordinator/people"
	"paws/internal/database"
)

// Usage returns /usage. Every figure is about the chat that asks, so a group learns nothing private.
func Usage(db database.Reader) Command {
	return Command{
		Name: "usage", Summary: "show this chat's tokens and cost", Role: people.Guest,
		Slow: func(_ context.Context, r Request) (Reply, error) {
			room := r.Message.Chat.Room()
			year, month, day := time.Now().In(r.Person.Timezone).Date()
			var parts []string
			for _, view := range []struct {
				title  string
				filter accounting.Filter
			}{
				{"This conversation", accounting.Filter{Conversation: r.Conversation}},
				{"This chat today", accounting.Filter{Chat: room, From: time.Date(year, month, day, 0, 0, 0, 0, r.Person.Timezone)}},
				{"This chat this month", accounting.Filter{Chat: room, From: time.Date(year, month, 1, 0, 0, 0, 0, r.Person.Timezone)}},
			} {
				totals, err := accounting.Sum(db, view.filter)
				if err != nil {
					return Reply{}, err
				}
				parts = append(parts, "**"+view.title+"**\n"+totals.Summary())
			}
			return Reply{Text: strings.Join(parts, "\n\n")}, nil
		},
	}
}
