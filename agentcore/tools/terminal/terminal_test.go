package terminal_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/sandboxtest"
	"paws/agentcore/tools/terminal"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

func TestAsNobody(t *testing.T) {
	t.Parallel()
	sandboxtest.RerunAsNobody(t)
}

const token = sandboxtest.Secret

type user struct {
	*terminal.Shells
	sandboxtest.Caller
}

type args struct {
	Command string  `json:"command"`
	IsInput bool    `json:"is_input"`
	Timeout float64 `json:"timeout"`
	Reset   bool    `json:"reset"`
}

func newOwner(t *testing.T, box sandbox.Options, options terminal.Options) user {
	t.Parallel()
	options.Sandbox, options.Mask = sandboxtest.New(t, box), sandboxtest.Mask()
	shells := terminal.New(options)
	u := user{shells, sandboxtest.NewOwner(t, shells.Tool())}
	t.Cleanup(func() { _ = u.Close() })
	return u
}

func (u user) in(conversation int64) user { u.Env.Conversation = conversation; return u }

func (u user) member() user { u.Env.Person, u.Env.Owner = "member", false; return u }

// send waits long unless told otherwise, so that a busy machine changes no answer.
func (u user) send(a args, pattern string) string {
	u.T.Helper()
	a.Timeout = cmp.Or(a.Timeout, 120)
	return u.Send(a, pattern)
}

func (u user) run(command, pattern string) string {
	u.T.Helper()
	return u.send(args{Command: command}, pattern)
}

// begin starts a command and leaves it running.
func (u user) begin(command string, sleep sandboxtest.Sleeper, count int) {
	u.T.Helper()
	u.send(args{Command: command, Timeout: 0.1}, `.*Still running.*`)
	sleep.Await(u.T, count)
}

func exit(code int) string { return fmt.Sprintf(`\[exit code %d[^\]]*\]`, code) }

const fresh = `\[New shell[^\n]*\n`

func TestShell(t *testing.T) {
	for _, tier := range []sandbox.Tier{sandbox.Auto, sandbox.Landlock, sandbox.Off} {
		t.Run(string(tier), func(t *testing.T) {
			u := newOwner(t, sandbox.Options{Tier: tier}, terminal.Options{})
			u.run("mkdir -p 'a b' && cd 'a b'; v=kept; declare d=too; f() { echo fn; }", fresh+`\[exit code 0, in /.*/a b\]`)
			for _, c := range [][2]string{
				{"printf 'no newline'", "no newline\n" + exit(0)},
				{"echo out; echo err >/dev/stderr; (exit 3)", "out\nerr\n" + exit(3)},
				{"echo $?", "3\n" + exit(0)},
				{"exit 4; echo no", `\s*` + exit(4)},
				{"g() { for i in 1 2; do exit 5; done; }\ng\necho no", `\s*` + exit(5)},
				{"set -e\nfalse || echo handled\nsh -c 'exit 6'\necho no", `handled\n\s*` + exit(6)},
				{"set -euo pipefail; g() { false | true; echo no; }; g; echo no", `\s*` + exit(1)},
				{"set -e; x=$(false; echo a); (false; echo no) | cat; false && true; echo $x", "a\n" + exit(0)},
				{"trap '' INT; exit 7; echo no", `\s*` + exit(7)},
				{"exec >/dev/null 2>&1", exit(0)},
				{"false; echo on", "on\n" + exit(0)},
				{"set -u; echo $undefined", ".*unbound.*" + exit(1)},
				{"if then fi (", ".*syntax error.*" + exit(2)},
				{"echo 'open", ".*EOF.*" + exit(2)},
				{"cat <<'E'\n\ttab $v !! \\n é\nE", "\ttab \\$v !! \\\\n é\n" + exit(0)},
				{"echo a\r\necho b\r\n", "a\nb\n" + exit(0)},
				{"# a comment", exit(0)},
				{"echo " + strings.Repeat("é'\\'", 20_000) + " | wc -c", "60001\n" + exit(0)},
				{`printf '\033[31mred\033[0m\033]0;title\007 10%%\r\033[K100%%\n\033]open\nab\bc\377\n'`, "100%\n\nac\uFFFD\n" + exit(0)},
				{"PS1='> '; IFS=x; stty raw echo; set -x", ".*" + exit(0)},
				{"unset IFS; PROMPT_COMMAND=", ".*readonly.*" + exit(1)},
				{"echo $v $d; f; basename \"$PWD\"", "kept too\nfn\na b\n" + exit(0)},
				{"exec true", ".*The shell ended.*"},
				{"echo \"$v.\"; basename \"$PWD\"", fresh + "\\.\na b\n" + exit(0)},
				{"a\x00b", "error: .*NUL.*"},
			} {
				u.run(c[0], c[1])
			}
			u.run("cd $TMPDIR; mkdir gone; cd gone", ".*"+exit(0))
			u.Stop(1)
			u.run("touch misplaced", "error: the command was not run.*")
			u.send(args{Command: "ls", Reset: true}, fresh+`'a b'\n\[exit code 0\]`)
		})
	}
}

