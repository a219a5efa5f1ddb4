package commands

import (
	"cmp"
	"strings"

	"paws/coordinator/people"
	"paws/internal/database"
)

const digits = "0123456789"

func madeOf(text, letters string) bool { return text != "" && strings.Trim(text, letters) == "" }

// personID returns the person behind an account as someone typed it.
func (m Money) personID(db database.Reader, r Request, typed string) (string, error) {
	account, err := people.ParseAccount(typed, r.Message.Chat.Platform)
	if err != nil {
		return "", err
	}
	person, err := m.People.Lookup(db, account, r.Message.Chat, nil)
	return cmp.Or(person.ID, account), err
}

// ParseChat reads platform:id as someone typed it, and returns it as the records have it.
// An id that no chat can have is refused, since it would show no spending and limit nothing.
func ParseChat(typed string) (string, error) {
	platform, id, _ := strings.Cut(strings.Trim(typed, "`'\"“”* "), ":")
	platform, id = strings.ToLower(platform), strings.TrimSpace(id)
	ok := platform != "" && id != ""
	switch platform {
	case "slack": // a name such as general has no digit
		upper := strings.ToUpper(id)
		ok, id = madeOf(upper, digits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ") && strings.ContainsAny(upper[:1], "CDG") && (id == upper || strings.ContainsAny(id, digits)), upper
	case "discord":
		id = strings.Trim(id, "<#>")
		ok = madeOf(id, digits)
	case "whatsapp":
		if group, isGroup := strings.CutSuffix(id, "@g.us"); !isGroup || !madeOf(group, digits+"-") {
			if account, err := people.ParseAccount(platform+":"+id, platform); err == nil {
				return account, nil
			}
			ok = false
		}
	}
	if !ok {
		return "", people.Refusal("I cannot tell which chat that is. Give its id, such as `slack:C012AB3CD`; `/whoami` in the chat shows it.")
	}
	return platform + ":" + id, nil
}

// leadingID returns the words at the start that make up an id, a mention or a phone number, if any do.
func leadingID(words []string) []string {
	if len(words) == 0 || !strings.Contains(words[0], ":") && !strings.ContainsAny(words[0][:1], "@#<+") {
		return nil
	}
	for i, word := range words { // @Ann Lee (id)
		if words[0][0] == '@' && word[0] == '(' {
			return words[:i+1]
		}
	}
	n := 1
	for strings.Contains(words[0], "+") && n < len(words) && madeOf(words[n], digits+"()") {
		n++
	}
	return words[:n]
}
