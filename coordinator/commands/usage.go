package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"paws/accounting"
	"paws/accounting/chart"
	"paws/coordinator/chats"
	"paws/coordinator/people"
	"paws/internal/database"
	"paws/llm"
)

// Footer is the room setting that, when it is "on", adds each answer's cost to it.
const Footer chats.Setting = "footer"

// ResetTime is the layout for when a budget starts afresh.
const ResetTime = "2 Jan at 15:04 MST"

const (
	maxRows   = 10
	pageRows  = 10_000
	chartDays = 31
)

// Money is what /usage and /budget work with.
type Money struct {
	DB     *database.DB
	Ledger *accounting.Ledger
	People *people.Directory
	// Profile returns the one that answers in a room.
	Profile func(r database.Reader, room string) (llm.Profile, error)
	// PlanLimits, if set, words what is left of the subscription of the person with these accounts.
	PlanLimits func(accounts []string) string
	// LearnNames, if set, finds out the names of people who have none in People, and says whom it has asked about.
	LearnNames func(ctx context.Context, nameless []string) (asked []string)
}

// Spender describes a call by a person in a room, as far as that decides its price and its budgets.
func Spender(person people.Person, room string, p llm.Profile) accounting.Call {
	return accounting.Call{
		Person: person.ID, Accounts: person.Accounts, Guest: person.Role == people.Guest, Chat: room,
		Profile: p.Name, Provider: p.Provider, Model: p.Model, Plan: p.Plan != nil,
	}
}

// Commands returns /usage and /budget. In a group, every figure is about that group alone.
func (m Money) Commands() []Command {
	return []Command{
		{Name: "usage", Args: "[period] [by …] [chart]", Summary: "show tokens and cost; `/usage help` has more", Details: usageHelp, Role: people.Guest, Slow: m.usage},
		{Name: "budget", Summary: "show what is left of your budgets; owners can set them", Details: budgetHelp, Role: people.Guest, Run: m.budget},
	}
}

const usageHelp = "`/usage` takes any of these:\n\n" +
	"- a period: `today`, `yesterday`, `week`, `month`, `last month`, `all`, `2027-01` or `2027-01-31`\n" +
	"- `by model`, `by person`, `by chat`, `by task` or `by purpose`\n" +
	"- `chart`, for a picture of each day\n" +
	"- in a direct chat, `here` or `me`; for owners also `for` a person or `in` a chat\n\n" +
	"`/usage footer on` adds each answer's cost to it. For a spreadsheet, run `paws usage --csv` on the host."

// view is what a /usage command asks for.
type view struct {
	whose  string
	filter accounting.Filter
	period accounting.Period
	by     accounting.Dimension
	chart  bool
}

func (m Money) usage(ctx context.Context, r Request) (Reply, error) {
	words, now := splitWords(r.Args), time.Now().In(r.Person.Timezone)
	if len(words) > 0 && strings.EqualFold(words[0], "footer") {
		return m.setFooter(ctx, r, strings.ToLower(strings.Join(words[1:], " ")))
	}
	if err := accounting.CatchUp(ctx, m.DB); err != nil {
		return Reply{}, err
	}
	if len(words) == 0 {
		return m.overview(r, now)
	}
	v, problem := m.parseView(r, words, now)
	switch {
	case problem != "":
		return Reply{Text: problem}, nil
	case v.chart:
		return m.chart(v, now)
	}
	total, err := accounting.Sum(m.DB, v.filter)
	if err != nil {
		return Reply{}, err
	}
	text, by := section(v.whose+", "+v.period.Title, total, true), cmp.Or(v.by, accounting.ByTask)
	rows, more, err := accounting.Top(m.DB, v.filter, by, accounting.USD, maxRows)
	if err := cmp.Or(err, m.name(ctx, rows, by)); err != nil {
		return Reply{}, err
	}
	switch {
	case v.by != "" && len(rows) > 0:
		text += "\n\nBy " + string(by) + ":\n" + listRows(rows, more, by)
	case slices.ContainsFunc(rows, func(row accounting.Row) bool { return row.Key != "" }):
		// Tasks spend while nobody watches, so they are shown unasked.
		text += "\n" + listRows(rows, more, by)
	}
	return Reply{Text: text}, nil
}

func listRows(rows []accounting.Row, more int, by accounting.Dimension) (text string) {
	for _, row := range rows {
		name := "`" + strings.ReplaceAll(row.Name, "`", "'") + "`"
		if by == accounting.ByTask {
			if name = "Task " + row.Key; row.Key == "" {
				name = "Chatting"
			}
		}
		text += "\n- " + name + ": " + row.Brief()
	}
	if more > 0 {
		text += fmt.Sprintf("\n- and %d more", more)
	}
	return text
}

