package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/fake/fakeslack"
)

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
