package chat

import "strings"

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
)

// visibleText gathers an answer's text without its leading white space and <think>
// blocks, wherever the pieces are split. The pieces that it passes on add up to the text.
type visibleText struct {
	onText   func(string)
	text     strings.Builder
	thinking bool
	held     string // what may be the start of a tag
}

func (v *visibleText) write(piece string) {
	if v.text.Len() > 0 {
		v.show(piece)
		return
	}
	rest := v.held + piece
	for {
		if v.thinking {
			_, after, closed := strings.Cut(rest, thinkClose)
			if !closed {
				v.held = rest[max(0, len(rest)-len(thinkClose)):]
				return
			}
			rest = after
		}
		if rest, v.thinking = strings.CutPrefix(strings.TrimLeft(rest, " \t\r\n"), thinkOpen); !v.thinking {
			break
		}
	}
	if v.held = rest; !strings.HasPrefix(thinkOpen, rest) {
		v.held = ""
		v.show(rest)
	}
}

func (v *visibleText) show(piece string) {
	if v.text.WriteString(piece); piece != "" && v.onText != nil {
		v.onText(piece)
	}
}

func (v *visibleText) finish() string {
	if !v.thinking {
		v.show(v.held)
	}
	return v.text.String()
}
