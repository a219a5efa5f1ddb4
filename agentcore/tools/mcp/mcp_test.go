package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paws/agentcore"
	"paws/agentcore/sandbox/sandboxtest"
	"paws/agentcore/tools/mcp"
	"paws/internal/servicetest"
	"paws/llm"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		fmt.Println("[info] a banner, where none belongs")
		record("start")
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	m.Run()
}

func record(what string) {
	file, _ := os.OpenFile("record", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	fmt.Fprint(file, what, " ")
}

func testServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{Instructions: "Be kind.", PageSize: 3})
	add := func(name string, run func(arguments string) []sdk.Content) {
		server.AddTool(&sdk.Tool{Name: name, Description: "About " + name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: run(string(r.Params.Arguments)), IsError: name == "fail"}, nil
			})
	}
	text := func(value any) []sdk.Content { return []sdk.Content{&sdk.TextContent{Text: fmt.Sprint(value)}} }
	add("echo", func(arguments string) []sdk.Content { return text(arguments) })
	add("fail", func(string) []sdk.Content { return text("it broke") })
	add("pid", func(string) []sdk.Content { return text(os.Getpid()) })
	add("env", func(string) []sdk.Content { return text(os.Environ()) })
	add("long", func(string) []sdk.Content { return text(strings.Repeat("sesame-seed", 50_000)) })
	add("huge", func(string) []sdk.Content { return text(strings.Repeat("x", 33<<20)) })
	add("pictures", func(string) []sdk.Content {
		return []sdk.Content{&sdk.ImageContent{Data: []byte("good")}, &sdk.ImageContent{Data: []byte("bad")}, &sdk.AudioContent{Data: []byte("x")}}
	})
	add("spawn", func(string) []sdk.Content {
		return text(exec.CommandContext(context.Background(), "/bin/sh", "-c", os.Getenv("CHILD")).Start())
	})
	add("crash", func(string) []sdk.Content {
		record("crash")
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(3)
		return nil
	})
	return server
}

// client reaches a server as a model does, through an agent.
type client struct {
	*testing.T
	*mcp.Server
	policy agentcore.Policy
}

func connect(t *testing.T, options mcp.Options) *client {
	options.Name, options.Dir = "s", t.TempDir()
	options.Store = func(_ context.Context, picture []byte) (llm.Image, error) {
		if string(picture) == "bad" {
			return llm.Image{}, errors.New("it is damaged")
		}
		return llm.Image{Path: string(picture)}, nil
	}
	c := &client{T: t, Server: mcp.New(options)}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func own(t *testing.T, options mcp.Options) *client {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	options.Command, options.Args, options.Env = self, []string{"serve"}, append(options.Env, "GORACE=atexit_sleep_ms=0")
	return connect(t, options)
}

// try makes one call, or reads about a tool if there are no arguments.
func (c *client) try(name, arguments string) *agentcore.Draft {
	call := fmt.Sprintf(`{"name":%q}`, strings.TrimSuffix("mcp_s__"+name, "__"))
	if arguments != "" {
		call = strings.TrimSuffix(call, "}") + `,"arguments":` + arguments + "}"
	}
	agent, d := &agentcore.Agent{Tools: []agentcore.Tool{c.Tool()}, Policy: c.policy, ContextWindow: 1 << 20}, &agentcore.Draft{}
	d.Add(agentcore.Message{Text: "go"}, agentcore.Reply{Calls: []llm.ToolCall{{ID: "1", Name: agentcore.Dispatcher, Arguments: call}}})
	if agent.Resume(c.Context(), d, agentcore.Env{}); d.Status == agentcore.StatusRunning && len(d.Open) > 0 {
		if err := agent.Step(c.Context(), d, agentcore.Env{}, nil); err != nil {
			c.Error(err)
		}
	}
	return d
}

// expect requires a result that holds want, which begins with "error: " for a failure.
func (c *client) expect(name, arguments, want string) llm.Message {
	c.Helper()
	d := c.try(name, arguments)
	got := d.Messages[len(d.Messages)-1]
	if want, failed := strings.CutPrefix(want, "error: "); got.Role != llm.ToolResult || got.IsError != failed || !strings.Contains(got.Text, want) {
		c.Errorf("%s: want %q, got error=%t %.1000s", name, want, got.IsError, got.Text)
	}
	return got
}

func (c *client) record() string {
	text, _ := os.ReadFile(filepath.Join(c.Dir, "record"))
	return string(text)
}

func (c *client) pid() int {
	pid, err := strconv.Atoi(c.expect("pid", "{}", "").Text)
	if err != nil {
		c.Fatal(err)
	}
	return pid
}

func (c *client) awaitExit(pid int) {
	for deadline := time.Now().Add(time.Minute); syscall.Kill(pid, 0) == nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatal("the server is still running")
		}
	}
}

