package documents

import "github.com/ledongthuc/pdf"

// font decodes and measures the strings of a PDF.
type font struct {
	pdf.TextEncoding
	codeBytes int
	widths    map[int]float64 // in font sizes
	other     float64         // the width of a glyph that has none stated
}

// load parses a font once, however many pages use it.
func (p *pen) load(v pdf.Value) *font {
	key := v.String()
	if known := p.fonts[key]; known != nil {
		return known
	}
	f := &font{TextEncoding: (&pdf.Font{V: v}).Encoder(), codeBytes: 1, widths: map[int]float64{}, other: 0.5}
	p.fonts[key] = f
	if v.Key("Subtype").Name() == "Type0" {
		f.readComposite(v.Key("DescendantFonts").Index(0))
		return f
	}
	unit := 0.001
	if own := v.Key("FontMatrix"); own.Len() > 0 {
		unit = own.Index(0).Float64()
	}
	f.readWidths(int(v.Key("FirstChar").Int64()), v.Key("Widths"), unit)
	return f
}

func (f *font) readWidths(first int, list pdf.Value, unit float64) {
	for i := range list.Len() {
		f.widths[first+i] = list.Index(i).Float64() * unit
	}
}

// readComposite reads widths that come as "first [width ...]" or as "first last width".
func (f *font) readComposite(v pdf.Value) {
	f.codeBytes, f.other = 2, 1
	if width := v.Key("DW"); !width.IsNull() {
		f.other = width.Float64() / 1000
	}
	list := v.Key("W")
	for i := 0; i+1 < list.Len(); i += 2 {
		first, next := int(list.Index(i).Int64()), list.Index(i+1)
		if next.Kind() == pdf.Array {
			f.readWidths(first, next, 0.001)
			continue
		}
		width := list.Index(i+2).Float64() / 1000
		for code := max(first, 0); code <= int(min(next.Int64(), 0xffff)); code++ {
			f.widths[code] = width
		}
		i++
	}
}

func (f *font) measure(raw string) (width float64, glyphs int) {
	for ; len(raw) >= f.codeBytes; raw = raw[f.codeBytes:] {
		code := int(raw[0])
		if f.codeBytes == 2 {
			code = code<<8 | int(raw[1])
		}
		own, ok := f.widths[code]
		if !ok {
			own = f.other
		}
		width, glyphs = width+own, glyphs+1
	}
	return width, glyphs
}
