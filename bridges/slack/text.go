package slack

import (
	"cmp"
	"strings"
	"sync"
)

var entities = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
})

// plainText undoes Slack's escapes and takes out the mentions of self. Slack escapes
// every angle bracket that was typed, so the remaining ones enclose its own tokens.
func plainText(text, self string) (plain string, mentioned bool) {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "<")
		token, after, closed := strings.Cut(rest, ">")
		if !closed {
			break
		}
		out.WriteString(before)
		text = after
		target, label, _ := strings.Cut(token, "|")
		if self == "" || target != "@"+self {
			out.WriteString(spell(target, label))
			continue
		}
		mentioned = true
		if out.Len() == 0 && (strings.HasPrefix(text, ": ") || strings.HasPrefix(text, ",")) {
			text = text[1:]
		}
		if strings.HasSuffix(before, " ") {
			text = strings.TrimPrefix(text, " ")
		}
	}
	return strings.TrimSpace(entities().Replace(out.String() + text)), mentioned
}

// spell writes a mention or link as its sender saw it.
func spell(target, label string) string {
	switch {
	case target == "":
		return label
	case target[0] == '@' || target[0] == '#':
		return target[:1] + cmp.Or(label, target[1:])
	case target[0] == '!':
		return cmp.Or(label, "@"+target[1:])
	case label == "" || label == target:
		return target
	}
	// Slack turns a typed domain, address or number into a link by itself.
	if _, address, _ := strings.Cut(target, ":"); strings.TrimPrefix(address, "//") == label {
		return label
	}
	return label + " (" + target + ")"
}