func TestCalls(t *testing.T) {
	t.Parallel()
	secrets := new(agentcore.Secrets)
	secrets.Add("sesame-seed")
	c := own(t, mcp.Options{Env: []string{"ONLY=this"}, Secrets: secrets, Offers: func(tool string) bool { return tool != "crash" }})
	if c.Tool(); c.record() != "" {
		t.Error("it started before its first use")
	}
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { c.expect("echo", fmt.Sprintf(`{"n":%d}`, i), fmt.Sprintf(`{"n":%d}`, i)) })
	}
	calls.Wait()
	if list := c.expect("", "", "mcp_s__spawn: About spawn\nSchema").Text; strings.Contains(list, "crash") || !strings.Contains(list, "Be kind.") {
		t.Error(list)
	}
	c.expect("echo", "", "About echo")
	c.expect("echo", `{"id":12345678901234567890,"summary":"kept","security_risk":"low"}`, `{"id":12345678901234567890,"summary":"kept"}`)
	c.expect("echo", `[1]`, "error: one JSON object")
	c.expect("env", "{}", "[ONLY=this GORACE=atexit_sleep_ms=0]")
	c.expect("fail", "{}", "error: it broke")
	for _, name := range []string{"crash", "ECHO", "a`b"} {
		c.expect(name, "{}", "error: no such tool")
	}
	if long := c.expect("long", "{}", "<secret-hidden>").Text; len(long) > 30_000 || strings.Contains(long, "sesame") {
		t.Errorf("%d bytes", len(long))
	}
	if images := c.expect("pictures", "{}", "left out: it is damaged").Images; len(images) != 1 || images[0].Path != "good" {
		t.Error(images)
	}
	if c.record() != "start " {
		t.Error(c.record())
	}
}

func TestApprovals(t *testing.T) {
	t.Parallel()
	c := own(t, mcp.Options{Confirm: func(tool string) bool { return tool == "crash" }})
	if asked := c.try("crash", `{"a":1}`).Approval; asked == nil || asked.Tool != "mcp_s__crash" || asked.Action != `{"a":1}` {
		t.Errorf("asked %+v", asked)
	}
	if c.policy.AllAssessed = true; c.try("echo", "{}").Approval == nil || c.record() != "" {
		t.Error("a call in a group ran unasked")
	}
	c.expect("", "", "mcp_s__echo")
}

func TestCrashIsOneErrorAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	c := own(t, mcp.Options{})
	if got := c.expect("crash", "{}", "error: may or may not").Text; !strings.Contains(got, "exit status 3") || !strings.Contains(got, "out of cheese") {
		t.Error(got)
	}
	pid := c.pid()
	_ = syscall.Kill(pid, syscall.SIGKILL)
	c.awaitExit(pid)
	c.expect("echo", "{}", "{}") // a death between calls costs nothing
	if c.record() != "start crash start start " {
		t.Error(c.record())
	}
	c.expect("huge", "{}", "error: more than 32 MiB")
	c.expect("echo", "{}", "{}")
}

func TestHangIsOneError(t *testing.T) {
	t.Parallel()
	c := own(t, mcp.Options{})
	pid := c.pid()
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	c.Timeout = 200 * time.Millisecond
	c.expect("echo", "{}", "error: did not answer in 200ms")
	if c.Timeout = time.Minute; c.pid() == pid {
		t.Error("the hung server was kept")
	}
	c.awaitExit(pid)
}

func TestServersThatNeverWork(t *testing.T) {
	t.Parallel()
	sleeper := sandboxtest.NewSleeper()
	c := connect(t, mcp.Options{Command: "sh", Args: []string{"-c", string(sleeper) + "; true"}, Timeout: 200 * time.Millisecond})
	c.expect("", "", "error: did not answer")
	sleeper.Await(t, 0)
	connect(t, mcp.Options{Command: "no-such-program"}).expect("", "", "error: not found")
	connect(t, mcp.Options{Command: "sh", Args: []string{"-c", "exit 127"}}).expect("", "", "error: gives it no PATH")
}

func TestServerThatStopsReadingInACall(t *testing.T) {
	t.Parallel()
	const script = `read -r _; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}}'
	read -r _; read -r _; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"t","inputSchema":{}}]}}'; exec sleep 300`
	c := connect(t, mcp.Options{Command: "sh", Args: []string{"-c", script}, Timeout: time.Second})
	c.expect("t", `{"a":"`+strings.Repeat("x", 1<<17)+`"}`, "error: did not answer")
}

