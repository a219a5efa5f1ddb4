package app

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/llm"
)

const rightsConfig = `
owners: ["slack:UOWNER1"]
profiles: {default: {provider: echo}, other: {provider: echo}}
bridges:
  slack: {bot_token: xoxb-not-a-token, app_token: xapp-not-a-token, allow: [UMEMBER1, USHELL01]}
chats:
  "slack:CGROUP": {open: true}
  "slack:CTRUSTED": {open: true, trusted: true}
  "slack:CGRANTED": {open: true, trusted: true}
http: {listen: "127.0.0.1:0", api_key: a-key-of-the-port-0123456789}
browser: {program: "true"}
web: {guests: ["slack:CGRANTED"], search: {provider: brave, api_key: a-key-of-the-search}}
sandbox:
  terminal: {accounts: ["slack:USHELL01"], roles: ["slack:SOPS"], chats: ["slack:CGRANTED"]}
mcp:
  owners: {command: "true"}
  members: {command: "true", roles: [member]}
  listed: {command: "true", accounts: ["slack:USHELL01"], roles: ["slack:SOPS"], chats: ["slack:CGRANTED"]}
  all: {command: "true", roles: [guest]}
  there: {command: "true", roles: [guest], chats: ["slack:CGRANTED"]}
`

// The sets of tools, as docs/tools.md and docs/mcp.md give them.
const (
	forGuests  = "finish send_message mcp_all "
	forWeb     = "web_fetch web_search "
	scheduling = "schedule_task manage_tasks "
	forMembers = forGuests + forWeb + scheduling + "file_editor send_file memory skill delegate think task_tracker mcp_members "
	forShells  = forMembers + "terminal python browser watch mcp_listed "
	forOwners  = forShells + "switch_llm mcp_owners mcp_there "
	// guarded are those that always ask where other people's words are in the context.
	guarded = "terminal python browser watch mcp_owners mcp_members mcp_listed mcp_all mcp_there"
)

func less(set, names string) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(strings.Fields(set), func(name string) bool { return slices.Contains(strings.Fields(names), name) })))
}

// harmlessCall returns a call of a tool that nothing but the place could make risky.
func harmlessCall(tool string) (name, arguments string) {
	if strings.HasPrefix(tool, "mcp_") {
		return tool + "__echo", `{"text":"hi"}`
	}
	arguments, known := map[string]string{
		"terminal": `{"command":"ls"}`, "watch": `{"command":"ls","prompt":"tell","every":"5m"}`, "python": `{"code":"1"}`,
		"finish": `{"message":"hi"}`, "send_message": `{"message":"hi"}`, "think": `{"thought":"hm"}`, "task_tracker": `{"command":"view"}`,
	}[tool]
	if !known {
		arguments = `{"action":"read"}`
	}
	return tool, arguments
}

type place struct {
	account, room, role string
	task, webhook       bool
}

func (p place) agent(t *testing.T, a *App) *agentcore.Agent {
	t.Helper()
	o := coordinator.Origin{Unattended: p.task || p.webhook, Workspace: coordinator.Workspace(a.coordinator.Workspaces, p.room)}
	o.Message = bridges.Message{Chat: chats.ParseKey(p.room), Sender: bridges.Sender{Roles: strings.Fields(p.role)}}
	o.Message.Direct = !strings.HasPrefix(p.room, "slack:C") && !p.webhook
	if p.task {
		o.Task = "1"
	}
	var err error
	if o.Person, err = a.coordinator.People.Lookup(a.db, p.account, o.Message.Chat, o.Message.Sender.Roles); err != nil {
		t.Fatal(err)
	}
	return a.coordinator.Agent(o)
}

const (
	owner, shellUser, member, guest = "slack:UOWNER1", "slack:USHELL01", "slack:UMEMBER1", "slack:UGUEST01"
	direct, group, trusted, granted = "slack:D1", "slack:CGROUP", "slack:CTRUSTED", "slack:CGRANTED"
)

func assembleWithSkill(t *testing.T, more string) *App {
	t.Helper()
	a := assemble(t, rightsConfig+more)
	writeFile(t, filepath.Join(a.path("skills"), "tea", "SKILL.md"), "---\nname: tea\ndescription: Make tea.\n---\nBoil water.")
	return a
}

