package people

import (
	"strings"
	"unicode"
)

const whatsApp = "whatsapp"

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