func TestIdleServerStopsWithItsChildren(t *testing.T) {
	t.Parallel()
	sleeper := sandboxtest.NewSleeper()
	c := own(t, mcp.Options{Env: []string{"CHILD=exec " + string(sleeper)}})
	c.expect("spawn", "{}", "<nil>")
	sleeper.Await(t, 1)
	c.Idle = time.Millisecond
	pid := c.pid()
	c.awaitExit(pid)
	sleeper.Await(t, 0)
	c.expect("echo", "{}", "{}")
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		server := testServer()
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	restart()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the site") }))
	t.Cleanup(other.Close)
	var dropped atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/away":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case r.Header.Get("Authorization") != "Bearer token":
			w.WriteHeader(http.StatusUnauthorized)
		case r.ContentLength > 5000:
			dropped.Add(1)
			panic(http.ErrAbortHandler)
		default:
			handler.Load().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(site.Close)
	headers := map[string]string{"Authorization": "Bearer token"}
	c := connect(t, mcp.Options{URL: site.URL + "/private", Headers: headers})
	c.expect("echo", `{"n":1}`, `{"n":1}`)
	restart()
	c.expect("echo", `{"n":2}`, `{"n":2}`)
	if got := c.expect("echo", `{"a":"`+strings.Repeat("x", 5000)+`"}`, "error: may or may not").Text; dropped.Load() != 1 || strings.Contains(got, "private") {
		t.Errorf("sent %d times: %s", dropped.Load(), got)
	}
	c.expect("echo", `{"n":3}`, `{"n":3}`)
	connect(t, mcp.Options{URL: site.URL}).expect("", "", "error: Unauthorized")
	connect(t, mcp.Options{URL: site.URL + "/away", Headers: headers}).expect("", "", "error: redirects to another site")
}

func TestServerThatKnowsOnlyTheNewProtocol(t *testing.T) {
	t.Parallel()
	server := testServer()
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, r sdk.Request) (sdk.Result, error) {
			if method == "initialize" {
				return nil, errors.New("no handshakes")
			}
			return next(ctx, method, r)
		}
	})
	site := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(site.Close)
	connect(t, mcp.Options{URL: site.URL}).expect("echo", `{"n":1}`, `{"n":1}`)
}

func npm(t *testing.T, program string, args ...string) *client {
	t.Parallel()
	command := filepath.Join(servicetest.Setting(t, "PAWS_NPM"), "node_modules", ".bin", program)
	return connect(t, mcp.Options{Command: command, Args: args, Env: []string{"PATH=" + os.Getenv("PATH"), "GIVEN=yes"}})
}

func TestServerEverything(t *testing.T) {
	c := npm(t, "mcp-server-everything")
	t.Logf("the catalogue has %d bytes", len(c.expect("", "", "mcp_s__get-sum").Text))
	c.expect("get-sum", `{"a":2,"b":40}`, "42")
	c.expect("get-sum", `{"a":"two"}`, "error: nvalid")
	c.expect("get-structured-content", `{"location":"Chicago"}`, "temperature")
	c.expect("get-resource-links", `{"count":1}`, "(A link to ")
	c.expect("get-resource-reference", `{}`, "Resource 1")
	if images := c.expect("get-tiny-image", "{}", "(A picture.)").Images; len(images) != 1 || !strings.HasPrefix(images[0].Path, "\x89PNG") {
		t.Errorf("%d pictures", len(images))
	}
	if env := c.expect("get-env", "{}", `"GIVEN": "yes"`).Text; strings.Contains(env, "PAWS_NPM") || strings.Contains(env, `"HOME"`) {
		t.Error("it got more than was named")
	}
}

func TestServerFilesystem(t *testing.T) {
	folder := t.TempDir()
	c := npm(t, "mcp-server-filesystem", folder)
	t.Logf("the catalogue has %d bytes", len(c.expect("", "", "mcp_s__write_file").Text))
	c.expect("write_file", fmt.Sprintf(`{"path":%q,"content":"héllo"}`, folder+"/a.txt"), "")
	if text, err := os.ReadFile(folder + "/a.txt"); string(text) != "héllo" {
		t.Errorf("%q, %v", text, err)
	}
	c.expect("read_text_file", fmt.Sprintf(`{"path":%q}`, folder+"/a.txt"), "héllo")
	c.expect("list_directory", fmt.Sprintf(`{"path":%q}`, t.TempDir()), "error: denied")
}
