package terminal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"paws/agentcore"
)

func TestASecretOfSeveralLinesIsMaskedBeforeItIsCutOrSaved(t *testing.T) {
	const key = "-----BEGIN KEY-----\nfirst5f2a\nsecond5f2a\n-----END KEY-----"
	workspace, mask := t.TempDir(), new(agentcore.Secrets)
	mask.Add(key)
	transcript, printed := NewTranscript(workspace, mask, nil), []byte(strings.ReplaceAll(key, "\n", "\r\n")+" ")
	transcript.Add(printed[:35])
	shown := transcript.Take(true)
	transcript.Add(printed[35:])
	for range 1999 {
		transcript.Add(printed)
	}
	shown += transcript.Take(false)
	logs, _ := filepath.Glob(workspace + "/.terminal/*.log")
	saved, _ := os.ReadFile(logs[0])
	if strings.Contains(shown, "5f2a") || string(saved) != strings.Repeat("<secret-hidden> ", 2000) {
		t.Errorf("it is shown as %.80q, and saved as %.80q", shown, saved)
	}
}

func TestARunOfOneSecretIsNotHeldBack(t *testing.T) {
	mask := new(agentcore.Secrets)
	mask.Add("xxxxxxxx")
	transcript := NewTranscript(t.TempDir(), mask, nil)
	for range 64 {
		if transcript.Add([]byte(strings.Repeat("x", 4096))); len(transcript.unmasked) > maxHeld {
			t.Fatalf("%d bytes are held", len(transcript.unmasked))
		}
	}
	if shown := transcript.Take(false); strings.Contains(shown, "xx") {
		t.Errorf("got %.80q", shown)
	}
}

func FuzzTranscript(f *testing.F) {
	const secret = "sk-12\nsk-1234"
	f.Add([]byte("a\x1b[31mred\x1b[0m\r\n10%\r20%\b\x1b]0;title\aé\nsk-12\r\nsk-1234 sk-1"), uint8(40))
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		if len(data) > 2000 { // it might be cut, and saved under a random name
			t.Skip()
		}
		mask := new(agentcore.Secrets)
		mask.Add(secret)
		show := func(pieces ...[]byte) string {
			transcript := NewTranscript("", mask, func(string) {})
			for _, piece := range pieces {
				transcript.Add(piece)
				transcript.screen.asks()
			}
			return transcript.Take(false)
		}
		at := min(int(cut), len(data))
		whole, parted := show(data), show(data[:at], data[at:])
		if whole != parted || !utf8.ValidString(whole) || strings.ContainsAny(whole, "\x00\a\b\r\x1b") || strings.Contains(whole, secret) {
			t.Errorf("%q shows as %q, and in pieces as %q", data, whole, parted)
		}
	})
}
