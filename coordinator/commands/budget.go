package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"paws/accounting"
	"paws/coordinator/people"
	"paws/internal/database"
)

const budgetHelp = "To set one, say who, how much and for how long:\n\n" +
	"- `/budget all $50 month`\n" +
	"- `/budget person $2 day` for each person; likewise `guest`, `chat` and `task`\n" +
	"- `/budget person slack:U012AB3CD 500k tokens day` for one\n" +
	"- `/budget here $1 run` for this chat\n\n" +
	"In place of the amount, `off` lifts a limit and `reset` goes back to the config."

func (m Money) budget(tx *database.Tx, r Request) (Reply, error) {
	owner := r.Person.Role == people.Owner
	if r.Args == "" {
		return m.listBudgets(tx, r)
	}
	if !owner {
		return Say("Only owners can set a budget. `/budget` alone shows what is left of yours.")
	}
	b, reset, err := m.parseBudget(tx, r)
	if problem, ok := errors.AsType[people.Refusal](err); ok {
		return Say("%s %s", problem, budgetHelp)
	}
	if err != nil {
		return Reply{}, err
	}
	if reset {
		found, err := accounting.ResetBudget(tx, b)
		if !found {
			return Reply{Text: "No such budget was set in chat."}, err
		}
		return Reply{Text: "That budget is as the config has it again."}, err
	}
	text := "Set for " + b.String() + "."
	if b.Who != "" && b.Per == accounting.PerPerson && !r.Message.Direct { // their id may be a linked account's
		text = "Set for that person: " + b.Limit() + "."
	}
	if b.Per == accounting.PerChat && b.Who != "" && r.Message.Direct && b.Who != r.Message.Chat.Room() {
		spent, err := accounting.Sum(tx, accounting.Filter{Chat: b.Who})
		if err != nil {
			return Reply{}, err
		}
		if spent.Calls == 0 {
			text += " Nothing has been spent in that chat yet, so check its id."
		}
	}
	return Reply{Text: text}, accounting.SetBudget(tx, b)
}

func (m Money) listBudgets(tx *database.Tx, r Request) (Reply, error) {
	text, err := m.left(tx, r, tx.Now())
	switch {
	case err != nil:
		return Reply{}, err
	case text == "" && r.Message.Direct && r.Person.Role == people.Owner:
		text = "No daily or monthly budget applies to you here."
	case text == "" && r.Message.Direct:
		text = "You have no daily or monthly budget of your own."
	case text == "" && r.Person.Role == people.Guest: // a guest has no direct chat
		text = "This chat has no daily or monthly budget of its own. I will tell you if yours runs low."
	case text == "":
		text = "This chat has no daily or monthly budget of its own. Ask in a direct chat for yours."
	}
	if !r.Message.Direct || r.Person.Role != people.Owner {
		return Reply{Text: text}, nil
	}
	budgets, err := m.Ledger.AllBudgets(tx)
	text += "\n\n**All budgets**\n"
	for _, b := range budgets {
		text += fmt.Sprintf("\n- %s (%s)", b, b.Origin)
	}
	return Reply{Text: text + "\n\n" + budgetHelp}, err
}

// left words what remains of the budgets that the asker may see here.
func (m Money) left(db database.Reader, r Request, now time.Time) (string, error) {
	room := r.Message.Chat.Room()
	profile, err := m.Profile(db, room)
	if err != nil {
		return "", err
	}
	standings, err := m.Ledger.Standings(db, Spender(r.Person, room, profile), now)
	var lines []string
	for _, s := range standings {
		if r.Message.Direct {
			s.Resets = s.Resets.In(r.Person.Timezone)
		}
		if s.VisibleTo(r.Message.Direct, r.Person.Role == people.Owner) {
			name := s.Name()
			lines = append(lines, fmt.Sprintf("%s: %s, until %s", strings.ToUpper(name[:1])+name[1:], s.Left(), s.Resets.Format(ResetTime)))
		}
	}
	return strings.Join(lines, "\n"), err
}

