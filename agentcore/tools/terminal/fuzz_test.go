package terminal

import (
	"strings"
	"testing"
	"unicode/utf8"

	"paws/agentcore"
)

func FuzzScreen(f *testing.F) {
	f.Add([]byte("a\x1b[31mred\x1b[0m\r\n10%\r20%\b\x1b]0;title\aé\n"), uint8(3))
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		show := func(pieces ...[]byte) (shown string) {
			s := screen{mask: new(agentcore.Secrets), text: func(text string) { shown += text }, sequence: func(string) {}}
			for _, piece := range pieces {
				s.write(piece)
				s.asks()
			}
			s.flush(false)
			return shown
		}
		at := min(int(cut), len(data))
		whole, parted := show(data), show(data[:at], data[at:])
		if whole != parted || !utf8.ValidString(whole) || strings.ContainsAny(whole, "\x00\a\b\r\x1b") {
			t.Errorf("%q shows as %q, and in pieces as %q", data, whole, parted)
		}
	})
}
