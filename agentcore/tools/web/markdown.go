package web

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxDepth  = 256
	maxLinks  = 5000
	maxLink   = 500
	maxInLine = 300
	minMain   = 200 // bytes that a main part must have to stand for the page
)

// markdown returns a page's title and readable text. It works on tokens and builds no
// tree, since HTML's rules for repairing one let a small page ask for gigabytes.
func markdown(page string, base *url.URL) (title, text string) {
	r := &renderer{base: base}
	tokens := html.NewTokenizer(strings.NewReader(page))
	for len(r.out) <= maxText && tokens.Next() != html.ErrorToken {
		switch token := tokens.Token(); token.Type {
		case html.TextToken:
			r.text(token.Data)
		case html.SelfClosingTagToken:
			tokens.NextIsNotRawText()
			r.start(token)
			r.end(token.Data)
		case html.StartTagToken:
			r.start(token)
		case html.EndTagToken:
			r.end(token.Data)
		}
	}
	full := len(r.out) > maxText
	r.closeFrom(0)
	if full { // its length tells the caller that it was cut
		return r.title, string(r.out)
	}
	if len(r.main) >= minMain {
		r.out = r.main
	}
	return r.title, string(bytes.TrimSpace(r.out))
}

type element struct {
	name     string
	kind     atom.Atom
	hidden   bool // it, or something around it, is not for reading
	pre      bool // likewise, keeps its white space
	main     bool
	from     int    // where its output starts
	marked   bool   // its opening mark is due or written
	waiting  int    // how much of the marks that were due is not its own
	prefixed bool   // it set the line's prefix
	close    string // the mark that ends it
	items    int    // of a list or a row
}

type renderer struct {
	base  *url.URL
	title string
	open  []element
	links int
	out   []byte
	main  []byte
	// What is due before the next word. An element with no words so leaves no trace.
	breaks int
	space  bool
	prefix string // of the line
	marks  string
}

func (r *renderer) top() element {
	if len(r.open) == 0 {
		return element{}
	}
	return r.open[len(r.open)-1]
}

// nearest returns the innermost open element of one of the kinds, or -1.
func (r *renderer) nearest(kinds ...atom.Atom) int {
	for i := range slices.Backward(r.open) {
		if slices.Contains(kinds, r.open[i].kind) {
			return i
		}
	}
	return -1
}

func (r *renderer) text(text string) {
	switch top := r.top(); {
	case top.kind == atom.Title && r.title == "" && r.nearest(atom.Svg) < 0:
		r.title = strings.Join(strings.Fields(clip(text, maxLink)), " ")
	case top.hidden || text == "":
	case top.pre:
		r.write(text)
	default:
		r.space = r.space || strings.TrimLeftFunc(text, unicode.IsSpace) != text
		for word := range strings.FieldsSeq(text) {
			r.write(word)
			r.space = true
		}
		r.space = strings.TrimRightFunc(text, unicode.IsSpace) != text
	}
}

func (r *renderer) write(word string) {
	if len(r.out) > 0 && r.breaks > 0 {
		r.out = append(r.out, "\n\n"[:r.breaks]...)
	} else if len(r.out) > 0 && r.space {
		r.out = append(r.out, ' ')
	}
	r.out = append(append(append(r.out, r.prefix...), r.marks...), word...)
	r.breaks, r.space, r.prefix, r.marks = 0, false, "", ""
}

// inLine reports whether a link or a table's cell is open, and is not so long that it must be layout.
func (r *renderer) inLine() bool {
	i := r.nearest(atom.A, atom.Td, atom.Th, atom.Table)
	return i >= 0 && r.open[i].kind != atom.Table && len(r.out)-r.open[i].from < maxInLine
}

// gap asks for line breaks, of which a link, a cell or the start of an item can have none.
func (r *renderer) gap(breaks int) {
	switch {
	case breaks == 0 || r.prefix != "":
	case r.marks == "" && r.inLine():
		r.space = true
	default:
		r.breaks = max(r.breaks, breaks)
	}
}

func (r *renderer) start(token html.Token) {
	kind := token.DataAtom
	r.closeImplied(kind)
	parent := r.top()
	e := element{name: token.Data, kind: kind, from: len(r.out), pre: parent.pre || kind == atom.Pre, hidden: parent.hidden || isClutter(token)}
	if !e.hidden {
		e.main = kind == atom.Main || attribute(token, "role") == "main"
		if !parent.pre {
			r.gap(breaksAround(kind))
			r.begin(&e, token)
		} else if kind == atom.Br {
			r.write("\n")
		}
	}
	if !isVoid(kind) && (len(r.open) < maxDepth || e.hidden && !parent.hidden) {
		r.open = append(r.open, e)
	}
}

// closeImplied ends the elements whose end tags may be left out.
func (r *renderer) closeImplied(kind atom.Atom) {
	closeSibling := func(siblings []atom.Atom, parents ...atom.Atom) {
		if i := r.nearest(siblings...); i >= 0 && i > r.nearest(parents...) {
			r.closeFrom(i)
		}
	}
	if r.top().kind == atom.P && kind != atom.Br && breaksAround(kind) > 0 {
		r.closeFrom(len(r.open) - 1)
	}
	switch kind {
	case atom.Li, atom.Dt, atom.Dd:
		closeSibling([]atom.Atom{atom.Li, atom.Dt, atom.Dd}, atom.Ul, atom.Ol, atom.Dl)
	case atom.Td, atom.Th:
		closeSibling([]atom.Atom{atom.Td, atom.Th}, atom.Table)
	case atom.Tr, atom.A:
		closeSibling([]atom.Atom{kind}, atom.Table)
	}
}

