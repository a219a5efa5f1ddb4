package markup

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// longestLabel bounds a header that is repeated for every row, in bytes.
const longestLabel = 120

// table writes a grid if one fits the screen, and else a record for each row.
func (d *document) table(table *gfm.Table) {
	var rows [][]line
	d.inTable = true
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		cells := make([]line, 0, len(table.Alignments))
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, d.capture(func(inner *document) { inner.inlines(cell, 0) }))
		}
		rows = append(rows, cells)
	}
	d.inTable = false
	if widths := d.columnWidths(rows); widths != nil {
		d.codeBlock("", grid(rows, widths, table.Alignments))
	} else {
		d.records(rows[0], rows[1:])
	}
}

// columnWidths returns nil for a table that is too wide, or has what code cannot show.
func (d *document) columnWidths(rows [][]line) []int {
	widths := make([]int, len(rows[0]))
	total := 2 * (len(widths) - 1)
	for _, row := range rows {
		for i, cell := range row {
			if strings.Contains(cell.text, "://") || slices.ContainsFunc(cell.runs, func(r run) bool { return r.style&(strike|verbatim) != 0 }) {
				return nil
			}
			growth := max(0, uniseg.StringWidth(cell.text)-widths[i])
			widths[i] += growth
			if total += growth; total > min(d.dialect.tableWidth, d.limit/2) {
				return nil
			}
		}
	}
	return widths
}

func grid(rows [][]line, widths []int, alignments []gfm.Alignment) []string {
	lines := make([]string, 0, len(rows)+1)
	cells := make([]string, len(widths))
	for _, row := range rows {
		for i, cell := range row {
			spare, left := widths[i]-uniseg.StringWidth(cell.text), 0
			switch alignments[i] {
			case gfm.AlignRight:
				left = spare
			case gfm.AlignCenter:
				left = spare / 2
			}
			cells[i] = strings.Repeat(" ", left) + cell.text + strings.Repeat(" ", spare-left)
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	for i, width := range widths {
		cells[i] = strings.Repeat("-", width)
	}
	return slices.Insert(lines, 1, strings.Join(cells, "  "))
}

func (d *document) records(header []line, rows [][]line) {
	if len(rows) == 0 || slices.ContainsFunc(header, func(cell line) bool { return len(cell.text) > longestLabel }) {
		d.joinedRow(header, bold)
		for _, row := range rows {
			d.joinedRow(row, 0)
		}
		return
	}
	for n, row := range rows {
		d.gap = d.gap || n > 0
		for i, cell := range row {
			if header[i].text != "" {
				d.writeLine(header[i], bold)
				d.write(": ", bold)
			}
			d.writeLine(cell, 0)
			d.endLine()
		}
	}
}

func (d *document) joinedRow(row []line, s style) {
	for i, cell := range row {
		if i > 0 {
			d.write(" | ", 0)
		}
		d.writeLine(cell, s)
	}
	d.endLine()
}
