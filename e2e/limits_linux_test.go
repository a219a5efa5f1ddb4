package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// memoryCap is all that paws may allocate in these tests, in MiB. Wherever it can be, the input is
// larger than that or has no end, so only a refusal that comes early passes, on a machine of any speed.
const memoryCap = 256

func installCapped(t *testing.T) *installation {
	t.Parallel()
	paws := install(t)
	if !raceDetector() { // which needs many times the memory
		paws.wrapper = []string{"/bin/sh", "-c", fmt.Sprintf(`ulimit -S -d %d && exec "$@"`, memoryCap<<10), "sh"}
	}
	return paws
}

// endless repeats a text for ever.
type endless struct{ text, rest string }

func (e *endless) Read(p []byte) (n int, err error) {
	for n < len(p) {
		e.rest = cmp.Or(e.rest, e.text)
		copied := copy(p[n:], e.rest)
		n, e.rest = n+copied, e.rest[copied:]
	}
	return n, nil
}

// huge makes a file of 4 GiB that starts with a text and takes no room.
func (in *installation) huge(path, start string) string {
	in.must(os.Truncate(in.write(path, start), 4<<30))
	in.t.Cleanup(func() { _ = os.Remove(path) }) // before the data folder is searched for secrets
	return path
}

// serveEndless returns the address of a server whose answers never end.
func serveEndless(t *testing.T, kind, start, rest string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(start), &endless{text: rest})) // until the client hangs up
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// refuses requires the answer to name the limit, and logs how long it took.
func (in *installation) refuses(what, want string, answer func() string) {
	in.t.Helper()
	began := time.Now()
	if got := answer(); !strings.Contains(got, want) {
		in.t.Errorf("%s gave %.300q, without %q", what, got, want)
	}
	in.t.Logf("%s: %v", what, time.Since(began).Round(time.Millisecond))
}

func (in *installation) commandRefuses(what, want, input string, args ...string) {
	in.t.Helper()
	in.refuses(what, want, func() string {
		r := in.run(input, args...)
		if r.code != 1 {
			in.t.Errorf("%s ended paws with %d", what, r.code)
		}
		return r.stdout + r.stderr
	})
}

func TestLimitsOfTheConfig(t *testing.T) {
	paws := installCapped(t)
	config := filepath.Join(paws.home, "config.yaml")
	paws.env = append(paws.env, "PAWS_CONFIG="+config)
	paws.huge(config, "owners: []\n")
	paws.commandRefuses("a huge config", "1 MiB", "", "serve")

	many := func(name string) string { return strings.TrimSuffix(strings.Repeat("*"+name+",", 100), ",") }
	paws.write(config, fmt.Sprintf("profiles:\n  a: &a {model: m}\n  b: &b {<<: [%s]}\n  c: &c {<<: [%s]}\n  d: &d {<<: [%s]}\n  e: &e {<<: [%s]}\n  f: {<<: [%s]}\n",
		many("a"), many("b"), many("c"), many("d"), many("e")))
	paws.commandRefuses("aliases that multiply", "expand", "", "serve")
	paws.write(config, "owners: "+strings.Repeat("[", 900_000))
	paws.commandRefuses("deep nesting", "depth", "", "serve")
	paws.write(config, "profiles: {default: {provider: echo, model: '${MODEL}'}}")
	paws.huge(filepath.Join(paws.home, ".env"), "MODEL=a")
	paws.commandRefuses("a huge .env", "1 MiB", "", "serve")
}

func TestLimitsOfCommands(t *testing.T) {
	paws := installCapped(t)
	paws.useModel(repeat)
	paws.commandRefuses("a huge piped line", "4 MiB", strings.Repeat("a", memoryCap<<20), "chat")
	paws.commandRefuses("a long task", "16 KiB", "", "tasks", "add", "--at", "in 1h", strings.Repeat("a", 17<<10))
	paws.commandRefuses("endless prices", "16 MiB", "", "prices", "update", "--url", serveEndless(t, "application/json", `[{"id":"`, "aaaaaaaa"))
	paws.commandRefuses("a huge file for a backup", "no backup", "", "restore", paws.huge(filepath.Join(paws.home, "backup.zip"), "PK\x03\x04"))
}

func TestLimitsOfAModelsAnswer(t *testing.T) {
	paws := installCapped(t)
	for what, url := range map[string]string{
		"an endless event": serveEndless(t, "text/event-stream", `data: {"id":"`, "aaaaaaaa"),
		"an endless body":  serveEndless(t, "application/json", `{"id":"`, "aaaaaaaa"),
		"an endless text":  serveEndless(t, "text/event-stream", "", `data: {"choices":[{"delta":{"content":"`+strings.Repeat("a", 4000)+`"}}]}`+"\n\n"),
	} {
		paws.set("profiles.default", `{provider: openai-compatible, base_url: %q, model: fake}`, url)
		paws.commandRefuses(what, "too l", "hello\n", "chat")
	}
}

