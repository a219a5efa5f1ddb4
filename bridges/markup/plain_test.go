package markup

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestThePlainShortcutAgreesWithTheParser(t *testing.T) {
	pieces := []string{"a", "b", "é", "12", " ", " ", "\n", "\n", ".", ")", "(", "!", "#", "-", "+", "=", ":", "'", "https://x.io"}
	random, plain := rand.New(rand.NewPCG(1, 4)), 0
	for range 10_000 {
		var text strings.Builder
		for range 1 + random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if !isPlain(text.String()) {
			continue
		}
		plain++
		for _, dialect := range []Dialect{Slack, Discord, WhatsApp} {
			// A byte order mark changes nothing, but rules out the shortcut.
			if fast, slow := Render(dialect, text.String(), 0), Render(dialect, "\ufeff"+text.String(), 0); !slices.Equal(fast, slow) {
				t.Fatalf("%q: the shortcut gives %q, the parser %q", text.String(), fast, slow)
			}
		}
	}
	if plain < 1000 {
		t.Errorf("only %d texts took the shortcut", plain)
	}
}
