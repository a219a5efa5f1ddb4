// Package commands is the table of chat commands. A command is answered without a
// model, never waits behind a turn, and is answered exactly once.
package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"paws/bridges"
	"paws/coordinator/people"
	"paws/internal/database"
)

// Command is one entry in the table. It has either Run or Slow.
type Command struct {
	Name    string
	Args    string // as /help shows them
	Summary string
	Details string      // what "/help NAME" adds, if anything
	Role    people.Role // the least that may use it

	// Run takes effect in the transaction that admits the message, whose text is not stored.
	Run func(tx *database.Tx, r Request) (Reply, error)
	// Slow runs after that, for work that would hold up other writes. After a crash it runs again.
	Slow func(ctx context.Context, r Request) (Reply, error)
}

// Request is one use of a command.
type Request struct {
	Args         string // all that follows the name, trimmed
	Message      bridges.Message
	Person       people.Person
	Conversation int64 // the chat's current one
}

// Reply is a command's answer. A mistake by the user is a Reply too; an error is a fault in paws.
type Reply struct {
	Text string // Markdown
	// Later says that the command has arranged for its answer to come from elsewhere.
	Later bool
	// Attachment, if set, is sent as a file with the given name.
	Attachment []byte
	Name       string
}

// Say returns a reply with formatted text.
func Say(format string, args ...any) (Reply, error) {
	return Reply{Text: fmt.Sprintf(format, args...)}, nil
}

// Table holds the commands in the order in which /help lists them.
type Table struct {
	commands []Command
	catches  []catch
}

type catch struct {
	matches func(text string) bool
	command Command
}

// NewTable returns a table that has /help.
func NewTable() *Table {
	t := &Table{}
	t.Add(Command{Name: "help", Args: "[command]", Summary: "list the commands, or explain one", Role: people.Guest, Run: t.help})
	return t
}

// Add adds commands. It must not be called once messages arrive.
func (t *Table) Add(commands ...Command) { t.commands = append(t.commands, commands...) }

// Catch hands every text that matches, whole, to a command that /help does not list.
// It is for text that must reach neither the model nor the database, whoever sends it.
func (t *Table) Catch(matches func(text string) bool, c Command) {
	t.catches = append(t.catches, catch{matches, c})
}

// Catches reports whether a text is one that must not be kept.
func (t *Table) Catches(text string) bool {
	return slices.ContainsFunc(t.catches, func(c catch) bool { return c.matches(text) })
}

// All returns the commands.
func (t *Table) All() []Command { return slices.Clone(t.commands) }

// Match returns the command that a text asks for, if it is one, and its arguments.
// A command that is mistyped, or above the role, is matched by one that says so.
func (t *Table) Match(text string, role people.Role) (c Command, args string, ok bool) {
	text = strings.TrimSpace(text)
	if c, args, ok = t.named(text, role); ok && c.Name != "" && c.Run != nil {
		return c, args, true
	}
	for _, caught := range t.catches {
		if caught.matches(text) {
			if role < caught.command.Role {
				return refusal("That looks like a secret, so I have not kept it."), "", true
			}
			return caught.command, text, true
		}
	}
	return c, args, ok
}

func (t *Table) named(text string, role people.Role) (c Command, args string, ok bool) {
	text, formatted := unformat(strings.TrimLeftFunc(text, invisible))
	sign, size := utf8.DecodeRuneInString(text)
	if !strings.ContainsRune("/!／！", sign) { // the wide ones are from East Asian keyboards
		return Command{}, "", false
	}
	name := text[size:]
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, args = name[:i], strings.TrimSpace(name[i:])
	}
	name = strings.ToLower(strings.TrimRight(strings.TrimFunc(name, invisible), ".!?,…")) // as phones add them
	if name == "" || len(name) > 32 || strings.ContainsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return Command{}, "", false // a path, or an exclamation
	}
	if i := slices.IndexFunc(t.commands, func(c Command) bool { return c.Name == name }); i >= 0 {
		if c = t.commands[i]; role < c.Role {
			return refusal("`/%s` is only for %ss.", name, c.Role), "", true
		}
		return c, args, true
	}
	if formatted { // it may well be code
		return Command{}, "", false
	}
	for _, c := range t.commands {
		if role >= c.Role && len(name) >= 3 && levenshtein.ComputeDistance(name, c.Name) <= min(2, len(c.Name)/3+len(name)/5) && name[0] == c.Name[0] {
			return refusal("There is no `/%s`. Did you mean `/%s`?", name, c.Name), "", true
		}
	}
	if sign == '/' && args == "" {
		return refusal("There is no `/%s`. `/help` lists the commands.", name), "", true
	}
	return Command{}, "", false
}

func invisible(r rune) bool { return unicode.Is(unicode.Cf, r) }

// unformat takes off the code or bold marks that stay around a command which is copied from a message.
func unformat(text string) (_ string, formatted bool) {
	for _, mark := range []string{"`", "*"} {
		inner, opens := strings.CutPrefix(strings.TrimSuffix(text, "."), mark)
		if inner, closes := strings.CutSuffix(inner, mark); opens && closes && !strings.Contains(inner, mark) {
			return inner, true
		}
	}
	return text, false
}

func refusal(format string, args ...any) Command {
	return Command{Run: func(*database.Tx, Request) (Reply, error) { return Say(format, args...) }}
}

// Advises reports whether a text shows one of the commands as code, with a slash.
func (t *Table) Advises(text string) bool {
	return strings.Contains(text, "`/") && slices.ContainsFunc(t.commands, func(c Command) bool {
		return strings.Contains(text, "`/"+c.Name+"`") || strings.Contains(text, "`/"+c.Name+" ")
	})
}

func (t *Table) help(_ *database.Tx, r Request) (Reply, error) {
	wanted := strings.ToLower(strings.Trim(r.Args, "/!`.? "))
	var text strings.Builder
	text.WriteString("Write to me as you would to a person. Commands start with `/` or `!`:\n")
	for _, c := range t.commands {
		if r.Person.Role < c.Role {
			continue
		}
		line := fmt.Sprintf("`/%s`: %s", strings.TrimSpace(c.Name+" "+c.Args), c.Summary)
		if c.Name == wanted {
			return Reply{Text: strings.TrimSpace(line + "\n\n" + c.Details)}, nil
		}
		text.WriteString("\n- " + line)
	}
	return Reply{Text: text.String()}, nil
}
