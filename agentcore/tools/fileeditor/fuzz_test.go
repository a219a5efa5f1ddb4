package fileeditor

import (
	"strings"
	"testing"
)

// FuzzReplace compares an edit of a file with any line endings to the same edit of its plain text.
func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "b\r\nc", "x\ny")
	f.Fuzz(func(t *testing.T, body, old, text string) {
		plain := func(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }
		c, err := replacement(body, old, text)
		if err != nil {
			return
		}
		if strings.Count(plain(body), plain(old)) != 1 || plain(body[c.start:c.end]) != plain(old) ||
			strings.ReplaceAll(c.text, "\r", "") != strings.ReplaceAll(text, "\r", "") {
			t.Errorf("%q in %q gives %+v", old, body, c)
		}
	})
}

func FuzzInsert(f *testing.F) {
	f.Add("a\r\nb", "x", 2)
	f.Fuzz(func(t *testing.T, body, text string, line int) {
		c, err := insertion(body, &line, text)
		if (err == nil) != (line >= 0 && line <= countLines(body)) || err == nil && (c.start != c.end || countLines(body[:c.start]) != line) {
			t.Errorf("after line %d of %q: %+v, %v", line, body, c, err)
		}
	})
}