// Report sums up what f selects. If by is set it has a page of rows, from the key first on, in which people go by their names.
func (m Money) Report(ctx context.Context, f accounting.Filter, by accounting.Dimension, first string) (report accounting.Report, err error) {
	if by == "" {
		report.Total, err = accounting.Sum(m.DB, f)
		return report, err
	}
	report, err = accounting.Page(m.DB, f, by, first, pageRows)
	return report, cmp.Or(err, m.name(ctx, report.Rows, by))
}

func (m Money) name(ctx context.Context, rows []accounting.Row, by accounting.Dimension) (err error) {
	if by != accounting.ByPerson {
		return nil
	}
	var nameless []string
	for i := 0; i < len(rows) && err == nil; i++ {
		if rows[i].Name, err = m.People.Name(m.DB, rows[i].Key); rows[i].Name == rows[i].Key {
			nameless = append(nameless, rows[i].Key)
		}
	}
	if m.LearnNames == nil || err != nil {
		return err
	}
	asked := m.LearnNames(ctx, nameless)
	for i := 0; i < len(rows) && err == nil; i++ {
		if slices.Contains(asked, rows[i].Key) {
			rows[i].Name, err = m.People.Name(m.DB, rows[i].Key)
		}
	}
	return err
}

func section(title string, totals accounting.Totals, saving bool) string {
	text := "**" + title + "**\n" + totals.Summary()
	if saved := totals.Cost.CacheSaving(); saving && saved != "" {
		text += "\n" + saved
	}
	return text
}

func (m Money) chart(v view, now time.Time) (Reply, error) {
	report, err := accounting.Daily(m.DB, v.filter, now, chartDays)
	if len(report.Rows) == chartDays && v.period.From.IsZero() {
		v.period.Title = fmt.Sprintf("the last %d days", chartDays)
	}
	title := v.whose + ", " + v.period.Title
	reply := Reply{Text: section(title, report.Total, true), Name: "usage.png"}
	if err == nil && report.Total.Calls > 0 {
		reply.Attachment, err = chart.Daily(title, report)
	}
	return reply, err
}

// overview is the bare /usage.
func (m Money) overview(r Request, now time.Time) (Reply, error) {
	room := r.Message.Chat.Room()
	today, _ := accounting.ParsePeriod("today", now)
	month, _ := accounting.ParsePeriod("month", now)
	views := []view{
		{whose: "This conversation", filter: accounting.Filter{Conversation: r.Conversation}},
		{whose: "This chat today", filter: accounting.Filter{Chat: room, From: today.From}},
		{whose: "This chat this month", filter: accounting.Filter{Chat: room, From: month.From}},
	}
	if r.Message.Direct && r.Person.Role == people.Owner {
		views = append(views, view{whose: "Everything this month", filter: accounting.Filter{From: month.From}})
	} else if r.Message.Direct {
		views = append(views, view{whose: "You this month, in all chats", filter: accounting.Filter{Person: r.Person.ID, From: month.From}})
	}
	var parts []string
	var before accounting.Totals
	for i, v := range views {
		var totals accounting.Totals
		var err error
		if i > 0 || r.Conversation != 0 { // 0 would select everything
			if totals, err = accounting.Sum(m.DB, v.filter); err != nil {
				return Reply{}, err
			}
		}
		if i < 3 || totals.Calls != before.Calls {
			parts = append(parts, section(v.whose, totals, i == 2))
		}
		before = totals
	}
	notes, err := m.notes(r, now)
	return Reply{Text: strings.Join(append(parts, notes...), "\n\n")}, err
}

// notes says how full the context is, and what is left of budgets and of a subscription.
func (m Money) notes(r Request, now time.Time) ([]string, error) {
	profile, err := m.Profile(m.DB, r.Message.Chat.Room())
	if err != nil {
		return nil, err
	}
	state, err := chats.Load(m.DB, r.Conversation)
	if err != nil {
		return nil, err
	}
	notes := []string{"Context: about " + humanize.Comma(state.Tokens) + " tokens"}
	if window := int64(profile.ContextWindow); window > 0 {
		notes[0] += fmt.Sprintf(" of %s (%d%% full)", humanize.Comma(window), 100*state.Tokens/window)
	}
	left, err := m.left(m.DB, r, now)
	if left != "" {
		notes = append(notes, left)
	}
	if m.PlanLimits != nil && r.Message.Direct {
		if limits := m.PlanLimits(r.Person.Accounts); limits != "" {
			notes = append(notes, limits)
		}
	}
	return notes, err
}

func (m Money) setFooter(ctx context.Context, r Request, value string) (Reply, error) {
	switch {
	case value != "on" && value != "off":
		return Say("Say `/usage footer on` or `/usage footer off`.")
	case r.Person.Role < people.Member:
		return Say("Only members can change that.")
	}
	err := m.DB.Write(ctx, func(tx *database.Tx) error { return chats.Set(tx, r.Message.Chat.Room(), Footer, value) })
	return Reply{Text: "The cost under each answer is now " + value + " in this chat."}, err
}