func TestInput(t *testing.T) {
	u := newOwner(t, sandbox.Options{}, terminal.Options{})
	u.send(args{Command: "touch typed", IsInput: true}, `\[Nothing is running.*`)
	u.run(`read -p 'Name? ' name; echo "hello $name"; cat`, fresh+`Name\? \n\[Still running.*`)
	u.run("touch second", "error: .*was not run.*")
	u.send(args{Command: "a\x15b", IsInput: true}, "error: control.*")
	u.send(args{Command: strings.Repeat("a", 5000), IsInput: true}, "error: a typed line.*")
	first := u.send(args{Command: "Ada", IsInput: true, Timeout: 0.1}, ".*Still running.*")
	if got := first + u.run("C-d", ".*"+exit(0)); !strings.Contains(got, "hello Ada\n") {
		t.Errorf("got %q", got)
	}
	u.run(`read -p 'One: ' line`, ".*Still running.*")
	u.send(args{Command: "one\ntouch leftover", IsInput: true}, exit(0))
	u.send(args{Command: "touch late", IsInput: true}, ".*nothing was typed.*")
	u.run("ls", exit(0))
}

func TestLongCommands(t *testing.T) {
	u, sleep := newOwner(t, sandbox.Options{}, terminal.Options{}), sandboxtest.NewSleeper()
	u.send(args{Command: "v=kept; until [ -e go ]; do sleep 0.02; done; echo through", Timeout: 0.1}, ".*Still running.*")
	if err := os.WriteFile(u.Env.Workspace+"/go", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	u.run("", "through\n"+exit(0))
	u.begin(string(sleep)+"; echo no\necho no", sleep, 1)
	u.run("C-c", `\s*`+exit(130))
	u.begin(string(sleep), sleep, 1)
	u.run("C-z", ".*"+exit(148))
	u.run("bg; "+string(sleep)+" &", ".*"+exit(0))
	sleep.Await(t, 2)
	u.run("echo $v", "kept\n"+exit(0))

	other := sandboxtest.NewSleeper()
	u.in(2).begin(string(other), other, 1)
	u.Stop(1)
	sleep.Await(t, 0)
	u.run("echo $v", fresh+"\n"+exit(0))
	if other.Count() != 1 {
		t.Error("Stop reached another conversation")
	}

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := u.Try(ctx, args{Command: fmt.Sprintf("setsid %s & %[1]s", sleep), Timeout: 300})
		ended <- err
	}()
	sleep.Await(t, 2)
	if cancel(); !errors.Is(<-ended, context.Canceled) || sleep.Count() != 0 {
		t.Errorf("%d outlive the call", sleep.Count())
	}
	if _ = u.Close(); other.Count() != 0 {
		t.Error("a process outlives Close")
	}
}

func TestLongOutput(t *testing.T) {
	u := newOwner(t, sandbox.Options{Limits: sandbox.Limits{Output: 10 << 20}}, terminal.Options{})
	saved := func(answer string) string {
		text, _ := os.ReadFile(filepath.Join(u.Env.Workspace, regexp.MustCompile(`\.terminal/\S+\.log`).FindString(answer)))
		return string(text)
	}
	got := u.run("seq 30000", fresh+"1\n2\n.*30000 lines.*\n30000\n"+exit(0))
	if text := saved(got); len(got) > 17_000 || strings.Count(text, "\n") != 30000 || !strings.HasSuffix(text, "\n30000\n") {
		t.Errorf("%d bytes shown, %d saved", len(got), len(text))
	}
	if text := saved(u.run("cat /dev/zero | tr '\\0' a", ".*first 8 MiB.*output limit.*")); len(text) != 8<<20 {
		t.Errorf("%d bytes saved", len(text))
	}
	for range 9 {
		u.run("seq 5000", ".*")
	}
	u.run("ls .terminal | wc -l; rm -r .terminal; mkdir skills; ln -s skills .terminal", " *8\n"+exit(0))
	u.run("seq 5000", ".*could not be saved.*")
	u.run("ls skills", exit(0))
}