func TestLimitsOfTheAPI(t *testing.T) {
	paws := installCapped(t)
	paws.useModel(holdFirst(make(chan struct{}), repeat))
	port := paws.useAPI()
	paws.useSlack()
	paws.set("http.webhooks", `{builds: {chat: "slack:C1"}}`)
	serve := port.serve()
	events := port.create("{}") + "/events"
	for _, path := range []string{events, "/webhooks/builds"} {
		paws.refuses("an endless body", "8192 KiB", func() string { return port.postEndless(path) })
	}
	post := func(body string) func() string {
		return func() string { return fmt.Sprint(port.try("POST "+events, body)) }
	}
	paws.refuses("a long text", "128 KiB", post(userSays(strings.Repeat("a", 7<<20), true)))
	paws.refuses("deep nesting", "not JSON", post(`{"a":`+strings.Repeat("[", 7<<20)))
	paws.refuses("many pictures", "20 pictures", post(`{"content":[{"type":"image","image_urls":[`+strings.Repeat(`"",`, 20)+`""]}]}`))
	paws.refuses("many values", "100000", post(`{"content":[`+strings.Repeat(`{},`, 2<<20)+`{}]}`))
	for range 500 {
		post(userSays("wait", true))()
	}
	paws.refuses("many waiting messages", "too many", func() string { post(userSays("wait", true))(); return post(userSays("wait", true))() })
	t.Log("peak KiB:", serve.memoryKiB("VmHWM"))
}

// postEndless returns the refusal, which the server may hang up on before it can be read.
func (p apiPort) postEndless(path string) (reply string) {
	p.in.await("a reply to an endless body", func() bool {
		request, err := http.NewRequestWithContext(p.in.t.Context(), http.MethodPost, p.url+path, &endless{text: "        "})
		p.in.must(err)
		request.Header.Set("X-Session-API-Key", apiKey)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		reply = string(text)
		return err == nil
	})
	return reply
}

// replyTo returns the first reply to a message, and leaves the chat idle.
func (c slackChat) replyTo(m fakeslack.Message) func() string {
	return func() string {
		before := len(c.replies())
		m.User = slackOwner
		c.Post(m)
		reply := c.await(before + 1)[before]
		c.ask(slackOwner, "anything else?", "anything else?")
		return reply
	}
}

func TestLimitsOfAMessage(t *testing.T) {
	paws := installCapped(t)
	paws.useModel(func(r fakemodel.Request) fakemodel.Answer { return fakemodel.Answer{Text: r.LastUser()} })
	chat := paws.useSlack()
	serve := paws.serve()
	paws.refuses("a long text", "128 KiB", chat.replyTo(fakeslack.Message{Text: strings.Repeat("a", 129<<10)}))
	files := `{"files": [` + strings.Repeat(`{"id": "F1"},`, 20) + `{"id": "F1"}]}`
	paws.refuses("many files", "limit is 20", chat.replyTo(fakeslack.Message{Text: "see", Extra: files}))
	paws.refuses("a huge file", "50 MiB", chat.replyTo(fakeslack.Message{Text: "see", Extra: `{"files": [{"id": "F1", "size": 4000000000}]}`}))

	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	part, err := archive.Create("word/document.xml")
	paws.must(err)
	_, err = io.CopyN(part, &endless{text: "        "}, 65<<20)
	paws.must(err)
	paws.must(archive.Close())
	paws.refuses("a document that expands", "64 MiB", chat.replyTo(fakeslack.Message{Text: "see", File: &fakeslack.File{Name: "a.docx", Body: bomb.Bytes()}}))
	t.Log("peak KiB:", serve.memoryKiB("VmHWM"))
}

func TestLimitsOfTools(t *testing.T) {
	paws := installCapped(t)
	page := serveEndless(t, "text/html", "<p>", "some words ")
	calls := map[string]fakemodel.Answer{
		"edit":  callWith("file_editor", map[string]any{"command": "insert", "path": "huge.txt", "insert_line": 0, "new_str": "a"}),
		"send":  callWith("send_file", map[string]any{"path": "huge.txt"}),
		"shell": callBash("yes $(seq 1000)"),
		"skill": callTool("use_tool", `{"name": "skill", "arguments": {"skill": "big", "file": "huge.txt"}}`),
		"mcp":   callTool("use_tool", `{"name": "mcp_endless"}`),
		"page":  callTool("use_tool", `{"name": "web_fetch", "arguments": {"url": "`+page+`"}}`),
		"pdf":   callTool("use_tool", `{"name": "web_fetch", "arguments": {"url": "`+serveEndless(t, "application/pdf", "%PDF-1.4", "        ")+`"}}`),
		"hook":  callTool("memory", `{}`),
	}
	paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		words := strings.Fields(r.LastUser())
		switch last := r.Last(); {
		case last.Role == "tool":
			return fakemodel.Answer{Text: last.Text[max(0, len(last.Text)-250):]}
		case calls[words[len(words)-1]].Calls != nil:
			return calls[words[len(words)-1]]
		}
		return repeat(r)
	})
	chat := paws.useSlack()
	paws.set("sandbox.network.allow", `["127.0.0.1"]`)
	paws.set("mcp.endless", `{command: /bin/cat, args: [/dev/zero]}`)
	paws.set("hooks.before_tool", `[{matcher: memory, command: "yes", fail_closed: true}]`)
	paws.huge(filepath.Join(chat.workspace(), "huge.txt"), "text")
	paws.huge(filepath.Join(chat.workspace(), "AGENTS.md"), "Be brief.")
	paws.write(filepath.Join(paws.dataDir, "skills/big/SKILL.md"), "---\nname: big\ndescription: Big.\n---\nRead huge.txt.")
	paws.huge(filepath.Join(paws.dataDir, "skills/big/huge.txt"), "text")
	serve := paws.serve()
	for what, want := range map[string]string{
		"edit": "10 MiB", "send": "50 MiB", "skill": "1 MiB", "mcp": "32 MiB", "page": "offset", "pdf": "20 MiB", "hook": "1 MiB",
	} {
		paws.refuses(what, want, chat.replyTo(fakeslack.Message{Text: what}))
	}
	chat.needNamespaces()
	paws.refuses("shell", "output limit", chat.replyTo(fakeslack.Message{Text: "shell"}))
	t.Log("peak KiB:", serve.memoryKiB("VmHWM"))
}
