package documents

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode"

	"github.com/ledongthuc/pdf"
)

const (
	maxPages = 10_000
	// maxNesting bounds the tree of pages, and forms inside forms. Either can be a loop.
	maxNesting = 32
	// wordGap is the distance between glyphs, in font sizes, that reads as a space.
	wordGap = 0.15
)

var errLoop = errors.New("the PDF is damaged, or has more than 10,000 pages")

// readPDF reads the pages in order. The library's own text functions drop the spaces and
// line breaks that a PDF makes by moving the pen, so the pen is followed here.
func readPDF(data []byte, t *transcript) (err error) {
	defer recoverTo(&err)
	// The library refuses version 2.0 and anything after the end mark, though it reads both well.
	copy(data, "%PDF-1.7\n")
	if end := bytes.LastIndex(data, []byte("%%EOF")); end >= 0 {
		data = data[:end+len("%%EOF")]
	}
	reader, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, pdf.ErrInvalidPassword) {
		return errors.New("the PDF needs a password")
	} else if err != nil {
		return fmt.Errorf("cannot read the PDF: %w", err)
	}
	b := book{pen: pen{out: t, fonts: map[string]*font{}}}
	switch err := b.walk(reader.Trailer().Key("Root").Key("Pages"), pdf.Value{}, 0); {
	case err != nil:
		return err
	case b.legible > 3*b.illegible:
		return nil
	case b.damage != nil:
		return b.damage
	}
	return ErrNoText // a scan, or fonts that do not say what their glyphs mean
}

// recoverTo is for the library, which reports every fault by panicking.
func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("cannot read the PDF: %v", cause)
	}
}

// book is the state of a walk through the pages.
type book struct {
	pen
	nodes, pages int
	damage       error
}

func (b *book) walk(node, resources pdf.Value, depth int) error {
	if b.nodes++; depth > maxNesting || b.nodes > 2*maxPages || b.pages > maxPages {
		return errLoop
	}
	if own := node.Key("Resources"); !own.IsNull() {
		resources = own
	}
	kids := node.Key("Kids")
	for i := 0; i < kids.Len() && !b.out.full(); i++ {
		if err := b.walk(kids.Index(i), resources, depth+1); err != nil {
			return err
		}
	}
	if !kids.IsNull() {
		return nil
	}
	b.pages++
	b.out.separate("\n\n")
	b.state = state{space: identity()}
	err := b.draw(node.Key("Contents"), resources, 0)
	if errors.Is(err, errBomb) || errors.Is(err, errLoop) {
		return err
	} else if err != nil {
		b.damage = err
		b.out.separate("\n")
		b.out.add(fmt.Sprintf("[the rest of page %d could not be read]", b.pages))
	}
	return nil
}

// matrix is a PDF transformation: a, b, c, d, e, f.
type matrix [6]float64

func identity() matrix          { return shift(0, 0) }
func shift(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func (m matrix) then(n matrix) matrix {
	return matrix{m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5]}
}

// state is what the operators q and Q save and restore.
type state struct {
	space                  matrix
	font                   *font
	size, spacing, leading float64
}

// pen follows the operators that place text.
type pen struct {
	state
	out                *transcript
	fonts              map[string]*font // by their dictionaries
	line, at           matrix
	endX, endY         float64 // where the last text ended on the page
	legible, illegible int
}