// begin sets up what an element adds to its text.
func (r *renderer) begin(e *element, token html.Token) {
	mark := func(opening, closing string) {
		if len(r.open) < maxDepth {
			e.waiting, e.marked, e.close = len(r.marks), true, closing
			r.marks += opening
		}
	}
	switch e.kind {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		if r.breaks > 0 {
			r.prefix, e.prefixed = "######"[:e.name[1]-'0']+" ", true
		}
	case atom.Blockquote:
		r.prefix, e.prefixed = "> ", true
	case atom.Li:
		r.prefix, e.prefixed = r.bullet(), true
	case atom.Ol:
		if first, err := strconv.Atoi(attribute(token, "start")); err == nil {
			e.items = first - 1
		}
	case atom.Td, atom.Th:
		if row := r.nearest(atom.Tr); row >= 0 {
			if r.open[row].items++; r.open[row].items > 1 {
				r.space = true
				r.write("|")
				r.space = true
			}
		}
	case atom.Pre:
		mark("```\n", "\n```")
	case atom.Code:
		mark("`", "`")
	case atom.Del, atom.S:
		mark("~~", "~~")
	case atom.Sup:
		mark("^", "")
	case atom.A:
		if link := r.link(attribute(token, "href")); link != "" {
			mark("[", "]("+link+")")
		}
	case atom.Img:
		if alt := strings.TrimSpace(attribute(token, "alt")); alt != "" {
			r.text("(image: " + clip(alt, maxLink) + ")")
		}
	case atom.Base:
		if base, err := r.base.Parse(attribute(token, "href")); err == nil && checkURL(base) == nil && r.links == 0 {
			r.base, r.links = base, 1 // only the first counts
		}
	}
}

func (r *renderer) bullet() string {
	depth := 0
	for _, e := range r.open {
		if e.kind == atom.Li {
			depth++
		}
	}
	indent := strings.Repeat("  ", min(depth, 6))
	if list := r.nearest(atom.Ul, atom.Ol); list >= 0 && r.open[list].kind == atom.Ol {
		r.open[list].items++
		return indent + strconv.Itoa(r.open[list].items) + ". "
	}
	return indent + "- "
}

// link returns the whole address of a link that is worth showing, or "".
func (r *renderer) link(href string) string {
	if href = strings.TrimSpace(href); href == "" || href[0] == '#' || r.links >= maxLinks {
		return ""
	}
	r.links++
	u, err := r.base.Parse(href)
	if err != nil || u.Scheme != "mailto" && checkURL(u) != nil || len(u.String()) > maxLink {
		return ""
	}
	u.User = nil
	return u.String()
}

func (r *renderer) end(name string) {
	for i := range slices.Backward(r.open) {
		if r.open[i].name == name {
			r.closeFrom(i)
			return
		}
	}
}

func (r *renderer) closeFrom(depth int) {
	for len(r.open) > depth {
		e := r.top()
		if r.open = r.open[:len(r.open)-1]; e.hidden || r.top().pre {
			continue
		}
		if e.marked && len(r.out) > e.from {
			r.out = append(r.out, e.close...)
		}
		if e.marked {
			r.marks = r.marks[:min(len(r.marks), e.waiting)]
		}
		if e.main && len(r.out)-e.from > len(r.main) {
			r.main = r.out[e.from:]
		}
		if e.prefixed {
			r.prefix = ""
		}
		r.gap(breaksAround(e.kind))
	}
}

func attribute(token html.Token, name string) string {
	if i := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return token.Attr[i].Val
	}
	return ""
}

// isClutter reports whether an element is code, navigation, or hidden from readers.
func isClutter(token html.Token) bool {
	switch token.DataAtom {
	case atom.Script, atom.Style, atom.Title, atom.Template, atom.Noscript, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes,
		atom.Nav, atom.Select, atom.Dialog:
		return true
	case atom.Html, atom.Body: // often hidden until a script has run
		return false
	}
	return slices.ContainsFunc(token.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" && a.Val != "until-found" || a.Key == "aria-hidden" && a.Val == "true" || a.Key == "role" && a.Val == "navigation" ||
			a.Key == "style" && strings.Contains(strings.ReplaceAll(a.Val, " ", ""), "display:none")
	})
}

func isVoid(kind atom.Atom) bool {
	switch kind {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr:
		return true
	}
	return false
}

func breaksAround(kind atom.Atom) int {
	switch kind {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Pre, atom.Blockquote, atom.Table, atom.Hr,
		atom.Article, atom.Section, atom.Main, atom.Header, atom.Footer, atom.Aside, atom.Figure:
		return 2
	case atom.Br, atom.Div, atom.Ul, atom.Ol, atom.Li, atom.Dl, atom.Dt, atom.Dd, atom.Tr, atom.Caption, atom.Figcaption,
		atom.Details, atom.Summary, atom.Form, atom.Address, atom.Button:
		return 1
	}
	return 0
}
