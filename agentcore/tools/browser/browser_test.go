package browser_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/netguard"
	"paws/agentcore/sandbox/sandboxtest"
	"paws/agentcore/tools/browser"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// user has browsers that can reach one site, which serves the pages by their paths. No name resolves.
type user struct {
	*browser.Browsers
	t              *testing.T
	env            agentcore.Env
	site, profiles string
}

type args map[string]any

func newUser(t *testing.T, options browser.Options, pages map[string]string) user {
	var err error
	if options.Program, err = browser.Find(""); err != nil {
		sandboxtest.Lacks(t, err)
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[r.URL.Path]
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch {
		case r.URL.Path == "/silent":
			<-r.Context().Done()
		case r.URL.Path == "/download":
			w.Header().Set("Content-Disposition", "attachment; filename=downloaded.bin")
		case r.URL.Path == "/redirect":
			http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
		case r.URL.Path == "/echo":
			page = "query " + r.URL.RawQuery + " cookies " + r.Header.Get("Cookie") + "."
		case !ok:
			http.NotFound(w, r)
		}
		fmt.Fprint(w, page)
	}))
	t.Cleanup(site.Close)
	rule, err := netguard.ParseRule(site.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	guard := &netguard.Guard{Allow: []netguard.Rule{rule}, Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
		t.Error("the browser asked for", host)
		return nil, errors.New("no such host")
	}}
	spool := t.TempDir()
	options.Keep = func(fill func(io.Writer) error) (string, error) {
		file, err := os.CreateTemp(spool, "")
		if err != nil {
			return "", err
		}
		return file.Name(), errors.Join(fill(file), file.Close())
	}
	options.Sandbox, options.Profiles = sandboxtest.New(t, sandbox.Options{Tier: sandbox.Namespaces, Guard: guard}), t.TempDir()
	u := user{browser.New(options), t, agentcore.Env{Conversation: 1, Workspace: t.TempDir()}, site.URL, options.Profiles}
	t.Cleanup(func() { _ = u.Close() })
	return u
}

func (u user) try(ctx context.Context, a args) (agentcore.Output, error) {
	text, _ := json.Marshal(a)
	return u.Tool().Run(ctx, u.env, text)
}

// do requires the answer to hold a pattern. An error is one that starts with "error: ".
func (u user) do(a args, pattern string) string {
	u.t.Helper()
	output, err := u.try(u.t.Context(), a)
	if err != nil {
		output.Text = "error: " + err.Error()
	}
	if !regexp.MustCompile(`(?s)`+pattern).MatchString(output.Text) || (err != nil) != strings.HasPrefix(pattern, "error: ") {
		u.t.Errorf("%v\n got %.2000q\nwant %q", a, output.Text, pattern)
	}
	return output.Text
}

func (u user) open(path, pattern string) string {
	u.t.Helper()
	return u.do(args{"action": "navigate", "url": u.site + path}, pattern)
}

func (u user) click(element int, pattern string) {
	u.t.Helper()
	u.do(args{"action": "click", "element": element}, pattern)
}

func (u user) fill(element int, text, pattern string) {
	u.t.Helper()
	u.do(args{"action": "type", "element": element, "text": text}, pattern)
}

func (u user) read(pattern string) { u.t.Helper(); u.do(args{"action": "read"}, pattern) }

const form = `<title>Shop</title><h1>Order</h1><p hidden>unseen</p><p>See <a href=/echo?link target=_blank><b>the</b> list</a>.
<form action=/echo><input name=q value=old placeholder=Search><input type=password name=p value=hunter2><input type=hidden name=h value=1>
<select name=s><option value=r>Red<option value=g>Green</select><input type=checkbox name=c><input type=date name=d><button disabled>Off</button></form>
<button onclick="this.textContent = 'trusted ' + event.isTrusted">Press</button><input type=file name=f>
<table><tr><td>a<td>b</table><pre>x
  y</pre><div id=host></div><iframe srcdoc="<button onclick=this.remove()>Framed</button>"></iframe>
<script>host.attachShadow({mode: 'open'}).innerHTML = 'shaded'; JSON.stringify = getComputedStyle = null</script>`

