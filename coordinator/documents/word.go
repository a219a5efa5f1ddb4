package documents

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// maxElements bounds the nesting of XML elements.
const maxElements = 1000

// readWord reads the body and notes of a .docx. Any other archive has no text.
func readWord(data []byte, t *transcript) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return fmt.Errorf("the file is damaged: %w", err)
	}
	for _, name := range []string{"document", "document2", "footnotes", "endnotes"} {
		part, err := archive.Open("word/" + name + ".xml")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return fmt.Errorf("the Word file is damaged: %w", err)
		}
		// Package zip fails a part that outgrows its stated size.
		if info, err := part.Stat(); err != nil || info.Size() < 0 || info.Size() > maxUnpacked {
			return errBomb
		}
		if err := readWordPart(xml.NewTokenDecoder(&shallow{source: xml.NewDecoder(part)}), t); !errors.Is(err, io.EOF) {
			return fmt.Errorf("the Word file is damaged: %w", err)
		}
		t.separate("\n\n")
	}
	return nil
}

// shallow fails XML that nests too deeply.
type shallow struct {
	source *xml.Decoder
	depth  int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.source.RawToken()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > maxElements {
			return nil, errors.New("it nests too deeply")
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
}

// readWordPart writes a paragraph or a table's row to a line. It returns io.EOF when it is done.
func readWordPart(d *xml.Decoder, t *transcript) error {
	cells, firstCell := 0, false // the depth of cells
	for !t.full() {
		token, err := d.Token()
		if err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "tc" {
			cells--
		}
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "t":
			var text string
			err = d.DecodeElement(&text, &start)
			t.add(text)
		case "pPr", "Fallback", "moveFrom": // tab stops, and second copies of text
			err = d.Skip()
		case "tab":
			t.separate("\t")
		case "noBreakHyphen":
			t.add("-")
		case "tr":
			t.separate("\n")
			firstCell = true
		case "tc":
			if !firstCell {
				t.add(" | ")
			}
			cells, firstCell = cells+1, false
		case "p", "br", "cr":
			if cells > 0 {
				t.separate(" ")
			} else {
				t.separate("\n")
			}
		}
		if err != nil {
			return err
		}
	}
	return io.EOF
}
