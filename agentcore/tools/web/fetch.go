// Package web has the tools that read pages and search.
//
// An address that the model chose is reached only through a netguard.Guard, on every
// redirect too, and is sent no cookie or key. Time, size after decompression and the work
// of reading HTML are all bounded. Nothing is kept once a long page has lain unread a while.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox/netguard"
)

const (
	timeout      = 30 * time.Second
	maxRedirects = 10
	maxURL       = 8 << 10
	userAgent    = "Mozilla/5.0 (compatible; paws)"
)

// PDFReader returns at most limit bytes of a PDF's text, and says whether there is more.
type PDFReader func(ctx context.Context, pdf io.Reader, limit int) (text string, cut bool, err error)

type fetcher struct {
	client  *http.Client
	readPDF PDFReader
	reading reading
}

type fetchArguments struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty" jsonschema:"where to go on in a long page, as the last result said"`
}

// Fetch returns the web_fetch tool.
func Fetch(guard *netguard.Guard, readPDF PDFReader) agentcore.Tool {
	f := &fetcher{client: &http.Client{Transport: guard.Transport(), CheckRedirect: checkRedirect}, readPDF: readPDF}
	tool := agentcore.NewTool("web_fetch", "Read a web page, PDF, text or JSON at an http(s) URL. HTML comes as Markdown, and no script is run. "+
		"A long page comes in parts.", agentcore.Repeatable, f.run)
	tool.OnDemand, tool.Brief = true, "read a page or PDF {url}"
	return tool
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // an address can be a secret
	return checkURL(next.URL)
}

func checkURL(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("only http and https addresses can be read")
	}
	if len(u.String()) > maxURL {
		return fmt.Errorf("the address is longer than %d bytes", maxURL)
	}
	return nil
}

// parseURL also takes an address as chats write it: in angle brackets, or with no scheme.
func parseURL(text string) (*url.URL, error) {
	text = strings.Trim(text, "<> \t\r\n")
	if head, _, _ := strings.Cut(text, "/"); !strings.HasSuffix(head, ":") {
		text = "https://" + strings.TrimPrefix(text, "//")
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("that is not a valid address: %w", cause(err))
	}
	u.Fragment, u.RawQuery = "", strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, checkURL(u)
}

// cause leaves out the address that net/url and net/http put before an error.
func cause(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no complete answer came within %s", timeout)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func (f *fetcher) run(ctx context.Context, env agentcore.Env, args fetchArguments) (out agentcore.Output, err error) {
	address, err := parseURL(args.URL)
	if err != nil {
		return out, err
	}
	key := readingKey{env.Conversation, address.String()}
	doc, kept := f.reading.get(key)
	if !kept || args.Offset == 0 {
		if doc, err = f.download(ctx, address); err != nil {
			return out, fmt.Errorf("cannot read from %s: %w", address.Host, cause(err))
		}
	}
	if len(doc.text) > partBytes {
		f.reading.keep(key, doc)
	}
	out.Text, err = doc.part(args.Offset)
	return out, err
}

func (f *fetcher) download(ctx context.Context, address *url.URL) (doc document, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return doc, err
	}
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := f.client.Do(request)
	if err != nil {
		return doc, err
	}
	defer response.Body.Close()
	doc, err = f.read(ctx, response)
	if response.StatusCode/100 != 2 {
		return doc, fmt.Errorf("the server answered %d %s: %q", response.StatusCode, http.StatusText(response.StatusCode),
			clip(cmp.Or(doc.text, doc.title), 400))
	}
	return doc, err
}

// clip cuts valid UTF-8 to at most limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}
