package config

import (
	"errors"
	"strings"
	"unicode"
)

// WhatsApp is the section bridges.whatsapp.
type WhatsApp struct {
	// Allow lists the members, each as WhatsAppID writes it.
	Allow IDs `yaml:"allow"`
}

func (w *WhatsApp) check(at place) error {
	return w.Allow.tidy(at.key("allow"), func(id string) (string, error) { return WhatsAppID(strings.TrimPrefix(id, "whatsapp:")) })
}

func isWhatsAppGroup(id string) bool {
	group, ok := strings.CutSuffix(id, "@g.us")
	return ok && allDigits(strings.Replace(group, "-", "", 1))
}

// noLeadingZero lists the two-digit country codes after which a number never starts with 0.
const noLeadingZero = "20 27 30 31 32 33 34 36 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 64 65 66 81 82 84 86 90 91 92 93 94 95 98"

// WhatsAppID reads a phone number as people type it, and returns a plus and digits. A LID,
// such as 123456789012345@lid, stays as it is. A number must show where its country code
// starts, since a national one read as international would let in a stranger.
func WhatsAppID(typed string) (string, error) {
	id := strings.Map(func(r rune) rune {
		// Phones wrap a copied number in invisible marks of direction.
		if unicode.In(r, unicode.White_Space, unicode.Pd, unicode.Cf) {
			return -1
		}
		return r
	}, typed)
	if lid, ok := strings.CutSuffix(id, "@lid"); ok && allDigits(lid) {
		return id, nil
	}
	if number, ok := strings.CutSuffix(id, "@s.whatsapp.net"); ok {
		id = "+" + strings.TrimPrefix(number, "+")
	}
	id = strings.NewReplacer("(0)", "", "(", "", ")", "", ".", "", "/", "").Replace(id)
	digits, international := strings.CutPrefix(id, "+")
	if !international {
		digits, international = strings.CutPrefix(id, "00")
	}
	switch {
	case !allDigits(digits):
		return "", errors.New("expected one phone number, such as +49 151 12345678")
	case !international || digits[0] == '0':
		return "", errors.New("the number must start with + and its country code, as in +49 151 12345678")
	case len(digits) < 7 || len(digits) > 15:
		return "", errors.New("a phone number has 7 to 15 digits, with its country code")
	case digits[2] == '0' && strings.Contains(noLeadingZero, digits[:2]):
		return "", errors.New("leave out the 0 after the country code +" + digits[:2])
	}
	return "+" + digits, nil
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
