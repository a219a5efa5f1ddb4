package markup

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/util"
)

// prose escapes text so that the platform shows it as it is.
func (d *Dialect) prose(text string) string {
	if d.backslashes {
		return escapeMarks(text)
	}
	return d.code(text, fence)
}

// code escapes text that stands between two of the given mark.
func (d *Dialect) code(text, mark string) string {
	if len(mark) > 1 && strings.Contains(text, mark) {
		for range 2 { // the first pass leaves every other pair
			text = strings.ReplaceAll(text, "``", "`"+zeroWidth+"`")
		}
	}
	if d.entities {
		return escapeEntities(text)
	}
	return text
}

func escapeEntities(text string) string {
	text = strings.ReplaceAll(text, "&", "&amp;")
	return strings.ReplaceAll(strings.ReplaceAll(text, "<", "&lt;"), ">", "&gt;")
}

// escapeMarks puts a backslash before what Discord would take for a mark.
// It leaves addresses alone, where the backslash would become part of the link.
func escapeMarks(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	inAddress := false
	for i := range len(text) {
		c := text[i]
		inAddress = inAddress && !endsAddress(c) || c == ':' && isAddressColon(text, i)
		if !inAddress && isMark(byteAt(text, i-1), c, byteAt(text, i+1)) {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	return out.String()
}

// isMark takes 0 for a neighbour that is unknown.
func isMark(before, c, after byte) bool {
	switch c {
	case '*', '`':
		return true
	case '_':
		return !util.IsAlphaNumeric(before) || !util.IsAlphaNumeric(after)
	case '~', '|':
		return before == c || after == c || before == 0 || after == 0
	case '\\':
		return !util.IsAlphaNumeric(after) && after != ' '
	case '(':
		return before == ']'
	}
	return false
}

// opensBlock reports whether Discord would read a line as a heading, quote or list item.
func opensBlock(line string) bool {
	mark, _, found := strings.Cut(line, " ")
	return found && mark != "" && strings.Trim(mark, "#>-") == ""
}

func isAddressColon(text string, i int) bool {
	return strings.HasPrefix(text[i:], "://") && (strings.HasSuffix(text[:i], "http") || strings.HasSuffix(text[:i], "https"))
}

func endsAddress(c byte) bool { return c <= ' ' || c == '<' || c == '>' || c == '`' }

func byteAt[T string | []byte](text T, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// disarm breaks every ping in finished text, where no later step can put one together again.
// In an address it encodes the @, so that the link still works.
func (d *Dialect) disarm(text string, isCode bool) string {
	if !strings.Contains(text, "@") {
		return text
	}
	var out strings.Builder
	inAddress := false
	for i := range len(text) {
		c := text[i]
		inAddress = inAddress && !endsAddress(c) && c != '|' && c != ')' || c == ':' && isAddressColon(text, i)
		switch {
		case c != '@' || !d.isPing(text, i):
			out.WriteByte(c)
		case inAddress && !isCode:
			out.WriteString("%40")
		default:
			out.WriteString("@" + zeroWidth)
		}
	}
	return out.String()
}

func (d *Dialect) isPing(text string, at int) bool {
	for _, word := range d.pings {
		end := at + 1 + len(word)
		if end > len(text) || !strings.EqualFold(text[at+1:end], word) {
			continue
		}
		// Discord finds a ping even inside a word; Slack does not, so bob@here.com is safe there.
		return d.intraword || !util.IsAlphaNumeric(byteAt(text, at-1)) && !util.IsAlphaNumeric(byteAt(text, end))
	}
	return false
}

func percentEncode(target, unsafe string) string {
	var out strings.Builder
	for i := range len(target) {
		if c := target[i]; c < ' ' || strings.IndexByte(unsafe, c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
