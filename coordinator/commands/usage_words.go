package commands

import (
	"fmt"
	"strings"
	"time"

	"paws/accounting"
	"paws/coordinator/chats"
	"paws/coordinator/people"
)

// splitWords drops the punctuation that phones add.
func splitWords(args string) (words []string) {
	for word := range strings.FieldsSeq(args) {
		if word = strings.TrimRight(strings.Trim(word, "`"), ".,!?"); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// scope is whose calls a /usage command has named.
type scope struct {
	filter     accounting.Filter
	who, where string
	private    bool
}

// take reads the words at the start that name a person or a chat, and counts them.
func (s *scope) take(m Money, r Request, words []string) (n int, err error) {
	word, id := strings.ToLower(words[0]), leadingID(words[1:])
	switch typed := strings.Join(id, " "); {
	case word == "here" || word == "this" && len(words) > 1 && strings.EqualFold(words[1], "chat"):
		s.where, s.filter.Chat = "This chat", r.Message.Chat.Room()
		return 1 + strings.Count(word, "this"), nil
	case word == "me" || word == "mine":
		s.who, s.filter.Person, s.private = "You", r.Person.ID, true
		return 1, nil
	case word != "for" && word != "in" || typed == "":
		return 0, nil
	case r.Person.Role != people.Owner:
		return 0, people.Refusal("Only owners can see the usage of other people and chats.")
	case word == "for":
		if s.filter.Person, err = m.personID(m.DB, r, typed); err != nil {
			return 0, people.Refusal("I cannot tell who that is. `/usage by person` lists the ids.")
		}
		s.who = s.filter.Person
	default:
		s.filter.Chat, err = ParseChat(typed)
		s.where = s.filter.Chat
	}
	s.private = true
	return 1 + len(id), err
}

// view fills in what was not named: in a group that group, and else all that the asker may see.
func (s *scope) view(r Request) (whose string, f accounting.Filter) {
	switch {
	case s.who != "" && s.where != "":
		return s.who + " in " + strings.Replace(s.where, "This chat", "this chat", 1), s.filter
	case s.who != "" || s.where != "":
		return s.who + s.where, s.filter
	case !r.Message.Direct:
		return "This chat", accounting.Filter{Chat: r.Message.Chat.Room()}
	case r.Person.Role == people.Owner:
		return "Everything", accounting.Filter{}
	}
	return "You", accounting.Filter{Person: r.Person.ID}
}

func (m Money) parseView(r Request, words []string, now time.Time) (v view, problem string) {
	var named scope
	for i := 0; i < len(words); i++ {
		word, next := strings.ToLower(words[i]), strings.ToLower(strings.Join(words[i+1:min(i+2, len(words))], ""))
		period, isPeriod := accounting.ParsePeriod(word, now)
		by, isBy := accounting.ParseDimension(word)
		switch taken, err := named.take(m, r, words[i:]); {
		case err != nil:
			return v, err.Error()
		case taken > 0:
			i += taken - 1
		case isPeriod && v.period.Title == "":
			v.period = period
		case word == "last" && next == "month" && v.period.Title == "":
			v.period, _ = accounting.ParsePeriod("last month", now)
			i++
		case isBy && v.by == "":
			v.by = by
		case word == "chart" || word == "graph" || word == "daily":
			v.chart = true
		case (word == "by" || word == "per") && next == "day":
			v.chart, i = true, i+1
		case word == "help":
			return v, usageHelp
		case !strings.Contains(" by per this for in time ", " "+word+" ") || word == "by" && next == "":
			return v, fmt.Sprintf("I cannot use `%s` there. %s", strings.ReplaceAll(chats.Shorten(word, 40), "`", ""), usageHelp)
		}
	}
	// A person's id may be the phone number of a linked account.
	if !r.Message.Direct && (named.private || v.by == accounting.ByPerson) {
		return v, "That is private, so ask me in a direct chat. An owner can ask there for `/usage by person in " + r.Message.Chat.Room() + "`."
	}
	if v.chart && v.by != "" {
		return v, "A chart is by day. Ask for the chart and for `by " + string(v.by) + "` one after the other."
	}
	if v.period.Title == "" {
		if v.period, _ = accounting.ParsePeriod("month", now); v.chart {
			v.period = accounting.Period{Title: "recent days"}
		}
	}
	v.whose, v.filter = named.view(r)
	v.filter.From, v.filter.To = v.period.From, v.period.To
	return v, ""
}
