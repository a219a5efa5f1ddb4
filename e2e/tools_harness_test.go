package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"paws/agentcore/sandbox/sandboxtest"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

func callWith(tool string, arguments map[string]any) fakemodel.Answer {
	text, _ := json.Marshal(arguments)
	return callTool(tool, string(text))
}

func callBash(command string) fakemodel.Answer {
	return callWith("terminal", map[string]any{"command": command, "timeout": 300})
}

// callsByName answers a message that ends in one of the names with that call, and repeats the result.
func callsByName(calls map[string]fakemodel.Answer) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Answer {
		last := r.Last()
		if last.Role == "tool" || len(last.Images) > 0 {
			return fakemodel.Answer{Text: fmt.Sprintf("result with %d images: %s", len(last.Images), last.Text)}
		}
		words := strings.Fields(last.Text)
		return calls[words[len(words)-1]]
	}
}

func callOnDemand(tool string, arguments map[string]any) fakemodel.Answer {
	return callWith("use_tool", map[string]any{"name": tool, "arguments": arguments})
}

// callsAsTold takes a message that ends in "call TOOL JSON" as that call, and repeats its result.
func callsAsTold(r fakemodel.Request) fakemodel.Answer {
	last := r.Last()
	if len(last.Images) > 0 {
		return fakemodel.Answer{Text: "saw " + last.Images[0][:len("data:image/png")]}
	}
	if last.Role == "tool" {
		return fakemodel.Answer{Text: "result: " + last.Text}
	}
	if at := strings.LastIndex(last.Text, "call "); at >= 0 {
		name, arguments, _ := strings.Cut(last.Text[at+len("call "):], " ")
		return callTool(name, arguments)
	}
	return fakemodel.Answer{Text: "heard: " + last.Text}
}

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
			return callBash(command)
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

// needNamespaces skips the test where the running paws has a weaker sandbox, or fails it in CI.
func (c slackChat) needNamespaces() {
	c.in.t.Helper()
	if status := c.ask(slackOwner, "!status", "Sandbox: "); !strings.Contains(status, "Sandbox: namespaces") {
		sandboxtest.Lacks(c.in.t, status)
	}
}

// awaitMessage waits for one of the bot's messages in a channel.
func (c slackChat) awaitMessage(channel, what string, matches func(fakeslack.Message) bool) (found fakeslack.Message) {
	c.in.t.Helper()
	c.in.await(what, func() bool {
		return slices.ContainsFunc(c.Replies(channel), func(m fakeslack.Message) bool { found = m; return matches(m) })
	})
	return found
}

func (c slackChat) awaitQuestion(channel, about string) fakeslack.Message {
	c.in.t.Helper()
	return c.awaitMessage(channel, "a question on "+about, func(m fakeslack.Message) bool {
		return slices.Contains(m.Labels(), "Approve") && strings.Contains(m.Text, about)
	})
}

func (c slackChat) awaitFile() *fakeslack.File {
	c.in.t.Helper()
	return c.awaitMessage(fakeslack.DirectChat(slackOwner), "a file", func(m fakeslack.Message) bool { return m.File != nil }).File
}
