package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestMatcher(t *testing.T) {
	for matcher, want := range map[string]string{
		`"*"`: "terminal file_editor mcp_a__b", `Terminal`: "terminal", `term`: "", `mcp_*`: "mcp_a__b", `mcp_.*`: "mcp_a__b",
		`terminal | file_editor`: "terminal file_editor", `[terminal, "mcp_a__*"]`: "terminal mcp_a__b", `/f\w+/`: "file_editor",
	} {
		m := load(t, write(t, "hooks:\n  before_tool:\n    command: x\n    matcher: "+matcher)).Hooks.BeforeTool[0].Matcher
		got := slices.DeleteFunc([]string{"terminal", "file_editor", "mcp_a__b"}, func(name string) bool { return !m.Matches(name) })
		if strings.Join(got, " ") != want {
			t.Errorf("%s matches %q", matcher, got)
		}
	}
}

func TestBadServersAndHooks(t *testing.T) {
	for text, want := range map[string]string{
		`mcp: {a: {}}`:                                           "needs a command or a url",
		`mcp: {a: {command: npx -y server}}`:                     "put its arguments under args",
		`mcp: {a: {command: x, url: "http://h"}}`:                "not with command",
		`mcp: {a: {type: sse, url: "http://h"}}`:                 "SSE",
		`mcp: {a: {url: h}}`:                                     "starts with http",
		`mcp: {a: {command: x, headers: {A: b}}}`:                "go with url",
		`mcp: {a__b: {command: x}}`:                              "a server's name",
		`mcp: {a: {command: x, roles: [admin]}}`:                 "expected member, guest",
		`mcp: {a: {command: x, env: {PATH: $PATH}}}`:             "with braces",
		`mcp: {a: {command: x, dir: missing}}`:                   "folder that exists",
		`hooks: {before_tool: [{matcher: x}]}`:                   "command: is needed",
		`hooks: {before_tool: [{command: x, matcher: "("}]}`:     "missing closing )",
		`hooks: {before_tool: [{command: x, matcher: ""}]}`:      "is empty",
		`hooks: {on_message: [{command: x, matcher: terminal}]}`: "picks tools",
	} {
		c, err := Load(write(t, "profiles: {default: {provider: echo}}\n"+text))
		if err == nil {
			err = c.Ready()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestServerSecrets(t *testing.T) {
	c := load(t, write(t, `mcp:
  a:
    command: x
    args: [--api-key, SECRET1, --token=SECRET2, "postgres://me:SECRET3@db/x", --name, plain]
    env: {PATH: "/a:/b", HOME: /nowhere, FILE: /usr/notes.json, KEY: /SECRET4}
  b: {type: streamable_http, url: "https://h/mcp?api_key=SECRET5&mode=plain", headers: {Authorization: Bearer SECRET6}}`))
	a, b := c.MCP["a"], c.MCP["b"]
	got := slices.DeleteFunc(append(a.Secrets(), b.Secrets()...), func(s string) bool { return s == "" })
	slices.Sort(got)
	equal(t, strings.Join(slices.Compact(got), " "), "/SECRET4 SECRET1 SECRET2 SECRET3 SECRET5 SECRET6")
}
