package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"paws/agentcore"
	"paws/agentcore/sandbox/netguard"
)

// site serves every name from one loopback listener, through a fake resolver and dialer.
// Only inside.test has a private address.
func site(t *testing.T, handler http.HandlerFunc) (agentcore.Tool, *netguard.Guard) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	guard := &netguard.Guard{
		Own: func() ([]netip.Addr, error) { return nil, nil },
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host == "inside.test" {
				return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
		},
		Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		},
	}
	return Fetch(guard, func(_ context.Context, pdf io.Reader, _ int) (string, bool, error) {
		n, err := io.Copy(io.Discard, pdf)
		return fmt.Sprintf("a PDF of %d bytes", n), false, err
	}), guard
}

func call(t *testing.T, tool agentcore.Tool, args any) (string, error) {
	arguments, _ := json.Marshal(args)
	out, err := tool.Run(t.Context(), agentcore.Env{Conversation: 1}, arguments)
	return out.Text, err
}

func TestKindsOfContent(t *testing.T) {
	for name, c := range map[string]struct{ kind, body, want string }{
		"html":            {"text/html", "<title>T</title><h1>Hi</h1>", "titled \"T\":\n\n# Hi"},
		"json":            {"application/json", `{"a": "<b>é</b>"}`, `{"a": "<b>é</b>"}`},
		"latin-1":         {"text/plain; charset=ISO-8859-1", "caf\xe9", "café"},
		"shift_jis":       {"text/html", "<meta charset=shift_jis><p>\x93\x8c\x8b\x9e", "東京"},
		"late utf-8":      {"text/html", strings.Repeat("<p>a", 400) + "<p>Grüße", "Grüße"},
		"undeclared 1252": {"text/plain", "un caf\xe9 noir", "un café noir"},
		"utf-16":          {"text/plain", "\xff\xfeh\x00i\x00", ":\n\nhi"},
		"mislabelled pdf": {"application/octet-stream", "%PDF-1.4 x", "a PDF of 10 bytes"},
		"yaml":            {"application/yaml", "a: 1", "a: 1"},
		"scripts only":    {"text/html", "<script>x()</script>", "JavaScript"},
		"picture":         {"image/png", "\x89PNG\r\n\x1a\n", `it is "image/png"`},
		"huge pdf":        {"application/pdf", "%PDF-" + strings.Repeat("x", maxPDF), "larger than the limit"},
	} {
		tool, _ := site(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.kind)
			_, _ = io.WriteString(w, c.body)
		})
		if text, err := call(t, tool, fetchArguments{URL: " <http://site.test/a b?q=c d> "}); !strings.Contains(fmt.Sprint(text, err), c.want) {
			t.Errorf("%s: got %.200q, %v", name, text, err)
		}
	}
}

func TestEveryHopIsGuarded(t *testing.T) {
	var reached atomic.Int32
	tool, guard := site(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "site.test" || r.Referer() != "" {
			reached.Add(1)
		}
		switch to := r.URL.Query().Get("to"); {
		case r.URL.Path == "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case to != "":
			http.Redirect(w, r, to, http.StatusFound)
		default:
			http.Error(w, "gone fishing", http.StatusNotFound)
		}
	})
	denied, _ := netguard.ParseRule("denied.test")
	guard.Deny = []netguard.Rule{denied}
	for _, address := range []string{"http://inside.test", "http://site.test?to=http://inside.test/", "http://site.test?to=http://DENIED.test./", "inside.test:8080/a"} {
		_, err := call(t, tool, fetchArguments{URL: address})
		if _, refused := errors.AsType[*netguard.RefusedError](err); !refused {
			t.Errorf("%s: %v", address, err)
		}
	}
	for address, want := range map[string]string{
		"http://site.test/loop": "redirects more", "http://site.test?to=/missing": `404 Not Found: "gone fishing`,
		"ftp://site.test/a": "only http", "http://site.test?to=ftp://site.test/a": "only http", "": "only http",
	} {
		if _, err := call(t, tool, fetchArguments{URL: address}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", address, err)
		}
	}
	if reached.Load() != 0 {
		t.Error("a refused host, or a Referer, got through")
	}
}

func TestPartsAddUpToOneDownload(t *testing.T) {
	whole := strings.Repeat("日本語 é ", 3000) + strings.Repeat("a line\n", 3000)
	var downloads atomic.Int32
	tool, _ := site(t, func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = io.WriteString(w, whole)
	})
	var got strings.Builder
	for more := true; more; {
		text, err := call(t, tool, fetchArguments{"http://site.test", got.Len()})
		if err != nil || len(text) > partBytes+200 {
			t.Fatal(len(text), err)
		}
		_, text, _ = strings.Cut(text, ":\n\n")
		part, footer, found := strings.Cut(text, "\n\n(")
		got.WriteString(part)
		if more = found; more && !strings.HasSuffix(footer, fmt.Sprintf("offset %d.)", got.Len())) {
			t.Fatal(footer)
		}
	}
	if got.String() != whole || downloads.Load() != 1 {
		t.Errorf("read %d of %d bytes in %d downloads", got.Len(), len(whole), downloads.Load())
	}
	for _, offset := range []int{-1, len(whole)} {
		if _, err := call(t, tool, fetchArguments{"http://site.test", offset}); err == nil {
			t.Errorf("offset %d was taken", offset)
		}
	}
}

