package markup

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

func (d *document) inlines(parent ast.Node, s style) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			d.plainText(node, s)
		case *ast.CodeSpan:
			d.codeSpan(node, s)
		case *ast.Emphasis:
			if node.Level == 1 {
				d.styled(node, s, italic)
			} else {
				d.styled(node, s, bold)
			}
		case *gfm.Strikethrough:
			d.styled(node, s, strike)
		case *ast.Link:
			d.link(node, node.Destination, node.Title, s)
		case *ast.Image:
			d.link(node, node.Destination, node.Title, s)
		case *ast.AutoLink:
			if label := string(node.Label(d.source)); isWebAddress(label) {
				d.write(label, s)
			} else { // such as <std::string>
				d.write("<"+label+">", s)
			}
		case *gfm.TaskCheckBox:
			d.checkBox(node.IsChecked)
		default:
			d.inlines(node, s)
		}
	}
}

func (d *document) plainText(node *ast.Text, s style) {
	text := string(node.Value(d.source))
	if !node.IsRaw() {
		text = unescape(text)
	}
	if d.inTable {
		for _, lineBreak := range [...]string{"<br>", "<br/>", "<br />"} {
			text = strings.ReplaceAll(text, lineBreak, " ")
		}
	}
	d.write(text, s)
	switch {
	case !node.SoftLineBreak() && !node.HardLineBreak():
	case d.oneLine:
		d.write(" ", s)
	default:
		d.endLine()
	}
}

func (d *document) codeSpan(node ast.Node, s style) {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if part, ok := child.(*ast.Text); ok {
			text := strings.ReplaceAll(string(part.Value(d.source)), "\n", " ")
			if d.inTable {
				text = strings.ReplaceAll(text, `\|`, "|")
			}
			d.write(text, s|inlineCode)
		}
	}
}

// styled drops a style inside a word where the platform would show its marks instead.
func (d *document) styled(node ast.Node, outer, added style) {
	before, _ := utf8.DecodeLastRune(d.text)
	after := ' '
	if next, ok := node.NextSibling().(*ast.Text); ok {
		after, _ = utf8.DecodeRune(next.Value(d.source))
	}
	if !d.dialect.intraword && (isWordRune(before) || isWordRune(after)) {
		added = 0
	}
	d.inlines(node, outer|added)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func (d *document) checkBox(checked bool) {
	if d.bullet == "• " { // only a drawing of a bullet, so the box takes its place
		d.bullet = ""
	}
	if checked {
		d.write("☑ ", verbatim)
	} else {
		d.write("☐ ", verbatim)
	}
}

func (d *document) link(node ast.Node, destination, title []byte, s style) {
	target := unescape(string(destination))
	switch {
	case isWebAddress(target) && !d.inLabel:
		label := d.capture(func(inner *document) {
			inner.inLabel = true
			inner.inlines(node, 0)
		})
		d.webLink(label, target, s)
	case target == "" || !isWebAddress(target) && node.Kind() == ast.KindLink && len(d.text) > 0 && util.IsAlphaNumeric(d.text[len(d.text)-1]):
		// An index and a call, such as handlers[0](event).
		d.write("[", s)
		d.inlines(node, s)
		d.write("]("+target+")", s)
	default:
		d.inlines(node, s)
		d.write(" ("+target+")", s)
	}
	if len(title) > 0 {
		d.write(` "`+unescape(string(title))+`"`, s)
	}
}

// webLink writes a native link if there is one that fits a chunk, else the label and then the address.
func (d *document) webLink(label line, target string, s style) {
	const roomForMarks = 12
	text := strings.TrimSpace(label.text)
	if text == "" || text == target {
		d.write(percentEncode(target, " "), s)
		return
	}
	if d.dialect.link != nil {
		link := d.dialect.link(d.dialect.span(text, 0), target)
		if link = d.dialect.disarm(link, false); link != "" && d.dialect.size(link) <= d.limit-roomForMarks {
			d.write(link, s|verbatim)
			return
		}
	}
	d.writeLine(label, s)
	d.write(" ("+percentEncode(target, " ")+")", s)
}

func (d *document) writeLine(l line, s style) {
	for _, r := range l.runs {
		d.write(l.text[r.start:r.end], r.style|s)
	}
}

// isWebAddress lets through only what a platform opens. On Slack, any other target could be a ping.
func isWebAddress(target string) bool {
	scheme, _, found := strings.Cut(target, "://")
	return found && (strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http"))
}

// unescape resolves backslash escapes and entities in one pass, so that neither can produce the other.
func unescape(text string) string {
	const longestEntity = 34
	if !strings.ContainsAny(text, `\&`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && util.IsPunct(byteAt(text, i+1)) {
			i++
		} else if text[i] == '&' {
			entity := text[i : i+1+strings.IndexByte(text[i:min(i+longestEntity, len(text))], ';')]
			if r, size := utf8.DecodeRuneInString(html.UnescapeString(entity)); size > 0 && unicode.IsGraphic(r) && string(r) == html.UnescapeString(entity) {
				out.WriteRune(r)
				i += len(entity) - 1
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
