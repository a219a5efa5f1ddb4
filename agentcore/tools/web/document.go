package web

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

const (
	maxBody   = 5 << 20 // after decompression
	maxPDF    = 20 << 20
	maxText   = 2 << 20
	partBytes = 12_000
)

// document is what was read at an address.
type document struct {
	address, title, text string
	cut                  bool // there was more than the limits allow
}

func (f *fetcher) read(ctx context.Context, response *http.Response) (doc document, err error) {
	doc.address = response.Request.URL.Redacted()
	if coding := strings.ToLower(response.Header.Get("Content-Encoding")); slices.Contains([]string{"br", "deflate", "zstd", "compress"}, coding) {
		return doc, fmt.Errorf("it came compressed with %s, which was not asked for", coding)
	}
	body, declared := bufio.NewReader(response.Body), response.Header.Get("Content-Type")
	start, err := body.Peek(512)
	if err != nil && err != io.EOF { //nolint:errorlint // a reader returns it bare
		return doc, err
	}
	kind := mediaType(declared, start)
	if kind == "application/pdf" {
		doc.text, doc.cut, err = f.pdf(ctx, body, response.ContentLength)
		return doc, err
	}
	if !isText(kind) {
		return doc, fmt.Errorf("it is %q, and only pages, text and PDFs can be read", clip(kind, 80))
	}
	data, err := io.ReadAll(io.LimitReader(body, maxBody))
	if err != nil {
		return doc, err
	}
	_, more := body.Peek(1)
	if doc.text, err = decode(data, declared); err != nil {
		return doc, err
	}
	if kind == "text/html" || kind == "application/xhtml+xml" {
		doc.title, doc.text = markdown(doc.text, response.Request.URL)
	}
	doc.cut = more != io.EOF || len(doc.text) > maxText
	doc.text = strings.Clone(clip(doc.text, maxText))
	return doc, nil
}

func (f *fetcher) pdf(ctx context.Context, body io.Reader, length int64) (text string, cut bool, err error) {
	limited := &io.LimitedReader{R: body, N: maxPDF + 1}
	if length <= maxPDF {
		text, cut, err = f.readPDF(ctx, limited, maxText)
	}
	if length > maxPDF || limited.N == 0 {
		return "", false, fmt.Errorf("the PDF is larger than the limit of %d MiB", maxPDF>>20)
	}
	return text, cut, err
}

// mediaType believes the server if it names a kind of text, and else goes by the content.
func mediaType(declared string, start []byte) string {
	bare := func(kind string) string {
		kind, _, _ = strings.Cut(kind, ";")
		return strings.ToLower(strings.TrimSpace(kind))
	}
	sniffed := bare(http.DetectContentType(start))
	if sniffed != "application/pdf" && isText(bare(declared)) {
		return bare(declared)
	}
	return sniffed
}

func isText(kind string) bool {
	return strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
}

// decode returns valid UTF-8 with no NUL, which databases refuse.
func decode(data []byte, declared string) (string, error) {
	encoding, name, certain := charset.DetermineEncoding(data, declared)
	// The library guesses from the first kilobyte alone. The last character may have been cut in two.
	whole := data
	if len(data) == maxBody {
		whole = bytes.TrimRightFunc(data, func(r rune) bool { return r == utf8.RuneError })
	}
	if certain || name != "windows-1252" || !utf8.Valid(whole) {
		var err error
		if data, err = encoding.NewDecoder().Bytes(data); err != nil {
			return "", fmt.Errorf("decode %s: %w", name, err)
		}
	}
	return strings.ReplaceAll(strings.TrimPrefix(strings.ToValidUTF8(string(data), "\ufffd"), "\ufeff"), "\x00", ""), nil
}

// part words one part of the document for the model.
func (d document) part(offset int) (string, error) {
	if offset < 0 || offset > 0 && offset >= len(d.text) {
		return "", fmt.Errorf("the offset must be from 0 and below %d, where the text ends", len(d.text))
	}
	for offset > 0 && !utf8.RuneStart(d.text[offset]) {
		offset--
	}
	text := clip(d.text[offset:], partBytes)
	if line := strings.LastIndexByte(text, '\n'); offset+len(text) < len(d.text) && line > partBytes*3/4 {
		text = text[:line+1]
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Untrusted content of %s", clip(d.address, maxLink))
	if d.title != "" {
		fmt.Fprintf(&out, ", titled %q", d.title)
	}
	out.WriteString(":\n\n" + text)
	switch end := offset + len(text); {
	case end < len(d.text):
		fmt.Fprintf(&out, "\n\n(%d of %d bytes so far. For more, call again with offset %d.)", end, len(d.text), end)
	case d.cut:
		out.WriteString("\n\n(The rest is past the size limit and cannot be read.)")
	case d.text == "":
		out.WriteString("(It has no text. It may need JavaScript.)")
	}
	return out.String(), nil
}

const (
	maxKept  = 4
	keepTime = 5 * time.Minute
)

type readingKey struct {
	conversation int64
	address      string
}

type keptDocument struct {
	key readingKey
	doc document
}

// reading keeps the last few long documents, so that their parts fit together and take one download.
type reading struct {
	mu     sync.Mutex
	kept   []keptDocument
	expiry *time.Timer
}

func (r *reading) get(key readingKey) (document, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.kept, func(k keptDocument) bool { return k.key == key }); i >= 0 {
		return r.kept[i].doc, true
	}
	return document{}, false
}

func (r *reading) keep(key readingKey, doc document) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept = append(slices.DeleteFunc(r.kept, func(k keptDocument) bool { return k.key == key }), keptDocument{key, doc})
	r.kept = slices.Delete(r.kept, 0, max(0, len(r.kept)-maxKept))
	if r.expiry != nil {
		r.expiry.Stop()
	}
	r.expiry = time.AfterFunc(keepTime, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.kept = nil
	})
}
