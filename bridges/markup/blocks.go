package markup

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// document flattens a syntax tree into lines.
type document struct {
	dialect *Dialect
	source  []byte
	limit   int
	lines   []line

	quote, indent string
	bullet        string // of the list item whose first line is yet to come
	gap           bool
	oneLine       bool // a line break is written as a space
	inTable       bool
	inLabel       bool

	text []byte // the line being built
	runs []run
}

func (d *document) write(text string, s style) {
	if text == "" {
		return
	}
	d.writeBullet()
	start := len(d.text)
	d.text = append(d.text, text...)
	if last := len(d.runs) - 1; last >= 0 && d.runs[last].style == s && s&verbatim == 0 {
		d.runs[last].end = len(d.text)
	} else {
		d.runs = append(d.runs, run{start, len(d.text), s})
	}
}

func (d *document) writeBullet() {
	if bullet := d.bullet; bullet != "" {
		d.bullet = ""
		d.write(bullet, verbatim)
	}
}

func (d *document) endLine() {
	l := line{text: string(d.text), runs: d.runs, quote: d.quote, indent: d.indent}
	d.text, d.runs = d.text[:0], nil
	if strings.TrimSpace(l.text) == "" {
		return
	}
	if len(l.quote)+len(l.indent) > d.limit/2 {
		l.indent = ""
	}
	d.add(l)
}

func (d *document) add(l line) {
	l.gap, d.gap = d.gap, false
	d.lines = append(d.lines, l)
}

// capture returns what build writes, in place of adding it to the document.
func (d *document) capture(build func(*document)) line {
	inner := document{dialect: d.dialect, source: d.source, limit: d.limit, oneLine: true, inTable: d.inTable}
	build(&inner)
	return line{text: string(inner.text), runs: inner.runs}
}

func (d *document) blocks(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node.PreviousSibling() != nil && (parent.Kind() != ast.KindListItem || node.Kind() == ast.KindParagraph) {
			d.gap = true
		}
		d.block(node)
	}
}

func (d *document) block(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		d.heading(node)
	case *ast.List:
		d.list(node)
	case *ast.Blockquote:
		outer := d.quote
		d.quote = "> " // no platform nests quotes
		d.blocks(node)
		d.quote = outer
	case *ast.FencedCodeBlock:
		d.codeBlock(string(node.Language(d.source)), d.codeLines(node))
	case *ast.CodeBlock:
		d.codeBlock("", d.codeLines(node))
	case *ast.ThematicBreak:
		d.write("────────", 0)
		d.endLine()
	case *gfm.Table:
		d.table(node)
	default:
		d.inlines(node, 0)
		d.endLine()
	}
}

func (d *document) heading(node *ast.Heading) {
	s, first := bold, len(d.lines)
	if node.Level <= d.dialect.headings && node.HasChildren() && d.bullet == "" && d.indent == "" {
		s = 0
		d.write(strings.Repeat("#", node.Level)+" ", verbatim)
	}
	d.inlines(node, s)
	d.endLine()
	if len(d.lines) > first {
		d.lines[len(d.lines)-1].heading = true
	}
}

func (d *document) list(list *ast.List) {
	d.flushBullet()
	outer, number := d.indent, list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		d.bullet = d.dialect.bullet
		if list.IsOrdered() {
			d.bullet = strconv.Itoa(d.itemNumber(item, number)) + ". "
			number++
		}
		d.gap = d.gap || !list.IsTight && item.PreviousSibling() != nil
		first := len(d.lines)
		d.indent = outer + d.dialect.indent
		if list.IsOrdered() && len(d.dialect.indent) < len("1. ") {
			d.indent += " "
		}
		d.blocks(item)
		d.flushBullet()
		if first < len(d.lines) && d.lines[first].indent != "" {
			d.lines[first].indent = outer
		}
	}
	d.indent = outer
}

// itemNumber keeps the number that was typed, which may be a year or a
// countdown, unless it only repeats the list's first, as in "1. 1. 1.".
func (d *document) itemNumber(item ast.Node, next int) int {
	start := max(item.Pos(), 0)
	head := strings.TrimSpace(string(d.source[min(start, len(d.source)):min(start+16, len(d.source))]))
	typed, err := strconv.Atoi(head[:len(head)-len(strings.TrimLeft(head, digits))])
	if list, ok := item.Parent().(*ast.List); err != nil || ok && typed == list.Start {
		return next
	}
	return typed
}

// flushBullet gives a bullet a line of its own, when no text follows it directly.
func (d *document) flushBullet() {
	d.writeBullet()
	d.endLine()
}

func (d *document) codeLines(node ast.Node) []string {
	lines := make([]string, node.Lines().Len())
	for i := range lines {
		segment := node.Lines().At(i)
		lines[i] = strings.TrimSuffix(string(segment.Value(d.source)), "\n")
	}
	// What follows the fence is text too, unless it is one word that names a language.
	if fenced, ok := node.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
		if info := string(fenced.Info.Value(d.source)); !isLanguage(info) || len(lines) == 0 {
			d.write(info, 0)
			d.endLine()
		}
	}
	return lines
}

func isLanguage(word string) bool {
	return len(word) <= 20 && !strings.ContainsFunc(word, func(r rune) bool {
		return r >= 0x80 || !util.IsAlphaNumeric(byte(r)) && !strings.ContainsRune("+-#._", r)
	})
}

// codeBlock takes no indent or quote mark, which would become part of the code.
func (d *document) codeBlock(language string, lines []string) {
	d.flushBullet()
	if !d.dialect.languages || !isLanguage(language) || len(language) > d.limit/4 {
		language = ""
	}
	block := &codeBlock{opening: fence + language + "\n"}
	for _, text := range lines {
		d.add(line{text: text, code: block})
	}
}
