package markup

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const closing = "\n" + fence

// packer fills chunks with lines.
type packer struct {
	dialect *Dialect
	limit   int
	chunks  []string

	out  strings.Builder
	used int   // the size of out, and of the fence that it has yet to close
	last *line // nil while out is empty
}

func pack(d *Dialect, lines []line, limit int) []string {
	p := packer{dialect: d, limit: limit}
	for len(lines) > 0 {
		end := 1 // a heading stays with what follows it
		for end < len(lines) && (!lines[end].gap || lines[end-1].heading) {
			end++
		}
		p.paragraph(lines[:end])
		lines = lines[end:]
	}
	p.flush()
	return p.chunks
}

func (p *packer) paragraph(lines []line) {
	texts := make([]string, len(lines))
	size := 0
	var previous *line
	for i := range lines {
		l := &lines[i]
		texts[i] = p.dialect.format(l, 0, len(l.text))
		size += overhead(previous, l) + p.dialect.size(texts[i])
		previous = l
	}
	separator := overhead(p.last, &lines[0]) - overhead(nil, &lines[0])
	// One that has to be cut anyway starts here, unless the chunk is fairly full.
	if p.used+separator+size > p.limit && (size <= p.limit || p.used > p.limit/2) {
		p.flush()
	}
	for i := range lines {
		l, size := &lines[i], p.dialect.size(texts[i])
		switch {
		case size <= p.room(l):
			p.add(l, texts[i])
		case size+overhead(nil, l) <= p.limit:
			p.flush()
			p.add(l, texts[i])
		default:
			p.wrap(l)
		}
	}
}

// joint returns what stands between two lines of a chunk, all of it ASCII. previous is nil at its start.
func joint(previous, l *line) (fenceEnd, lineBreak, fenceStart string) {
	if l.code != nil {
		fenceStart = l.code.opening
	}
	switch {
	case previous == nil:
		return "", "", fenceStart
	case l.code != nil && l.code == previous.code:
		return "", "\n", ""
	case previous.code != nil:
		fenceEnd = closing
	}
	if l.gap {
		return fenceEnd, "\n\n", fenceStart
	}
	return fenceEnd, "\n", fenceStart
}

// overhead is what l costs beyond its text. A fence's end is paid for with its start.
func overhead(previous, l *line) int {
	_, lineBreak, fenceStart := joint(previous, l)
	if fenceStart == "" {
		return len(lineBreak)
	}
	return len(lineBreak) + len(fenceStart) + len(closing)
}

func (p *packer) room(l *line) int { return p.limit - p.used - overhead(p.last, l) }

func (p *packer) add(l *line, text string) {
	fenceEnd, lineBreak, fenceStart := joint(p.last, l)
	for _, part := range [...]string{fenceEnd, lineBreak, fenceStart, text} {
		p.out.WriteString(part)
	}
	p.used += overhead(p.last, l) + p.dialect.size(text)
	p.last = l
}

func (p *packer) flush() {
	if p.last != nil && p.last.code != nil {
		p.out.WriteString(closing)
	}
	if strings.TrimSpace(p.out.String()) != "" {
		p.chunks = append(p.chunks, p.out.String())
	}
	p.out.Reset()
	p.used, p.last = 0, nil
}

// wrap spreads a line over several chunks.
func (p *packer) wrap(l *line) {
	for from := 0; from < len(l.text); {
		to, betweenWords := p.cut(l, from)
		if p.last != nil && (!betweenWords || p.used > p.limit/2) {
			p.flush()
			continue
		}
		if to > from {
			p.add(l, p.dialect.format(l, from, to))
		} else { // the limit leaves no room for marks
			_, size := utf8.DecodeRuneInString(l.text[from:])
			to = from + size
			p.add(&line{}, p.dialect.prose(l.text[from:to]))
		}
		if from = to; from < len(l.text) {
			p.flush()
		}
		if l.code == nil && strings.HasPrefix(l.text[from:], " ") {
			if space, _, _, _ := uniseg.FirstGraphemeClusterInString(l.text[from:min(from+1+utf8.UTFMax, len(l.text))], -1); space == " " {
				from++
			}
		}
	}
}

// cut returns the best end for a piece of l that starts at from and fits the chunk, or from if there is none.
func (p *packer) cut(l *line, from int) (to int, betweenWords bool) {
	room := p.room(l)
	fits := func(to int) bool { return p.dialect.size(p.dialect.format(l, from, to)) <= room }
	end := from // escaping only adds, so nothing past room fits
	for size := 0; end < len(l.text) && size < room; {
		_, width := utf8.DecodeRuneInString(l.text[end:])
		size += p.dialect.size(l.text[end : end+width])
		end += width
	}
	if !fits(end) {
		end = from + sort.Search(end-from, func(n int) bool { return !fits(runeStart(l.text, from+n+1)) })
	}
	// A shorter piece can need an escape that the longer one did not, so the result is checked.
	for ; end > from; end = to - 1 {
		if to, betweenWords = l.boundary(from, runeStart(l.text, end)); fits(to) {
			return to, betweenWords && to > from
		}
	}
	return from, false
}

func runeStart(text string, i int) int {
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// boundary returns the last place in (from, end] that follows a space, else a
// grapheme, outside links and inline code if possible. It returns end if there is none.
func (l *line) boundary(from, end int) (to int, betweenWords bool) {
	if end == len(l.text) {
		return end, true
	}
	var best [4]int // by rank: in code, in code after a space, after a grapheme, after a space
	runs := l.runsFrom(from)
	rest, state := l.text[from:min(end+utf8.UTFMax, len(l.text))], -1
	for at := from; rest != ""; {
		var grapheme string
		grapheme, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if at += len(grapheme); at > end {
			break
		}
		for len(runs) > 0 && runs[0].end <= at {
			runs = runs[1:]
		}
		var inside style
		if len(runs) > 0 && runs[0].start < at {
			inside = runs[0].style
		}
		rank := 2
		if inside&inlineCode != 0 {
			rank = 0
		}
		if r, _ := utf8.DecodeLastRuneInString(grapheme); unicode.IsSpace(r) || l.code == nil && l.text[at] == ' ' && rank > 0 && at == end {
			rank++
		}
		// A bullet or heading mark is not left alone at the end of a chunk.
		if lone := from == 0 && len(l.runs) > 0 && at == l.runs[0].end && l.runs[0].style&verbatim != 0; lone {
			rank = 0
		}
		if inside&verbatim == 0 {
			best[rank] = at
		}
	}
	for rank := len(best) - 1; rank >= 0; rank-- {
		if best[rank] > from {
			return best[rank], rank == len(best)-1
		}
	}
	return end, false
}
