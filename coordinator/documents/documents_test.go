package documents

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) {
	RunChild()
	m.Run()
}

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// pdfOf numbers the objects from 2, after the catalogue. The first is the root of the pages.
func pdfOf(objects ...string) string {
	objects = append([]string{"<</Type/Catalog/Pages 2 0 R>>"}, objects...)
	body, table := "%PDF-2.0\n", ""
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[2]d/Root 1 0 R>>\nstartxref\n%[4]d\n%%%%EOF\n", body, len(objects)+1, table, len(body))
}

// stream packs only what is long, since setting up a compressor would take most of the fuzzer's time.
func stream(entries, content string) string {
	if len(content) < 1000 {
		return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(content), content)
	}
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return fmt.Sprintf("<<%s/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", entries, packed.Len(), &packed)
}

// page makes a PDF of one page, with a simple font /A, a composite font /B and a form /X.
func page(content, form string) string {
	return pdfOf("<</Type/Pages/Kids[3 0 R]/Count 1/Resources<</XObject<</X 5 0 R>>/Font<</A<</Encoding/WinAnsiEncoding>>"+
		"/B<</Subtype/Type0/Encoding/Identity-H/ToUnicode 6 0 R/DescendantFonts[<</W[1[900] 2 3 300]>>]>>>>>>>>",
		"<</Type/Page/Contents 4 0 R>>", stream("", content), stream("/Subtype/Form", form),
		stream("", "1 begincodespacerange <0000> <FFFF> endcodespacerange 1 beginbfrange <0001> <0003> <0430> endbfrange"))
}

func archive(name, content string) string {
	var out bytes.Buffer
	w, method := zip.NewWriter(&out), zip.Deflate
	if len(content) < 1000 { // as in stream
		method = zip.Store
	}
	part, _ := w.CreateHeader(&zip.FileHeader{Name: name, Method: method})
	_, _ = part.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

func docx(body string) string {
	return archive("word/document.xml", `<w:document xmlns:w="w"><w:body>`+body+`</w:body></w:document>`)
}

func cell(text string) string { return "<w:tc><w:p><w:r><w:t>" + text + "</w:t></w:r></w:p></w:tc>" }

func TestText(t *testing.T) {
	t.Parallel()
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String("héllo 😀")
	for name, c := range map[string]struct{ file, want string }{
		"UTF-8":     {"\ufeffhéllo\n", "héllo\n"},
		"UTF-16":    {utf16, "héllo 😀"},
		"long text": {strings.Repeat("😀", sample), strings.Repeat("😀", sample)},
		"PDF": {page(`BT /A 10 Tf [(Caf)20(\351)-300(open)]TJ 0 -12 Td (today)Tj ET /X Do`, "BT 0 -40 Td (form)Tj ET") + "\x00junk",
			"Café open\ntoday\nform"},
		"PDF glyph by glyph": {page("BT /B 10 Tf <0001>Tj 9 0 Td <0002>Tj 6 0 Td <0003>Tj ET", ""), "аб в"},
		"PDF damaged midway": {page("BT /A 10 Tf (start)Tj ET end", ""), "start\n[the rest of page 1 could not be read]"},
		"Word": {docx(`<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>a &amp; </w:t><w:delText>gone</w:delText><w:t>b</w:t><w:tab/><w:t>é</w:t></w:r></w:p>` +
			"<w:tbl><w:tr>" + cell("1") + cell("2") + "</w:tr><w:tr>" + cell("3") + cell("4") + "</w:tr></w:tbl><w:p><w:t>end</w:t></w:p>"),
			"a & b\té\n1 | 2\n3 | 4\nend"},
	} {
		path := saved(t, c.file)
		if got, cut, err := Text(t.Context(), path, len(c.want)); got != c.want || cut || err != nil {
			t.Errorf("%s: got %.80q, %v, %v", name, got, cut, err)
		}
		for _, limit := range []int{2, len(c.want) - 1} {
			got, cut, err := Text(t.Context(), path, limit)
			if !strings.HasPrefix(c.want, got) || len(got) > limit || len(got) < limit-3 || !utf8.ValidString(got) || !cut || err != nil {
				t.Errorf("%s, limit %d: got %.80q, %v, %v", name, limit, got, cut, err)
			}
		}
	}
}

func TestFilesWithoutText(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"empty": "", "binary": "ab\x00cd", "Latin-1": "caf\xe9 noir", "archive": archive("a.txt", "text"),
		"scan": page("q 1 0 0 1 0 0 cm /Picture Do Q", ""), "unmapped glyphs": page("BT /B 10 Tf <00090009>Tj ET", ""),
	} {
		if got, _, err := Text(t.Context(), saved(t, file), 100); !errors.Is(err, ErrNoText) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestHostileFiles(t *testing.T) {
	t.Parallel()
	bomb, good := strings.Repeat(" ", maxUnpacked+1), page("BT /A 10 Tf (a)Tj ET", "")
	for name, c := range map[string]struct{ file, want string }{
		"cut PDF":       {good[:len(good)/2], "cannot read the PDF"},
		"PDF bomb":      {page(bomb, ""), "expands"},
		"loop of pages": {pdfOf("<</Type/Pages/Kids[2 0 R 2 0 R]/Count 9>>"), "damaged"},
		"loop of forms": {page("/X Do", "/X Do /X Do"), "damaged"},
		"deep PDF":      {page(strings.Repeat("[", 5<<20), ""), "read"},
		"cut Word":      {docx("<w:p/>")[:60], "damaged"},
		"broken Word":   {docx("<w:p>"), "damaged"},
		"Word bomb":     {docx(bomb), "expands"},
		"deep Word":     {docx(strings.Repeat("<a>", 1<<20)), "too deeply"},
		"greedy PDF":    {strings.Replace(good, "xref\n0 ", "xref\n2000000000000 ", 1), "memory"},
	} {
		if got, _, err := Text(t.Context(), saved(t, c.file), 100); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, _, err := Text(t.Context(), t.TempDir(), 100); err == nil {
		t.Error("a folder has text")
	}
}

func TestEndlessFileEndsWithItsContext(t *testing.T) {
	t.Parallel()
	path := saved(t, page(strings.Repeat("/X Do ", 1<<20), strings.Repeat(" ", 1<<20)))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, _, err := Text(ctx, path, 100); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestDamagedPDFsGiveCleanTextOrAnError(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		random, file := rand.New(rand.NewPCG(seed, 1)), []byte(page("BT /A 10 Tf (some text)Tj /B 9 Tf <0001>Tj ET", ""))
		file[8+random.IntN(len(file)-8)] = byte(random.IntN(256))
		if got, _, err := Text(t.Context(), saved(t, string(file)), 100); (err == nil) == (got == "") || !utf8.ValidString(got) {
			t.Errorf("seed %d: got %q, %v", seed, got, err)
		}
	}
}