// parseBudget reads the words from both ends: first who, then from the back the period
// and the amounts. What remains is one id, which may have spaces in it as phone numbers do.
func (m Money) parseBudget(db database.Reader, r Request) (b accounting.Budget, reset bool, err error) {
	words := slices.DeleteFunc(splitWords(strings.ReplaceAll(r.Args, "/", " ")), func(word string) bool {
		return slices.Contains([]string{"set", "per", "a", "each", "for", "or", "and"}, strings.ToLower(word))
	})
	if len(words) < 2 {
		return b, false, people.Refusal("That is not a whole budget.")
	}
	if b.Per, b.Who = scopeOf(strings.ToLower(words[0]), r); b.Per == "" {
		return b, false, people.Refusal("Start with `all`, `person`, `guest`, `chat`, `task`, `here` or `me`.")
	}
	words, lift, err := takeLimits(&b, words[1:])
	amount := b.USD != nil || b.Tokens != nil
	switch id := strings.Join(words, " "); {
	case err != nil:
	case b.Period == "":
		err = people.Refusal("The period is missing: `run`, `day` or `month`.")
	case amount == (lift != ""):
		err = people.Refusal("Give an amount with its unit, such as `$2` or `500k tokens`, or else `off` or `reset`.")
	case id == "":
	case b.Who == "" && b.Per == accounting.PerPerson:
		b.Who, err = m.personID(db, r, id)
	case b.Who == "" && b.Per == accounting.PerChat:
		b.Who, err = ParseChat(id)
	case b.Per == accounting.PerTask && madeOf(strings.TrimLeft(id, "#0"), digits):
		b.Who = strings.TrimLeft(id, "#0")
	default:
		err = people.Refusal("I cannot tell who that is for.")
	}
	return b, lift == "reset", err
}

func scopeOf(word string, r Request) (per accounting.Per, who string) {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "here":
		return accounting.PerChat, r.Message.Chat.Room()
	case "me":
		return accounting.PerPerson, r.Person.ID
	case "everything":
		return accounting.PerAll, ""
	case "all", "person", "guest", "chat", "task":
		return accounting.Per(word), ""
	}
	return "", ""
}

// takeLimits takes the period, the amounts and "off" or "reset" from the end of words.
func takeLimits(b *accounting.Budget, words []string) (rest []string, lift string, err error) {
	terms := map[string]accounting.Term{"run": accounting.Run, "day": accounting.Day, "daily": accounting.Day, "month": accounting.Month, "monthly": accounting.Month}
	for len(words) > 0 && err == nil {
		last, taken := strings.ToLower(words[len(words)-1]), 1
		before := strings.ToLower(strings.Join(words[max(0, len(words)-2):len(words)-1], ""))
		switch {
		case terms[last] != "" && b.Period == "":
			b.Period = terms[last]
		case (last == "off" || last == "reset") && lift == "":
			lift = last
		case (last == "tokens" || last == "token") && b.Tokens == nil:
			var n decimal.Decimal
			if n, err = parseNumber(before); err == nil && !n.IsInteger() || strings.Contains(before, ".") && !strings.ContainsAny(before, "km") {
				err = people.Refusal("Tokens are a whole number, such as `500000` or `500k`.")
			}
			b.Tokens, taken = new(n.IntPart()), 2
		case (last == "usd" || last == "dollars" || last == "dollar" || last == "$") && b.USD == nil:
			last, taken = "$"+before, 2
			fallthrough
		case (strings.HasPrefix(last, "$") || strings.HasSuffix(last, "$")) && b.USD == nil:
			b.USD = new(decimal.Decimal)
			*b.USD, err = parseNumber(strings.Trim(last, "$"))
		case (before == "$" || before == "usd") && b.USD == nil:
			b.USD, taken = new(decimal.Decimal), 2
			*b.USD, err = parseNumber(last)
		default:
			return words, lift, nil
		}
		words = words[:max(0, len(words)-taken)]
	}
	return words, lift, err
}

// parseNumber reads 2.50, 1,000, 500k and 1.5m. It refuses 2,50, which is a hundred times more in some countries.
func parseNumber(text string) (decimal.Decimal, error) {
	bad := people.Refusal("I cannot read that amount. Write it like `$2.50` or `500k tokens`.")
	shift := int32(0)
	if rest, ok := strings.CutSuffix(text, "k"); ok {
		text, shift = rest, 3
	} else if rest, ok := strings.CutSuffix(text, "m"); ok {
		text, shift = rest, 6
	}
	whole, _, _ := strings.Cut(text, ".")
	groups := strings.Split(whole, ",")
	if len(text) > 16 || strings.Trim(text, "0123456789.,") != "" || strings.Count(text, ",") != len(groups)-1 ||
		slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 }) || len(groups) > 1 && strings.Trim(groups[0], "0") == "" {
		return decimal.Zero, bad
	}
	n, err := decimal.NewFromString(strings.ReplaceAll(text, ",", ""))
	if n = n.Shift(shift); err != nil || n.GreaterThan(decimal.New(1, 15)) {
		return decimal.Zero, bad
	}
	return n, nil
}