func TestReadsAndActs(t *testing.T) {
	t.Parallel()
	var long strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&long, "<p>line %d", i)
	}
	u := newUser(t, browser.Options{}, map[string]string{"/": form, "/long": long.String(),
		"/odd": "<form><input name=matches><input name=childNodes></form><div contenteditable>old <b>text</b></div>"})
	u.read("error: no page is open")
	want := "Shop <" + u.site + `/>
# Order
See [1 link the list].
[2 text "Search" = "old"][3 password "p" = (hidden)] [4 select "s" = "Red" of "Red | Green"][5 checkbox "c"][6 date "d"][7 button disabled Off]
[8 button Press][9 file "f"]
| a | b
x
  y
shaded
[10 button Framed]`
	u.open("/", "^"+regexp.QuoteMeta(want)+"$")
	u.do(args{"action": "back"}, "error: there is no earlier page")
	u.click(8, `\[8 button trusted true\]`)
	u.click(10, "shaded$")
	u.click(10, "error: the page has no element 10")
	u.click(7, "error: element 7 is disabled")
	u.click(9, "error: files cannot be uploaded")
	u.fill(8, "a", "error: element 8 takes no text")
	u.fill(4, "blue", `error: .*only: Red \| Green`)
	u.fill(4, "green", `= "Green"`)
	u.fill(6, "tomorrow", "error: .*needs a date")
	u.fill(6, "2030-01-02", `= "2030-01-02"`)
	u.fill(3, "", `\[3 password "p"\]`)
	u.click(5, `"c" checked`)
	u.click(1, "query link")
	u.do(args{"action": "back"}, "# Order")
	u.open("/odd", `\[2 text "childNodes"\]`)
	u.fill(3, "new", `\[3 textbox new\]`)
	u.open("/missing", "status 404")

	u.open("/long", `\nline 0\n.*\(page 1 of 4\)$`)
	lines := 0
	for page := range 4 {
		lines += strings.Count(u.do(args{"action": "read", "page": page + 1}, `^.{1000}`), "\nline ")
	}
	if lines != 3000 {
		t.Errorf("the pages hold %d lines", lines)
	}
	u.do(args{"action": "read", "page": 5}, "error: the text ends with page 4")
}

func TestScreenshotsAndProfiles(t *testing.T) {
	t.Parallel()
	u := newUser(t, browser.Options{Max: 1}, map[string]string{"/": `<body style="margin: 0"><form action=/echo style="height: 800px; margin: 0">
		<input name=q value=old></form><div style="height: 800px; background: #f00"></div><script>document.cookie = 'me=1; max-age=999'</script>`})
	u.open("/", "old")
	output, err := u.try(t.Context(), args{"action": "screenshot", "page": 2})
	if err != nil || output.Text != "Saved as screenshots/page.png" || len(output.Images) != 1 {
		t.Fatalf("%+v, %v", output, err)
	}
	for _, path := range []string{output.Images[0].Path, u.env.Workspace + "/screenshots/page.png"} {
		data, _ := os.ReadFile(path)
		picture, err := png.Decode(strings.NewReader(string(data)))
		if err != nil {
			t.Fatal(err)
		}
		if r, g, _, _ := picture.At(640, 400).RGBA(); r != 0xffff || g != 0 || picture.Bounds().Dx() != 1280 {
			t.Errorf("%s is not of the second screen", path)
		}
	}
	u.do(args{"action": "type", "element": 1, "text": `é"');`, "submit": true}, `query q=%C3%A9%22%27%29%3B cookies me=1\.`)

	thread := u
	thread.env.Conversation = 2
	thread.read("error: no page is open")
	thread.open("/echo?thread", `cookies me=1\.`)
	u.Stop(2)
	thread.read("error: no page is open")
	u.read("query q=")

	other := u
	other.env.Conversation, other.env.Workspace = 3, t.TempDir()
	other.open("/echo", `cookies \.`)
	u.read("error: no page is open") // its browser has made room
	u.open("/echo", `cookies me=1\.`)
}

