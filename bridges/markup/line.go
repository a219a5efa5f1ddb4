package markup

import (
	"sort"
	"strings"
	"unicode"
)

type style uint8

const (
	bold style = 1 << iota // the first three are in the order of Dialect.marks
	italic
	strike
	inlineCode
	verbatim // already in the dialect, and never cut: a link or a bullet
)

// run is a stretch of a line's text in one style.
type run struct {
	start, end int
	style      style
}

// line is a line of output before escaping, so that any part of it can be written alone.
type line struct {
	text          string
	runs          []run
	quote, indent string
	code          *codeBlock // nil for prose
	gap           bool       // an empty line comes first
	heading       bool
}

// codeBlock is shared by the lines inside one fence.
type codeBlock struct{ opening string }

// runsFrom returns the runs that end after offset.
func (l *line) runsFrom(offset int) []run {
	return l.runs[sort.Search(len(l.runs), func(i int) bool { return l.runs[i].end > offset }):]
}

// format writes l.text[from:to] in the dialect, with every style closed.
func (d *Dialect) format(l *line, from, to int) string {
	if l.code != nil {
		text := d.code(l.text[from:to], fence)
		if d.entities { // there a ping in code needs a <, which is escaped
			return text
		}
		return d.disarm(text, true)
	}
	w := styleWriter{dialect: d}
	w.out.Grow(to - from + 16)
	w.out.WriteString(l.quote)
	if from == 0 {
		w.out.WriteString(l.indent)
	}
	for i, r := range l.runsFrom(from) {
		if r.start >= to {
			break
		}
		text := l.text[max(r.start, from):min(r.end, to)]
		if i == 0 && r.style == 0 && d.backslashes && opensBlock(text) {
			w.out.WriteByte('\\')
		}
		w.write(text, r.style)
	}
	w.closeOthers(0)
	if d.entities {
		return w.out.String()
	}
	return d.disarm(w.out.String(), false)
}

// styleWriter nests marks properly and keeps them tight against their text, as the platforms demand.
type styleWriter struct {
	dialect *Dialect
	out     strings.Builder
	open    []int // indexes into Dialect.marks
	active  style
	space   string // held back until the styles before it are closed
}

func (w *styleWriter) write(text string, s style) {
	body := strings.TrimLeftFunc(text, unicode.IsSpace)
	if body == "" {
		w.space += text
		return
	}
	body = strings.TrimRightFunc(body, unicode.IsSpace)
	if s&(inlineCode|verbatim) != 0 {
		body = text
	}
	before, after, _ := strings.Cut(text, body)
	w.closeOthers(s)
	w.out.WriteString(w.space)
	w.out.WriteString(before)
	for i, mark := range w.dialect.marks {
		if s&^w.active&(1<<i) != 0 {
			w.open, w.active = append(w.open, i), w.active|1<<i
			w.out.WriteString(mark)
		}
	}
	w.out.WriteString(w.dialect.span(body, s))
	w.space = after
}

// closeOthers closes marks until only those of keep are open.
func (w *styleWriter) closeOthers(keep style) {
	for w.active&^keep != 0 {
		last := w.open[len(w.open)-1]
		w.open, w.active = w.open[:len(w.open)-1], w.active&^(1<<last)
		w.out.WriteString(w.dialect.marks[last])
	}
}

func (d *Dialect) span(text string, s style) string {
	switch {
	case s&verbatim != 0:
		return text
	case s&inlineCode == 0:
		return d.prose(d.disarm(text, false))
	case !d.entities:
		text = d.disarm(text, true)
	}
	if !strings.Contains(text, "`") {
		return "`" + d.code(text, "`") + "`"
	}
	if text[0] == '`' || text[len(text)-1] == '`' {
		text = " " + text + " "
	}
	return d.wideCode + d.code(text, d.wideCode) + d.wideCode
}
