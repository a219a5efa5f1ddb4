package markup

import (
	"bytes"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// goldmark takes quadratic time on each of these. What lies past a bound stays plain text.
const (
	maxDepth   = 24   // nested blocks; a list level takes two
	maxMarks   = 1000 // brackets and unpaired marks in one paragraph
	maxColumns = 64
	// goldmark keeps a record for each open block at each blank line, so the more such
	// lines there are, the less may nest. The first 10,000 cost no depth.
	maxBlankRecords = 1 << 18
)

// markdownParser leaves out HTML and link definitions, which would hide text from the reader.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(),
			shallow{parser.NewListParser()}, parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(),
			shallow{parser.NewBlockquoteParser()}, parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder(
			extension.NewTaskCheckBoxParser(), addressParser{},
			counted{parser.NewCodeSpanParser()}, counted{parser.NewLinkParser()}, counted{parser.NewAutoLinkParser()},
			counted{delimiters{parser.NewEmphasisParser()}}, counted{delimiters{extension.NewStrikethroughParser()}},
		)...),
		parser.WithParagraphTransformers(inOrder(evenTables{extension.NewTableParagraphTransformer()})...),
	)
})

func inOrder(values ...any) []util.PrioritizedValue {
	ordered := make([]util.PrioritizedValue, len(values))
	for i, value := range values {
		ordered[i] = util.Prioritized(value, i)
	}
	return ordered
}

// parseContext counts the marks met in the block being parsed.
type parseContext struct {
	parser.Context
	block ast.Node
	marks int
	depth int // the bound on nesting
}

func parse(source []byte) ast.Node {
	blank := 1
	for line := range bytes.Lines(source) {
		if len(bytes.TrimLeft(line, "> \t\n\v\f")) == 0 {
			blank++
		}
	}
	state := &parseContext{Context: parser.NewContext(), depth: min(maxDepth, maxBlankRecords/blank)}
	return markdownParser().Parse(text.NewReader(source), parser.WithContext(state))
}

// shallow keeps a container from opening deeper than the context allows.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for node := parent; node != nil; node = node.Parent() {
		depth++
	}
	if state, ok := pc.(*parseContext); !ok || depth > state.depth {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// counted stops an inline parser for the rest of a block that has used up maxMarks.
type counted struct{ parser.InlineParser }

func (c counted) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	state, ok := pc.(*parseContext)
	if !ok {
		return nil
	}
	if state.block != parent {
		state.block, state.marks = parent, 0
	}
	if state.marks >= maxMarks {
		return nil
	}
	node := c.InlineParser.Parse(parent, block, pc)
	switch node := node.(type) {
	case *ast.CodeSpan, *ast.Text: // settled at once, so they cost nothing later
	case *parser.Delimiter:
		if closesPrevious(node) {
			state.marks--
		} else {
			state.marks++
		}
	default:
		state.marks++
	}
	return node
}

// closesPrevious reports a plain pair such as **this**, which goldmark matches in one step.
func closesPrevious(d *parser.Delimiter) bool {
	opener := d.PreviousDelimiter
	return d.CanClose && opener != nil && opener.CanOpen && !opener.CanClose && opener.Char == d.Char && opener.Length == d.Length
}

func (c counted) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := c.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// delimiters keeps arithmetic, globs, ranges and Python's special names from becoming styles.
type delimiters struct{ parser.InlineParser }

func (d delimiters) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, segment := block.PeekLine()
	mark, before := line[0], byteAt(block.Source(), segment.Start-1)
	length := len(line) - len(bytes.TrimLeft(line, string(mark)))
	if name := specialName(before, line); name > 0 {
		return take(block, name)
	}
	inWord := util.IsAlphaNumeric(before) && util.IsAlphaNumeric(byteAt(line, length))
	if length > maxDepth || length == 1 && (mark == '~' || inWord) || mark == '~' && length > 2 {
		return take(block, length)
	}
	node := d.InlineParser.Parse(parent, block, pc)
	if delimiter, ok := node.(*parser.Delimiter); ok && mark == '*' {
		glob := before == '/' && (length == 1 || byteAt(line, length) == '/')
		delimiter.CanOpen = delimiter.CanOpen && !glob && !util.IsAlphaNumeric(before) && before != ')' && before != ']'
	}
	return node
}

// specialName returns the length of a name such as __init__ that a call, file or attribute uses.
func specialName(before byte, line []byte) int {
	if !bytes.HasPrefix(line, []byte("__")) {
		return 0
	}
	end := 2
	for util.IsAlphaNumeric(byteAt(line, end)) {
		end++
	}
	if end == 2 || !bytes.HasPrefix(line[end:], []byte("__")) {
		return 0
	}
	end += 2
	after := byteAt(line, end)
	if before == '.' || before == '/' || after == '(' || after == '/' || after == '.' && util.IsAlphaNumeric(byteAt(line, end+1)) {
		return end
	}
	return 0
}

// take consumes length bytes as literal text.
func take(block text.Reader, length int) ast.Node {
	_, segment := block.Position()
	block.Advance(length)
	return ast.NewRawTextSegment(text.NewSegment(segment.Start, segment.Start+length))
}

// addressParser takes a bare address, from its "://" on, so that marks inside it stay.
type addressParser struct{}

func (addressParser) Trigger() []byte { return []byte{':'} }

func (addressParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	if !bytes.HasPrefix(line, []byte("://")) {
		return nil
	}
	end := len("://")
	for i := end; i < len(line) && !endsAddress(line[i]) && strings.IndexByte(`[]\`, line[i]) < 0; i++ {
		if bytes.HasPrefix(line[i:], []byte("**")) || line[i] >= 0x80 && line[i-1] == '*' {
			break
		}
		if strings.IndexByte(`*_~.,:;!?)"'`, line[i]) < 0 { // these may close a style or the sentence
			end = i + 1
		}
	}
	return take(block, end)
}

// evenTables leaves a table as lines of text if goldmark would drop
// cells from its long rows or add a great many to its short ones.
type evenTables struct{ parser.ParagraphTransformer }

func (e evenTables) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns, header := 0, 0
	for i := range node.Lines().Len() {
		segment := node.Lines().At(i)
		row := bytes.TrimSpace(segment.Value(reader.Source()))
		inner := bytes.TrimSuffix(bytes.TrimPrefix(row, []byte("|")), []byte("|"))
		cells := 1 + bytes.Count(inner, []byte("|")) - bytes.Count(inner, []byte(`\|`))
		switch {
		case columns == 0 && i > 0 && len(bytes.Trim(row, "|-: \t")) == 0:
			if columns = cells; columns > maxColumns || header != columns {
				return
			}
		case columns == 0:
			header = cells
		case cells > columns || cells*8 < columns:
			return
		}
	}
	if columns > 0 {
		e.ParagraphTransformer.Transform(node, reader, pc)
	}
}
