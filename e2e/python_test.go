package e2e

import (
	"fmt"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func TestPythonInAChat(t *testing.T) {
	t.Parallel()
	sleep := sandboxtest.NewSleeper()
	code := func(text string) fakemodel.Answer { return callOnDemand("python", map[string]any{"code": text}) }
	paws := install(t)
	paws.useModel(callsByName(map[string]fakemodel.Answer{
		"start": code(fmt.Sprintf("import subprocess\nx = 6\nchild = subprocess.Popen(%q.split())", sleep)),
		"use":   code("x * 7"),
		"plot":  code("import matplotlib.pyplot as plt\nplt.plot([x, 1])\nplt.show()"),
		"send":  callWith("send_file", map[string]any{"path": "figures/figure-1.png"}),
	}))
	chat := paws.useSlack()
	paws.set("bridges.slack.allow", "[UMEMBER]")
	serve := paws.serve()
	chat.needNamespaces()
	if got := chat.ask(slackOwner, "start", "result"); strings.Contains(got, "no tool") {
		sandboxtest.Lacks(t, got)
	}
	chat.ask(slackOwner, "use", ": 42")
	chat.ask("UMEMBER", "use", "there is no tool")
	chat.Post(fakeslack.Message{Channel: "CGROUP", User: slackOwner, Text: fakeslack.Mention + " use"})
	chat.awaitQuestion("CGROUP", "x * 7")

	sleep.Await(t, 1)
	chat.say("!stop")
	sleep.Await(t, 0)
	chat.ask(slackOwner, "start", "variables are gone")
	if got := chat.ask(slackOwner, "plot", "result"); strings.Contains(got, "ModuleNotFoundError") {
		sandboxtest.Lacks(t, got)
	}
	chat.ask(slackOwner, "send", "Sent.")
	if file := chat.awaitFile(); !strings.HasPrefix(string(file.Body), "\x89PNG") {
		t.Errorf("%s holds %.20q", file.Name, file.Body)
	}
	sleep.Await(t, 1)
	serve.kill()
	sleep.Await(t, 0)
}
