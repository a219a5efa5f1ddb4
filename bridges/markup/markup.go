// Package markup turns Markdown into a chat platform's dialect and splits it into messages.
//
// Every chunk stands alone: a code fence or inline style that spans a cut is closed
// and opened again, and a link, escape or grapheme is cut only if no chunk could hold it.
// No text is dropped; what a platform cannot show, such as HTML, stays as it was typed.
// No chunk can ping a channel or a group. Code is unchanged, except that a zero-width
// space disarms a ping, or backticks that would end the code early.
//
// Time and memory are linear in the input. To that end, Markdown past the bounds in
// parser.go is kept as plain text.
package markup

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Render returns markdown in the dialect, as chunks of at most limit: bytes for Slack,
// runes for the others. It cuts between paragraphs if it can, else between lines, else
// between words. Blank text gives no chunks. A limit of zero or less means none, and one
// below 5 may be exceeded by a single escaped character. It is safe for concurrent use.
func Render(dialect Dialect, markdown string, limit int) []string {
	if limit <= 0 || limit > math.MaxInt32 {
		limit = math.MaxInt32
	}
	trimmed := strings.TrimSpace(markdown)
	if trimmed == "" {
		return nil
	}
	if isPlain(markdown) && dialect.size(trimmed) <= limit {
		return []string{trimmed}
	}
	source := []byte(normalize(markdown))
	doc := document{dialect: &dialect, source: source, limit: limit}
	doc.blocks(parse(source))
	if len(doc.lines) == 0 { // only marks, such as a lone "#"
		doc.write(strings.Join(strings.Fields(string(source)), " "), 0)
		doc.endLine()
	}
	return pack(&dialect, doc.lines, limit)
}

func normalize(markdown string) string {
	markdown = strings.ToValidUTF8(strings.TrimPrefix(markdown, "\ufeff"), "\ufffd")
	markdown = strings.ReplaceAll(markdown, "\x00", "\ufffd")
	return strings.ReplaceAll(strings.ReplaceAll(markdown, "\r\n", "\n"), "\r", "\n")
}

// isPlain reports whether text reads the same in Markdown and in every dialect.
func isPlain(text string) bool {
	for i := range len(text) {
		c := text[i]
		if (i == 0 || text[i-1] == '\n') && c != '\n' && !startsProse(text[i:]) {
			return false
		}
		switch c {
		case '*', '_', '~', '`', '[', ']', '<', '>', '&', '\\', '|', '@', '\r', '\t', 0:
			return false
		case '\n':
			if i > 0 && text[i-1] == ' ' || strings.HasPrefix(text[i:], "\n\n\n") {
				return false
			}
		}
	}
	return utf8.ValidString(text)
}

func startsProse(line string) bool {
	if rest := strings.TrimLeft(line, digits); len(rest) < len(line) {
		return !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, ")")
	}
	r, _ := utf8.DecodeRuneInString(line)
	return !unicode.IsSpace(r) && !strings.ContainsRune("#-+=:\ufeff", r)
}