func TestSecrets(t *testing.T) {
	u := newOwner(t, sandbox.Options{}, terminal.Options{Secrets: func(_ context.Context, env agentcore.Env) map[string]string {
		if env.Conversation != 1 {
			return nil
		}
		return map[string]string{"MY_TOKEN": token}
	}})
	const count = "{ env; set; } | grep -c 5f2a9c[7]1; : MY_TOKENS"
	u.run(count, fresh+`\[Secret[^\n]*MY_TOKEN\]\n0\n`+exit(0))
	u.run(`sh -c 'echo ${#MY_TOKEN} $MY_TOKEN'; exit 1`, `16 <secret-hidden>\n\s*`+exit(1))
	u.run(count, "0\n"+exit(0))
	u.in(2).run("echo ${#MY_TOKEN}", fresh+"0\n"+exit(0))
	got := u.run(`printf "%.0s${MY_TOKEN:0:8}\033[0m${MY_TOKEN:8}" {1..20000}`, ".*Cut here.*")
	logs, _ := filepath.Glob(u.Env.Workspace + "/.terminal/*.log")
	if text, _ := os.ReadFile(logs[0]); string(text) != strings.Repeat("<secret-hidden>", 20000) || strings.Contains(got, "5f2a") {
		t.Error("part of the secret was shown or saved")
	}
}

func TestPeopleShareNoShell(t *testing.T) {
	owner := newOwner(t, sandbox.Options{Tier: sandbox.Namespaces}, terminal.Options{})
	member, sleep := owner.member(), sandboxtest.NewSleeper()
	owner.run("export v=private; echo rules >AGENTS.md; echo x >~/.netrc", ".*"+exit(0))
	member.run("echo \"$v.\"; ls -A ~; cat AGENTS.md", fresh+"\\.\nrules\n"+exit(0))
	for _, command := range []string{"echo x >AGENTS.md", "echo x >PERSONA.md", "mkdir skills/a"} {
		member.run(command, ".*Read-only.*"+exit(1))
	}
	demoted := owner
	demoted.Env.Owner = false
	demoted.run("echo \"$v.\"", fresh+"\\.\n"+exit(0))
	member.begin(string(sleep), sleep, 1)
	if owner.MakeWay(owner.Env, "notes.md"); sleep.Count() != 1 {
		t.Error("an ordinary edit ended the member's shell")
	}
	if owner.MakeWay(owner.Env, "AGENTS.md"); sleep.Count() != 0 {
		t.Error("the member's shell goes on")
	}
	owner.run("ls", "AGENTS.md\n"+exit(0))
}

func TestLinksToInstructionsStay(t *testing.T) {
	owner := newOwner(t, sandbox.Options{Tier: sandbox.Namespaces}, terminal.Options{})
	owner.run("mkdir -p skills v1/a; echo rules >v1/rules; ln -s v1 current; ln -s /workspace/current/rules hop; "+
		"ln -s hop AGENTS.md; ln -s v1/a far; ln -s ../far skills/a; ln -s loop loop; ln -s loop PERSONA.md; ln -s v1 free", ".*"+exit(0))
	member := owner.member()
	for _, command := range []string{"rm hop", "rm current", "rm far", "rm loop", "mv v1 v2", "touch v1/a/SKILL.md", "echo x >v1/rules"} {
		member.run(command, ".*(busy|Read-only).*"+exit(1))
	}
	member.run("rm free; touch v1/other; cat AGENTS.md", "rules\n"+exit(0))
}

func TestIdleShellEnds(t *testing.T) {
	u, sleep := newOwner(t, sandbox.Options{}, terminal.Options{Idle: 50 * time.Millisecond}), sandboxtest.NewSleeper()
	u.begin(fmt.Sprintf("mkdir d; cd d; %s & read", sleep), sleep, 1)
	u.send(args{Command: "\n", IsInput: true}, ".*"+exit(0))
	sleep.Await(t, 0)
	u.run(`basename "$PWD"`, `.*it was idle.*\nd\n`+exit(0))
}

func TestTimeLimit(t *testing.T) {
	u := newOwner(t, sandbox.Options{Limits: sandbox.Limits{Time: 100 * time.Millisecond}}, terminal.Options{})
	u.run("sleep 300", ".*time limit.*")
}

func TestShellsAreBounded(t *testing.T) {
	u, sleep := newOwner(t, sandbox.Options{}, terminal.Options{MaxShells: 2}), sandboxtest.NewSleeper()
	u.begin(string(sleep), sleep, 1)
	u.in(2).run(string(sleep)+" &", ".*"+exit(0))
	sleep.Await(t, 2)
	last := sandboxtest.NewSleeper()
	u.in(3).begin(string(last), last, 1)
	sleep.Await(t, 1)
	u.in(4).run("true", "error: all 2 shells are busy.*")
	u.run("C-c", `\s*`+exit(130))
}

func TestSpecIsShort(t *testing.T) {
	spec := terminal.New(terminal.Options{}).Tool().Spec
	if size := len(spec.Description) + len(spec.Parameters); size > 600 {
		t.Errorf("%d bytes, on every request", size)
	}
}
