package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// runsCommands answers a message that ends in one of the names by running that command, and repeats the result.
// Without the terminal it says so.
func runsCommands(commands map[string]string) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Answer {
		words := strings.Fields(r.LastUser())
		switch command := commands[words[len(words)-1]]; {
		case r.Last().Role == "tool":
			return fakemodel.Answer{Text: "result: " + r.Last().Text}
		case !slices.Contains(r.Tools, "terminal"):
			return fakemodel.Answer{Text: "no terminal"}
		default:
			arguments, _ := json.Marshal(map[string]any{"command": command, "timeout": 300})
			return fakemodel.Answer{Calls: []fakemodel.Call{{Name: "terminal", Arguments: string(arguments)}}}
		}
	}
}

// withShell starts paws on Slack with a model that runs commands, after configure has had its say.
func withShell(t *testing.T, commands map[string]string, configure func(*installation)) (*installation, slackChat, *process) {
	t.Parallel()
	paws := install(t)
	paws.useModel(runsCommands(commands))
	chat := paws.useSlack()
	configure(paws)
	serve := paws.serve()
	chat.needNamespaces()
	return paws, chat, serve
}

// ask has a user write in their direct chat, and waits for a new reply that holds some text.
func (c slackChat) ask(user, text, want string) string {
	c.in.t.Helper()
	before := len(c.Replies(fakeslack.DirectChat(user)))
	c.Say(user, text)
	return c.awaitText(user, before, want)
}

func (c slackChat) awaitText(user string, skip int, want string) (reply string) {
	c.in.t.Helper()
	c.in.await(fmt.Sprintf("a reply with %q", want), func() bool {
		replies := c.Replies(fakeslack.DirectChat(user))
		return slices.ContainsFunc(replies[min(skip, len(replies)):], func(m fakeslack.Message) bool {
			reply = m.Text
			return strings.Contains(reply, want)
		})
	})
	return reply
}

func TestStopEndsCommands(t *testing.T) {
	sleep := sandboxtest.NewSleeper()
	_, chat, serve := withShell(t, map[string]string{"background": string(sleep) + " &", "foreground": string(sleep)}, func(*installation) {})
	chat.ask(slackOwner, "background", "exit code 0")
	chat.say("foreground")
	sleep.Await(t, 2)
	chat.ask(slackOwner, "!stop", "top")
	sleep.Await(t, 0)

	chat.ask(slackOwner, "background", "exit code 0")
	sleep.Await(t, 1)
	chat.say("!stop")
	sleep.Await(t, 0)

	chat.ask(slackOwner, "background", "exit code 0")
	sleep.Await(t, 1)
	if serve.stop(); sleep.Count() != 0 {
		t.Error("a process outlives a clean shutdown")
	}
}

func TestKillInMidCommand(t *testing.T) {
	sleep := sandboxtest.NewSleeper()
	paws, chat, serve := withShell(t, map[string]string{"work": fmt.Sprintf("echo ran >>runs; %s & %[1]s", sleep)}, func(*installation) {})
	chat.say("work")
	sleep.Await(t, 2)
	serve.kill()
	sleep.Await(t, 0)
	paws.serve()
	chat.awaitText(slackOwner, 0, "unknown")
	if runs := paws.read(filepath.Join(chat.workspace(), "runs")); runs != "ran\n" || sleep.Count() != 0 {
		t.Errorf("runs: %q, with %d processes", runs, sleep.Count())
	}
}

func TestTerminalRightsAndSecrets(t *testing.T) {
	commands := map[string]string{"secret": `echo "length ${#DEPLOY_TOKEN} $DEPLOY_TOKEN"`, "ls": "ls"}
	_, chat, _ := withShell(t, commands, func(paws *installation) {
		paws.set("agent.confirm", "never")
		paws.set("bridges.slack.allow", "[UENGINEER, USUPPORT, UROOM]")
		paws.set("sandbox.terminal", `{accounts: ["slack:UENGINEER"], chats: ["slack:%s"]}`, fakeslack.DirectChat("UROOM"))
		paws.set("sandbox.secrets.DEPLOY_TOKEN", `{value: %q, chats: ["slack:%s", "slack:%s"]}`,
			paws.secret("deploy-0a1b2c3d"), fakeslack.DirectChat(slackOwner), fakeslack.DirectChat("UENGINEER"))
	})
	chat.ask(slackOwner, "secret", "length 15")
	chat.ask("UENGINEER", "secret", "length 0")
	chat.ask("UROOM", "ls", "exit code 0")
	chat.ask("USUPPORT", "ls", "no terminal")
}

func TestConfigWidensTheSandbox(t *testing.T) {
	open := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	t.Cleanup(open.Close)
	closed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a private server was reached") }))
	t.Cleanup(closed.Close)
	commands := map[string]string{"open": "curl -s --noproxy '' " + open.URL, "closed": "curl -s --noproxy '' " + closed.URL, "notes": "cat /notes/a"}
	_, chat, _ := withShell(t, commands, func(paws *installation) {
		commands["private"] = fmt.Sprintf("ls %s/config.yaml %s 2>/dev/null | wc -l | tr 0 Z", paws.home, paws.dataDir)
		paws.set("sandbox.network.allow", "[%q]", open.Listener.Addr())
		paws.set("sandbox.mounts", "[{path: %q, at: /notes}]", filepath.Dir(paws.write(paws.home+"/notes/a", "mounted")))
	})
	chat.ask(slackOwner, "open", "served")
	chat.ask(slackOwner, "closed", "not a public address")
	chat.ask(slackOwner, "notes", "mounted")
	chat.ask(slackOwner, "private", "Z\n")
}

func TestNoSandboxNoTerminal(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(runsCommands(map[string]string{"run": "echo $((6 * 7))"}))
	paws.set("sandbox.mode", "%s", map[bool]string{true: "seatbelt", false: "namespaces"}[runtime.GOOS == "linux"])
	if got := paws.output("run\n/status\n", "chat"); !strings.Contains(got, "no terminal") || !strings.Contains(got, "The terminal is off") {
		t.Errorf("got %q", got)
	}
	paws.set("sandbox.mode", `"off"`)
	if got := paws.output("/status\n", "chat"); !strings.Contains(got, "Sandbox: OFF") {
		t.Errorf("got %q", got)
	}
}

func TestBadSandboxConfig(t *testing.T) {
	t.Parallel()
	for section, want := range map[string]string{
		`{mode: of}`:                             "sandbox.mode",
		`{mode: docker}`:                         "sandbox.image",
		`{limits: {memory: 512}}`:                "with a unit",
		`{network: {allow: ["http://nas"]}}`:     "sandbox.network.allow[0]",
		`{mounts: [{path: .}]}`:                  "would show commands the config",
		`{mounts: [{path: missing}]}`:            "exists",
		`{secrets: {A: {value: long-enough-1}}}`: "sandbox.secrets.A.chats",
		`{terminal: {accounts: [U1]}}`:           "platform:id",
	} {
		paws := install(t)
		paws.set("profiles.default.provider", "echo")
		paws.set("sandbox", "%s", section)
		if r := paws.run("", "chat"); r.code == 0 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: %+v", section, r)
		}
	}
}
