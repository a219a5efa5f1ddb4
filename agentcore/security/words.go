package security

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is an argument without its quoting. Each part that is known only when it runs is one unknown.
type word string

const unknown = "\x00"

func read(w *syntax.Word) word {
	var text strings.Builder
	readParts(&text, w.Parts, "")
	return word(text.String())
}

// readDocument returns the text that a here-document gives to its command.
func readDocument(r *syntax.Redirect) word {
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) { // quoted
		return word(r.Hdoc.Lit())
	}
	var text strings.Builder
	readParts(&text, r.Hdoc.Parts, "$`\\")
	return word(text.String())
}

// readParts takes the characters that a backslash escapes at that place; none means all.
func readParts(text *strings.Builder, parts []syntax.WordPart, escapable string) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(p.Value, escapable))
		case *syntax.DblQuoted:
			readParts(text, p.Parts, "$`\"\\")
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				text.WriteString(unknown)
			} else {
				text.WriteString(p.Value)
			}
		case *syntax.ParamExp:
			text.WriteString(variable(p))
		default:
			text.WriteString(unknown)
		}
	}
}

func variable(p *syntax.ParamExp) string {
	if p.Param != nil && p.Exp == nil && p.Repl == nil && p.Slice == nil && !p.Excl {
		switch p.Param.Value {
		case "HOME":
			return "~"
		case "PWD":
			return "."
		}
	}
	return unknown
}

func unescape(s, escapable string) string {
	var text strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
			i++
		}
		text.WriteByte(s[i])
	}
	return text.String()
}

func (w word) is(these ...string) bool { return slices.Contains(these, string(w)) }
func (w word) base() word              { return word(path.Base(string(w))) }
func (w word) computed() bool          { return strings.Contains(string(w), unknown) }

// vague reports whether the shell may turn the word into another.
func (w word) vague() bool {
	return w.computed() || (!w.is("[", "{}") && strings.ContainsAny(string(w), "*?[{"))
}

func (w word) hasPrefix(these ...string) bool {
	return slices.ContainsFunc(these, func(prefix string) bool { return strings.HasPrefix(string(w), prefix) })
}

func (w word) isDisk() bool {
	return w.hasPrefix("/dev/sd", "/dev/nvme", "/dev/vd", "/dev/xvd", "/dev/mmcblk", "/dev/disk", "/dev/mapper/")
}

type words []word

func (ws words) has(these ...string) bool {
	return slices.ContainsFunc(ws, func(w word) bool { return w.is(these...) })
}

func (ws words) hasPrefix(these ...string) bool {
	return slices.ContainsFunc(ws, func(w word) bool { return w.hasPrefix(these...) })
}

// hasShort reports whether one of the letters is among the short options. A letter in
// valued takes the rest of its word as a value.
func (ws words) hasShort(letters, valued string) bool {
	return slices.ContainsFunc(ws, func(w word) bool {
		if !w.hasPrefix("-") || w.hasPrefix("--") {
			return false
		}
		i := strings.IndexAny(string(w), letters+valued)
		return i > 0 && strings.IndexByte(letters, w[i]) >= 0
	})
}

// afterOptions drops the leading options. Those in valued take the next word along.
func (ws words) afterOptions(valued ...string) words {
	for len(ws) > 0 && ws[0].hasPrefix("-", "+") {
		switch {
		case ws[0] == "--":
			return ws[1:]
		case len(ws) > 1 && (ws[0].is(valued...) || ws[0].endsInValued(valued)):
			ws = ws[1:]
		}
		ws = ws[1:]
	}
	return ws
}

// endsInValued is for a cluster such as -eo, which is followed by the value of its last letter.
func (w word) endsInValued(valued []string) bool {
	for i := 1; i < len(w) && w[1] != '-'; i++ {
		if ("-" + w[i:i+1]).is(valued...) {
			return i == len(w)-1
		}
	}
	return false
}

// operands are the words that are not options.
func (ws words) operands() words {
	return slices.DeleteFunc(slices.Clone(ws), func(w word) bool { return w.hasPrefix("-") })
}

func (ws words) joined() word {
	var text strings.Builder
	for _, w := range ws {
		text.WriteString(string(w) + " ")
	}
	return word(text.String())
}
