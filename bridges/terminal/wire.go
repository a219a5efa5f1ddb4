package terminal

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"paws/bridges"
)

const (
	// maxMessage bounds a line or a paste. The coordinator has its own, lower limit.
	maxMessage = 4 << 20
	// maxFrame leaves room for a message in which JSON escapes every byte.
	maxFrame = 7 * maxMessage
)

// A frame is one line of JSON. The client begins with attach.
type frame struct {
	Kind kind              `json:"kind"`
	ID   string            `json:"id,omitempty"`
	Text string            `json:"text,omitempty"`
	Live bool              `json:"live,omitempty"`
	Out  *bridges.Outgoing `json:"out,omitempty"`
}

type kind string

const (
	// From the client.
	kindAttach  kind = "attach"  // to the chat ID; Live asks for drafts
	kindSay     kind = "say"     // the message ID with its Text
	kindPrinted kind = "printed" // the Outgoing whose key is ID

	// From the bridge.
	kindShow      kind = "show"       // Out
	kindDraft     kind = "draft"      // Text is the answer so far
	kindDraftMore kind = "draft-more" // Text continues the draft
	kindRefused   kind = "refused"    // the message ID was not taken, for the reason in Text
)

func writeFrame(w io.Writer, f frame) error { return json.NewEncoder(w).Encode(f) }

// frameReader returns a function that reads the next frame.
func frameReader(r io.Reader) func() (frame, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxFrame)
	return func() (f frame, err error) {
		if lines.Scan() {
			err = json.Unmarshal(lines.Bytes(), &f)
		} else if err = lines.Err(); err == nil {
			err = io.EOF
		}
		return f, err
	}
}

// checkName keeps a chat's name usable in a chat key and as a folder's name.
func checkName(name string) error {
	const maxName = 64
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	}) {
		return fmt.Errorf("a chat's name may have up to %d letters, digits, - and _", maxName)
	}
	return nil
}

// harmless makes visible every character that a terminal would obey, but for newline
// and tab. The result for a text starts with the result for any start of that text.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r), r == '\u202d', r == '\u202e': // the last two reverse what follows
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// printable is text as it is shown. The indentation of the first line stays.
func printable(text string) string {
	return strings.TrimRightFunc(strings.TrimLeft(harmless(text), "\n"), unicode.IsSpace)
}