func TestKeepsToTheWeb(t *testing.T) {
	t.Parallel()
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a private server was reached") }))
	t.Cleanup(private.Close)
	u := newUser(t, browser.Options{}, map[string]string{"/": fmt.Sprintf(`Start <a href="file:///workspace/">profile</a><a href=/download>file</a>
		<img src=%q><iframe src="file:///workspace/"></iframe><script>fetch(%[1]q); new WebSocket(%[1]q.replace('http', 'ws'))</script>`, private.URL)})
	for _, address := range []string{"file:///workspace/", " FILE:/workspace", "/workspace", "view-source:file:///workspace/", "chrome://version", "javascript:alert(1)", "data:text/html,a", ""} {
		u.do(args{"action": "navigate", "url": address}, "error: .*http or https")
	}
	u.do(args{"action": "navigate", "url": private.URL}, "status 403.*not a public address")
	u.do(args{"action": "navigate", "url": private.Listener.Addr().String()}, "error: .*network guard")
	u.open("/redirect?"+private.URL, "not a public address")
	u.open("/redirect?file:///workspace/", "error: .*UNSAFE_REDIRECT")
	u.open("/", "Start")
	u.click(1, "Start")
	u.click(2, "cannot be downloaded")
	u.open("/download", "error: .*downloads no files")
	_ = u.Close()
	err := filepath.WalkDir(filepath.Dir(u.profiles), func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, "downloaded") {
			t.Error("there is " + path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestDialogsAndPopUps(t *testing.T) {
	t.Parallel()
	u := newUser(t, browser.Options{}, map[string]string{"/": `<script>alert('Hello'); onbeforeunload = e => e.preventDefault()</script>
		<button onclick="this.textContent = confirm('Sure?')">Ask</button><button onclick="window.open('/echo?pop')">Pop</button>
		<button onclick="f.click()">Upload</button><input type=file id=f hidden>`})
	u.open("/", `showed "Hello".*Ask`)
	u.click(1, `asked "Sure\?", and was told no.*button false`)
	u.do(args{"action": "click", "element": 1, "accept": true}, "button true")
	u.click(2, `pop-up was closed: http\S*/echo\?pop.*Pop`)
	u.click(3, "cannot be uploaded")
	u.open("/echo?left", "query left")
}

func TestHungPagesCostOneError(t *testing.T) {
	u := newUser(t, browser.Options{Timeout: 8 * time.Second}, map[string]string{"/": `<button onclick="for (;;);">Spin</button>`, "/slow": "Begun<img src=/silent>"})
	other := u
	other.env.Conversation = 2
	other.open("/slow", "took too long.*Begun")
	u.open("/", "Spin")
	u.click(1, "error: the page did not respond in time")
	u.open("/echo?again", "query again")
	other.read("Begun")

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := u.try(ctx, args{"action": "navigate", "url": u.site + "/silent"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a stopped call ends with %v", err)
	}
	u.read("error: no page is open")
}

func TestTabsAreBounded(t *testing.T) {
	t.Parallel()
	u := newUser(t, browser.Options{}, nil)
	for u.env.Conversation = 1; u.env.Conversation <= 9; u.env.Conversation++ {
		u.open(fmt.Sprint("/echo?", u.env.Conversation), "query")
	}
	u.env.Conversation = 1
	u.read("error: no page is open")
	u.env.Conversation = 2
	u.read("query 2")
}

func TestIdleBrowserEnds(t *testing.T) {
	t.Parallel()
	u := newUser(t, browser.Options{Idle: time.Millisecond}, nil)
	u.open("/echo", "query")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := u.try(t.Context(), args{"action": "read"}); err != nil && strings.Contains(err.Error(), "no page is open") {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the browser goes on: ", err)
		}
	}
	u.open("/echo", "query")
}