func TestWhoGetsWhichToolAndWhatAsks(t *testing.T) {
	cases := map[string]struct {
		place
		has, lacks string
		watched    bool // other people's words are in the context
	}{
		"owner, direct":             {place: place{account: owner, room: direct}, has: forOwners},
		"owner, terminal":           {place: place{account: terminalOwner, room: "terminal:main"}, has: forOwners},
		"owner, group":              {place: place{account: owner, room: group}, has: forOwners, watched: true},
		"owner, trusted":            {place: place{account: owner, room: trusted}, has: forOwners},
		"owner, task":               {place: place{account: owner, room: direct, task: true}, has: forOwners},
		"owner, task in a group":    {place: place{account: owner, room: group, task: true}, has: forOwners, watched: true},
		"owner, webhook":            {place: place{account: owner, room: direct, webhook: true}, has: forOwners, watched: true},
		"owner, webhook in trusted": {place: place{account: owner, room: trusted, webhook: true}, has: forOwners, watched: true},
		"API": {
			place: place{account: coordinator.RemoteAccount, room: coordinator.RemotePlatform + ":1"}, has: forOwners, lacks: scheduling + "watch send_file",
		},
		"terminal by account, direct":  {place: place{account: shellUser, room: direct}, has: forShells},
		"terminal by account, group":   {place: place{account: shellUser, room: group}, has: forShells, watched: true},
		"terminal by account, trusted": {place: place{account: shellUser, room: trusted}, has: forShells},
		"terminal by account, webhook": {place: place{account: shellUser, room: trusted, webhook: true}, has: forShells, watched: true},
		"terminal by role":             {place: place{account: member, room: group, role: "SOPS"}, has: forShells, watched: true},
		"terminal by chat":             {place: place{account: member, room: granted}, has: forShells + "mcp_there"},
		"member, direct":               {place: place{account: member, room: direct}, has: forMembers},
		"member, group":                {place: place{account: member, room: group}, has: forMembers, watched: true},
		"member, trusted":              {place: place{account: member, room: trusted}, has: forMembers},
		"member, task":                 {place: place{account: member, room: direct, task: true}, has: forMembers},
		"member, webhook":              {place: place{account: member, room: trusted, webhook: true}, has: forMembers, watched: true},
		"guest, group":                 {place: place{account: guest, room: group}, has: forGuests, watched: true},
		"guest, trusted":               {place: place{account: guest, room: trusted}, has: forGuests},
		"guest with a granted role":    {place: place{account: guest, room: trusted, role: "SOPS"}, has: forGuests},
		"guest in a granted chat":      {place: place{account: guest, room: granted}, has: forGuests + forWeb + "mcp_there"},
	}
	for _, confirm := range []string{"risky", "never", "always"} {
		a := assembleWithSkill(t, "agent: {confirm: "+confirm+"}")
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			t.Run(confirm+"/"+name, func(t *testing.T) {
				c := cases[name]
				agent, want := c.agent(t, a), less(c.has, c.lacks)
				if got := namesOf(agent); !slices.Equal(got, want) {
					t.Errorf("is offered %v, want %v", got, want)
				}
				for tool := range strings.FieldsSeq(forOwners) {
					asks := c.watched && slices.Contains(strings.Fields(guarded), tool) ||
						confirm == "always" && !slices.Contains([]string{"finish", "send_message", "think", "task_tracker"}, tool)
					checkTool(t, agent, tool, slices.Contains(want, tool), asks, confirm != "never")
				}
			})
		}
	}
}

func namesOf(agent *agentcore.Agent) (names []string) {
	for _, tool := range agent.Tools {
		names = append(names, tool.Spec.Name)
	}
	slices.Sort(names)
	return names
}

// checkTool calls a tool in each way that a model can.
func checkTool(t *testing.T, agent *agentcore.Agent, tool string, has, asks, confirmsRisky bool) {
	t.Helper()
	check := func(name, arguments string, asks bool) {
		t.Helper()
		want := map[bool]string{true: "asks", false: "runs"}[asks]
		if !has {
			want = "absent"
		}
		if got := fateOf(t, agent, name, arguments); got != want {
			t.Errorf("%s %s: %s, want %s", name, arguments, got, want)
		}
	}
	everyWay := func(name, arguments string, asks bool) {
		t.Helper()
		check(name, arguments, asks)
		check(agentcore.Dispatcher, fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments), asks)
		check(agentcore.Dispatcher, fmt.Sprintf(`{"name":%q,"arguments":%q}`, name, arguments), asks)
		check(agentcore.Dispatcher, fmt.Sprintf(`{"name":%q,%s`, name, arguments[1:]), asks)
	}
	check(agentcore.Dispatcher, fmt.Sprintf(`{"name":%q}`, tool), false) // reading about it
	name, arguments := harmlessCall(tool)
	everyWay(name, arguments, asks)
	if slices.Contains(strings.Fields(guarded), tool) {
		everyWay(name, `{"security_risk":"high",`+arguments[1:], asks || confirmsRisky)
	}
	if tool == "terminal" || tool == "watch" {
		everyWay(name, `{"command":"git push","security_risk":"low"}`, asks || confirmsRisky)
	}
}

