package terminal

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzKeyboard(f *testing.F) {
	f.Add("one\r\ntwo\x03")
	f.Add("a\x1b[200~b\x1b[20")
	f.Fuzz(func(t *testing.T, typed string) {
		read := func(input string) (string, error) {
			keys, err := io.ReadAll(&keyboard{in: bufio.NewReader(strings.NewReader(input))})
			return string(keys), err
		}
		if keys, _ := read(typed); !utf8.ValidString(keys) {
			t.Errorf("%q gave %q", typed, keys)
		}
		if strings.Contains(typed, "\x1b"+pasteEnd) {
			return
		}
		if keys, err := read("\x1b" + pasteStart + typed + "\x1b" + pasteEnd); err != nil || strings.ContainsFunc(keys, unicode.IsControl) {
			t.Errorf("a paste of %q pressed the keys %q: %v", typed, keys, err)
		}
	})
}