// draw reads the content of a page or a form.
func (p *pen) draw(content, resources pdf.Value, depth int) (err error) {
	defer recoverTo(&err)
	if depth > maxNesting {
		return errLoop
	}
	if content.IsNull() || p.out.full() {
		return nil
	}
	if unpackedSize(content) > maxUnpacked {
		return errBomb
	}
	var saved []state
	named := map[string]*font{}
	pdf.Interpret(content, func(stack *pdf.Stack, operator string) {
		var args [6]pdf.Value // the last operand first
		for i := 0; stack.Len() > 0; i++ {
			args[min(i, 5)] = stack.Pop()
		}
		switch {
		case err != nil:
		case operator == "q":
			saved = append(saved, p.state)
		case operator == "Q" && len(saved) > 0:
			p.state, saved = saved[len(saved)-1], saved[:len(saved)-1]
		case operator == "Tf":
			name := args[1].Name()
			if named[name] == nil {
				named[name] = p.load(resources.Key("Font").Key(name))
			}
			p.font, p.size = named[name], args[0].Float64()
		case operator == "Do":
			err = p.drawForm(resources.Key("XObject").Key(args[0].Name()), resources, depth)
		default:
			p.obey(operator, &args)
		}
	})
	return err
}

func (p *pen) drawForm(form, resources pdf.Value, depth int) error {
	if form.Key("Subtype").Name() != "Form" {
		return nil
	}
	if own := form.Key("Resources"); !own.IsNull() {
		resources = own
	}
	defer func(outer state) { p.state = outer }(p.state)
	return p.draw(form, resources, depth+1)
}

// unpackedSize stops counting once it is past maxUnpacked.
func unpackedSize(content pdf.Value) (size int64) {
	if content.Kind() != pdf.Array {
		size, _ = io.CopyN(io.Discard, content.Reader(), maxUnpacked+1)
	}
	for i := 0; i < content.Len() && size <= maxUnpacked; i++ {
		size += unpackedSize(content.Index(i))
	}
	return size
}

func (p *pen) obey(operator string, args *[6]pdf.Value) {
	var m matrix
	for i := range m {
		m[i] = args[5-i].Float64()
	}
	move := func(to matrix) { p.line, p.at = to, to }
	switch operator {
	case "cm":
		p.space = m.then(p.space)
	case "BT":
		move(identity())
	case "Tm":
		move(m)
	case "Tc":
		p.spacing = m[5]
	case "TL":
		p.leading = m[5]
	case "TD":
		p.leading = -m[5]
		fallthrough
	case "Td":
		move(shift(m[4], m[5]).then(p.line))
	case "T*", "'", `"`:
		move(shift(0, -p.leading).then(p.line))
		p.out.separate("\n")
		fallthrough
	case "Tj":
		p.show(args[0].RawString())
	case "TJ":
		for i := range args[0].Len() {
			part := args[0].Index(i)
			p.show(part.RawString())
			p.at = shift(-part.Float64()/1000*p.size, 0).then(p.at)
		}
	}
}

// show writes a string, after a space or a line break if it starts away from the last one.
func (p *pen) show(raw string) {
	if raw == "" || p.font == nil {
		return
	}
	m := p.at.then(p.space)
	dx, dy, scale := m[4]-p.endX, m[5]-p.endY, (m[0]*m[0]+m[1]*m[1])*math.Abs(p.size)
	switch along, across := (dx*m[0]+dy*m[1])/scale, (dy*m[0]-dx*m[1])/scale; {
	case math.Abs(across) > 0.6:
		p.out.separate("\n")
	case along > wordGap || along < -1:
		p.out.separate(" ")
	}
	text := p.font.Decode(raw)
	for _, r := range text {
		if r == unicode.ReplacementChar || unicode.IsControl(r) && !unicode.IsSpace(r) {
			p.illegible++
		} else if !unicode.IsSpace(r) {
			p.legible++
		}
	}
	p.out.add(spellLigatures(text))
	width, glyphs := p.font.measure(raw)
	p.at = shift(width*p.size+float64(glyphs)*p.spacing, 0).then(p.at)
	m = p.at.then(p.space)
	p.endX, p.endY = m[4], m[5]
}

// spellLigatures lets a search for "file" find it.
func spellLigatures(text string) string {
	for i, letters := range [...]string{"ff", "fi", "fl", "ffi", "ffl"} {
		text = strings.ReplaceAll(text, string('ﬀ'+rune(i)), letters)
	}
	return text
}