func TestEndlessCompressedBodyIsCut(t *testing.T) {
	tool, _ := site(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain")
		packed, block := gzip.NewWriter(w), []byte(strings.Repeat("a", 1<<16))
		for err := error(nil); err == nil; {
			_, err = packed.Write(block)
			err = errors.Join(err, packed.Flush(), http.NewResponseController(w).Flush())
		}
	})
	if text, err := call(t, tool, fetchArguments{"http://site.test", maxText - 3}); !strings.Contains(text, "\n\naaa\n\n(The rest is past") {
		t.Errorf("%.200q, %v", text, err)
	}
}

func TestMarkdown(t *testing.T) {
	base, _ := url.Parse("https://site.test/a/b")
	long := strings.TrimSpace(strings.Repeat("word ", 50))
	for page, want := range map[string]string{
		"<h2>A &amp; B</h2><p>one\n two<p>th<b>ree</b><br>four":                               "## A & B\n\none two\n\nthree\nfour",
		`see <a href="../c"> the <i>docs</i> </a>and <a href="javascript:x">this</a>`:         "see [the docs](https://site.test/c) and this",
		`<a href=/x><img src=y></a><h1></h1><li></li>text`:                                    "text",
		"<ol start=3><li><p>a<ul><li>b</ul><li>c</ol>":                                        "3. a\n\n  - b\n4. c",
		"<p>Run <code>x</code>:<pre><code>if a {\n  <b>b</b>\n}</code></pre>":                 "Run `x`:\n\n```\nif a {\n  b\n}\n```",
		"<table><tr><th>a<th>b<th>c<tr><td><p>1<td><td>3</table>":                             "a | b | c\n1 | | 3",
		`<nav>menu</nav><style>p{}</style><p hidden>no<p>yes<i style="display: none">no</i>`:  "yes",
		"<header>site</header><main><p>" + long + "</main><footer>legal</footer>":             long,
		"<svg><title/></svg>was <del>$9</del> 10<sup>3</sup>":                                 "was ~~$9~~ 10^3",
		strings.Repeat("<div>", 10_000) + "deep<script>no</script>":                           "deep",
		`<base href="https://other.test/d/"><a href=e><div>card</div><div>title</div></a> on`: "[card title](https://other.test/d/e) on",
	} {
		if _, got := markdown(page, base); got != want {
			t.Errorf("%.80q gives\n%q, not\n%q", page, got, want)
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("<main><ol><li><a href=x><pre>a</a><td><h1>b<sup></table>")
	f.Fuzz(func(t *testing.T, page string) {
		if _, text := markdown(strings.ToValidUTF8(page, ""), &url.URL{Scheme: "http", Host: "a"}); !utf8.ValidString(text) || len(text) > 10*len(page) {
			t.Errorf("%q", text)
		}
	})
}

func TestSearch(t *testing.T) {
	const query = "a&count=9 #東京"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch q := r.URL.Query(); {
		case r.URL.Path == "/moved/res/v1/web/search":
			http.Redirect(w, r, "/res/v1/web/search?"+r.URL.RawQuery, http.StatusFound)
		case q.Get("q") != query:
			w.WriteHeader(http.StatusBadRequest)
		case r.URL.Path == "/res/v1/web/search" && r.Header.Get("X-Subscription-Token") == "key" && q.Get("count") == "1" && q.Get("freshness") == "pw":
			_, _ = io.WriteString(w, `{"web":{"results":[{"title":"A &amp; B","url":"https://a.test","description":"x <strong>y</strong>"}]}}`)
		case r.URL.Path == "/search" && q.Get("format") == "json" && q.Get("time_range") == "week":
			_, _ = io.WriteString(w, `{"results":[{"title":"A & B","url":"https://a.test","content":"x\ny"},{"title":"second"}]}`)
		case r.URL.Path == "/down/search":
			_, _ = io.WriteString(w, `{"results":[],"unresponsive_engines":[["one","timeout"]]}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	const found = "results:\n\n1. A & B\nhttps://a.test\nx y<nil>"
	for _, c := range []struct {
		engine Engine
		want   string
	}{
		{Brave(server.URL, "key"), found}, {SearXNG(server.URL + "/search/"), found},
		{Brave(server.URL, "wrong"), "web.search.api_key"}, {SearXNG(server.URL + "/html"), "search.formats"},
		{Brave(server.URL+"/moved", "key"), "302"}, {SearXNG(server.URL + "/down"), "did not answer"},
	} {
		if text, err := call(t, Search(c.engine), searchArguments{query, 1, "week"}); !strings.Contains(fmt.Sprint(text, err), c.want) {
			t.Errorf("%s: %q, %v", c.engine.endpoint, text, err)
		}
	}
}

func BenchmarkMarkdown(b *testing.B) {
	for name, piece := range map[string]string{"prose": `<p>Some <b>words</b> and <a href="/x">a link</a>.</p>`, "nested": "<li><ul></x>"} {
		page := strings.Repeat(piece, maxBody/len(piece))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				markdown(page, &url.URL{Scheme: "http", Host: "a"})
			}
		})
	}
}

func FuzzAddress(f *testing.F) {
	for _, text := range []string{"<a.test/b c?d e#f>", "//a.test:80", "file:///a", "http://u:p@[::1]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := parseURL(text); err == nil && (u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.Fragment != "") {
			t.Errorf("%q is read as %#v", text, u)
		}
	})
}

func FuzzDocument(f *testing.F) {
	f.Add([]byte("<meta charset=sjis>\x93\x8c\x00"), "text/html; charset=utf-16", 1)
	f.Fuzz(func(t *testing.T, data []byte, declared string, offset int) {
		text, err := decode(data, declared)
		part, _ := document{text: text}.part(offset)
		if err != nil || !utf8.ValidString(text+part) || strings.Contains(text, "\x00") {
			t.Errorf("got %q, of that %q, %v", text, part, err)
		}
	})
}
