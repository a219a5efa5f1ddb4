package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func TestBrowserInAChat(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><button onclick="this.textContent = 'Pressed'">Press</button>`)
	}))
	t.Cleanup(site.Close)
	// A rule by name alone keeps the guard from looking up any other.
	host := strings.Replace(site.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	paws := install(t)
	paws.set("sandbox.network", "{allow: [%q], only: [%[1]q]}", host)
	paws.useModel(callsByName(map[string]fakemodel.Answer{
		"open":  callOnDemand("browser", map[string]any{"action": "navigate", "url": "http://" + host}),
		"press": callOnDemand("browser", map[string]any{"action": "click", "element": 1}),
		"look":  callOnDemand("browser", map[string]any{"action": "screenshot"}),
		"send":  callWith("send_file", map[string]any{"path": "screenshots/page.png"}),
	}))
	chat := paws.useSlack()
	paws.set("bridges.slack.allow", "[UMEMBER]")
	serve := paws.serve()
	if status := chat.ask(slackOwner, "!status", "Browser: "); strings.Contains(status, "Browser: off") {
		sandboxtest.Lacks(t, status)
	}
	chat.ask("UMEMBER", "open", "there is no tool")
	chat.Post(fakeslack.Message{Channel: "CGROUP", User: slackOwner, Text: fakeslack.Mention + " open"})
	chat.awaitQuestion("CGROUP", host)

	chat.ask(slackOwner, "open", "[1 button Press]")
	chat.ask(slackOwner, "press", "[1 button Pressed]")
	chat.ask(slackOwner, "look", "with 1 images")
	chat.ask(slackOwner, "send", "Sent.")
	if file := chat.awaitFile(); !strings.HasPrefix(string(file.Body), "\x89PNG") {
		t.Errorf("%s holds %.20q", file.Name, file.Body)
	}
	if _, err := os.Stat(filepath.Join(paws.dataDir, "browser", filepath.Base(chat.workspace()), "Default")); err != nil {
		t.Error("no profile: ", err)
	}

	serve.kill()
	serve = paws.serve()
	chat.ask(slackOwner, "press", "no page is open")
	chat.ask(slackOwner, "open", "[1 button Press]")
	chat.ask(slackOwner, "!stop", "")
	chat.ask(slackOwner, "press", "no page is open")
	serve.stop()
}

func TestBrowserIsOffWithoutItsGuards(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"sh", `{mode: "off"}`, "Browser: off, as it needs the sandbox's tier namespaces"},
		{"sh", `{network: {offline: true}}`, "Browser: off"},
		{"./missing", `{}`, "browser.program"},
	} {
		paws := install(t)
		paws.set("profiles.default.provider", "echo")
		paws.set("browser.program", "%s", c[0])
		paws.set("sandbox", "%s", c[1])
		if r := paws.run("/status\n", "chat"); !strings.Contains(r.stdout+r.stderr, c[2]) {
			t.Errorf("%s: %+v", c, r)
		}
	}
}
