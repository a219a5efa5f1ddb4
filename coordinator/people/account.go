package people

import (
	"slices"
	"strings"
	"unicode"
)

// The platforms whose ids have a known shape.
const (
	slack    = "slack"
	discord  = "discord"
	whatsApp = "whatsapp"
)

// Account writes a platform's id, as someone typed it, in the form platform:id.
func Account(platform, id string) string {
	id = strings.TrimPrefix(strings.TrimSpace(id), platform+":")
	if platform == whatsApp {
		if number, ok := phoneNumber(id); ok {
			id = number
		}
	}
	return platform + ":" + id
}

// ParseAccount reads an account as someone typed it on the platform here: platform:id,
// a bare id, a mention, or a phone number. Names are refused, since anyone can take any.
func ParseAccount(typed, here string) (string, error) {
	id := strings.TrimFunc(typed, func(r rune) bool {
		return strings.ContainsRune("`'\"“”*,.!", r) || unicode.In(r, unicode.White_Space, unicode.Cf)
	})
	platform, named := here, false
	if before, after, ok := strings.Cut(id, ":"); ok && slices.Contains([]string{slack, discord, whatsApp, here}, strings.ToLower(before)) {
		platform, named, id = strings.ToLower(before), true, strings.TrimSpace(after)
	}
	id, mention := mentioned(id)
	number, isNumber := phoneNumber(id)
	international := strings.Contains(id, "+") || strings.HasPrefix(id, "00") || (platform == whatsApp && (named || mention))
	switch {
	case isNumber && international && (!named || platform == whatsApp):
		return whatsApp + ":" + number, nil
	case platform == whatsApp && strings.HasSuffix(id, "@lid") && numeric(strings.TrimSuffix(id, "@lid")):
		return whatsApp + ":" + id, nil
	case platform == slack && slackID(id):
		return slack + ":" + strings.ToUpper(id), nil
	case platform == discord && numeric(id) && len(id) <= 20 && (named || mention || len(id) >= 17):
		return discord + ":" + id, nil
	case named && !slices.Contains([]string{slack, discord, whatsApp}, platform) && plainName(id) == id && id != "":
		return platform + ":" + id, nil
	case id != "" && !strings.ContainsFunc(id, unicode.IsLetter) && len(id) < 17:
		return "", Refusal("A phone number needs a plus and its country code, as in `+49 151 12345678`.")
	}
	return "", Refusal("I cannot tell which account that is. Give one at a time, such as `slack:U012AB3CD`, `discord:80351110224678912` or `+49 151 12345678`.")
}

// mentioned takes the id out of <@id>, <@!id>, <@id|name>, @name (id) or @id.
func mentioned(text string) (id string, ok bool) {
	if inner, ok := strings.CutPrefix(text, "<@"); ok && strings.Index(inner, ">") == len(inner)-1 {
		id, _, _ = strings.Cut(strings.Trim(inner, "!>"), "|")
		return id, true
	}
	id, ok = strings.CutPrefix(text, "@")
	if i := strings.LastIndex(id, " ("); ok && i >= 0 && strings.HasSuffix(id, ")") {
		id = id[i+2 : len(id)-1]
	}
	return id, ok
}

// slackID tells an id from a name such as Ursula by its digits.
func slackID(id string) bool {
	id = strings.ToUpper(id)
	return len(id) >= 7 && len(id) <= 20 && (id[0] == 'U' || id[0] == 'W') &&
		strings.ContainsAny(id, "0123456789") && strings.Trim(id, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// phoneNumber reads an international number, and returns it as a plus and digits.
func phoneNumber(typed string) (number string, ok bool) {
	typed = strings.Replace(strings.TrimSuffix(typed, "@s.whatsapp.net"), "(0)", "", 1)
	digits := strings.Map(func(r rune) rune {
		// Phones wrap a copied number in invisible marks of direction.
		if strings.ContainsRune("()./", r) || unicode.In(r, unicode.White_Space, unicode.Pd, unicode.Cf) {
			return -1
		}
		return r
	}, typed)
	if digits, ok = strings.CutPrefix(digits, "+"); !ok {
		digits = strings.TrimPrefix(digits, "00")
	}
	return "+" + digits, numeric(digits) && len(digits) >= 7 && len(digits) <= 15 && digits[0] != '0'
}

func numeric(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