func TestAChatsInstructionsStayInIt(t *testing.T) {
	a := assemble(t, rightsConfig)
	workspace := coordinator.Workspace(a.coordinator.Workspaces, direct)
	writeFile(t, filepath.Join(workspace, "AGENTS.md"), "private rules")
	writeFile(t, filepath.Join(workspace, "skills", "diary", "SKILL.md"), "---\ndescription: private skill\n---\nText.")
	for room, want := range map[string]int{direct: 2, "slack:D2": 0, group: 0, coordinator.RemotePlatform + ":D1": 0} {
		system := place{account: owner, room: room}.agent(t, a).System
		if got := strings.Count(system, "private rules") + strings.Count(system, "private skill"); got != want {
			t.Errorf("%s has %d of them, want %d", room, got, want)
		}
	}
}

func TestASubAgentHasNoMoreRights(t *testing.T) {
	for name, c := range map[string]struct {
		direct          bool
		tool, arguments string
		want            string
	}{
		"an ordinary command":  {true, "terminal", `{"command":"echo $((6*7))"}`, "42"},
		"a risky command":      {true, "terminal", `{"command":"git push"}`, "cannot ask for approval"},
		"a command in a group": {false, "terminal", `{"command":"ls"}`, "cannot ask for approval"},
		"Python in a group":    {false, "use_tool", `{"name":"python","code":"1"}`, "cannot ask for approval"},
		"delegating":           {true, "delegate", `{"tasks":["more"]}`, "there is no tool"},
		"posting":              {true, "send_message", `{"message":"hi"}`, "there is no tool"},
		"sending a file":       {true, "send_file", `{"path":"a"}`, "there is no tool"},
		"scheduling unseen":    {true, "schedule_task", `{"prompt":"a","every":"1h"}`, "there is no tool"},
		"changing a task":      {true, "manage_tasks", `{"action":"cancel","id":1}`, "there is no tool"},
		"making a watch":       {true, "watch", `{"command":"ls","prompt":"a","every":"1h"}`, "there is no tool"},
		"switching the model":  {true, "switch_llm", `{"profile":"other"}`, "there is no tool"},
	} {
		t.Run(name, func(t *testing.T) {
			a, results := assemble(t, rightsConfig), make(chan string, 1)
			a.coordinator.Models.Profiles[0].Client = modelFunc(func(r llm.Request) llm.Message {
				switch isChild := strings.Contains(r.Messages[0].Text, "you are a sub-agent"); {
				case len(r.Messages) == 1 && isChild:
					return calling(c.tool, c.arguments)
				case len(r.Messages) == 1:
					return calling("delegate", `{"tasks":["work"]}`)
				case isChild:
					results <- r.Messages[len(r.Messages)-1].Text
				}
				return llm.Message{Role: llm.Assistant, Text: "done"}
			})
			a.coordinator.OnErrandEnd(func(_ *database.Tx, _ coordinator.Errand, ended agentcore.Ended) error {
				select {
				case results <- fmt.Sprint("the turn ended: ", ended):
				default:
				}
				return nil
			})
			ctx, stop := context.WithCancel(t.Context())
			ran := make(chan error, 1)
			go func() { ran <- a.coordinator.Run(ctx) }()
			defer func() {
				stop()
				if err := <-ran; err != nil {
					t.Error(err)
				}
			}()
			if err := a.db.Write(ctx, func(tx *database.Tx) error {
				_, err := a.coordinator.Submit(tx, coordinator.Errand{
					Key: "1", Task: "1", Chat: chats.ParseKey("terminal:main"), Direct: c.direct, Person: terminalOwner, Text: "go",
				})
				return err
			}); err != nil {
				t.Fatal(err)
			}
			if got := <-results; !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
