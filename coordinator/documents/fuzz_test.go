package documents

import (
	"image"
	"strings"
	"testing"
	"unicode/utf8"
)

const fuzzLimit = 200

func checkTranscript(t *testing.T, read func([]byte, *transcript) error, file string) {
	out := transcript{limit: fuzzLimit}
	if err := read([]byte(file), &out); err == nil && (!utf8.Valid(out.Bytes()) || out.Len() > 3*fuzzLimit) {
		t.Errorf("the text is %q", out.String())
	}
}

func FuzzPDF(f *testing.F) {
	f.Add("BT /A 12 Tf 1 0 0 1 9 9 Tm (a) Tj [(b) -300 <63>] TJ 0 -14 Td T* ET /X Do", "BT /B 9 Tf <0001> ' ET")
	f.Fuzz(func(t *testing.T, content, form string) {
		// The library never returns from a stream that ends inside a hex string. Only the child's time limit ends that.
		open := func(stream string) bool { return strings.LastIndex(stream, "<") > strings.LastIndex(stream, ">") }
		if !open(content) && !open(form) {
			checkTranscript(t, readPDF, page(content, form))
		}
	})
}

// FuzzFont gives the reader a font's dictionary, which holds its widths in several forms.
func FuzzFont(f *testing.F) {
	f.Add("/Subtype/Type0/DescendantFonts[<</DW 900/W[1[500 600]3 9 250]>>]")
	f.Add("/Subtype/Type3/FontMatrix[0.01 0 0 0.01 0 0]/FirstChar 97/Widths[50 60]")
	f.Fuzz(func(t *testing.T, font string) {
		checkTranscript(t, readPDF, pdfOf("<</Contents 3 0 R/Resources<</Font<</A 4 0 R>>>>>>", stream("", "BT /A 9 Tf (ab)Tj (c)Tj ET"), "<<"+font+">>"))
	})
}

func FuzzWord(f *testing.F) {
	f.Add("<w:tbl><w:tr>" + cell("a") + cell("b") + "</w:tr></w:tbl><w:p><w:r><w:tab/><w:br/></w:r></w:p>")
	f.Fuzz(func(t *testing.T, body string) { checkTranscript(t, readWord, docx(body)) })
}

func FuzzPlainText(f *testing.F) {
	f.Add("\xff\xfea\x00\xe9\x00", uint8(2))
	f.Fuzz(func(t *testing.T, file string, limit uint8) {
		if text, _, _ := plainText(strings.NewReader(file), int(limit)); len(text) > int(limit) || !utf8.ValidString(text) {
			t.Errorf("the text is %q", text)
		}
	})
}

func FuzzOrientation(f *testing.F) {
	f.Add([]byte("\xff\xd8\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if turned := scale(image.NewRGBA(image.Rect(0, 0, 3, 2)), orientation(data)).Bounds(); turned.Dx()*turned.Dy() != 6 {
			t.Errorf("the picture became %v", turned)
		}
	})
}
