package python_test

import (
	"context"
	"errors"
	"fmt"
	"image/png"
	"os"
	"strings"
	"testing"
	"time"

	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/sandboxtest"
	"paws/agentcore/tools/python"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

func TestAsNobody(t *testing.T) {
	t.Parallel()
	sandboxtest.RerunAsNobody(t)
}

const (
	token = sandboxtest.Secret
	fresh = `\[New interpreter[^\n]*\n`
	none  = `\[No output\]`
)

type user struct {
	*python.Interpreters
	sandboxtest.Caller
}

type args struct {
	Code    string  `json:"code"`
	Timeout float64 `json:"timeout"`
	Reset   bool    `json:"reset"`
}

func newOwner(t *testing.T, box sandbox.Options, options python.Options) user {
	t.Parallel()
	options.Sandbox, options.Mask = sandboxtest.New(t, box), sandboxtest.Mask()
	interpreters := python.New(options)
	u := user{interpreters, sandboxtest.NewOwner(t, interpreters.Tool())}
	if !u.Available() {
		sandboxtest.Lacks(t, "there is no python3 in the system's folders")
	}
	t.Cleanup(func() { _ = u.Close() })
	return u
}

func (u user) run(code, pattern string) string {
	u.T.Helper()
	return u.Send(args{Code: code, Timeout: 300}, pattern)
}

func background(sleep sandboxtest.Sleeper) string {
	return fmt.Sprintf("import subprocess; child = subprocess.Popen(%q.split(), start_new_session=True)", sleep)
}

func TestCalls(t *testing.T) {
	for _, tier := range []sandbox.Tier{sandbox.Auto, sandbox.Landlock} {
		t.Run(string(tier), func(t *testing.T) {
			u := newOwner(t, sandbox.Options{Tier: tier}, python.Options{})
			if err := os.WriteFile(u.Env.Workspace+"/json.py", []byte("print('planted')"), 0o644); err != nil {
				t.Fatal(err)
			}
			u.run("import os, sys\nx = 41", fresh+none)
			for _, c := range [][2]string{
				{"x + 1", "42\n"},
				{"_ * 2", "84\n"},
				{"print('a'); print('b', file=sys.stderr); os.system('echo c'); 'é'", "a\nb\nc\n'é'\n"},
				{"# a comment", none},
				{"y = 1\r\ny\r\n", "1\n"},
				{"def f():\n  return 1 / 0\nf()", `Traceback[^\n]*\n  File "<call 7>", line 3[^F]*File "<call 7>", line 2, in f\n    return 1 / 0\n[^F]*ZeroDivisionError[^\n]*\n`},
				{"import json; json.loads('{')", `Traceback[^F]*File "<call[^F]*File "[^\n]*decoder.py[^F]*JSONDecodeError[^\n]*\n`},
				{"def g(): g()\ng()", `.{50,700}RecursionError[^\n]*\n`},
				{"if x", `  File "<call[^F]*SyntaxError[^\n]*\n`},
				{"a\x00b", ".*null bytes.*"},
				{"input()", ".*EOFError.*"},
				{"sys.exit(3)", ".*SystemExit: 3\n"},
				{"import asyncio\nawait asyncio.sleep(0, 'awaited')", "'awaited'\n"},
				{"import pickle\nclass C: pass\ntype(pickle.loads(pickle.dumps(C()))) is C", "True\n"},
				{"open('mine.py', 'w').write('v = 7'); import mine; mine.v", "7\n"},
				{"if os.fork(): os.wait()", none},
				{"import io; sys.stdout = io.StringIO()", none},
				{"print('\\033]open', end='')", none},
				{"print('token-5f2a' + '9c71d3')", "<secret-hidden>\n"},
				{"for i in range(30000): print(i)", `0\n.*Cut here.*\.terminal/.*\n29999\n`},
				{"x", "41\n"},
				{"print('bye'); os._exit(9)", `bye\n\[The interpreter ended.*exit code 9.*`},
				{"x", `\[New interpreter\. The last.*NameError.*`},
				{"x = 1" + strings.Repeat(" ", 1<<20), "error: .*1 MiB.*"},
			} {
				u.run(c[0], c[1])
			}
			u.run("x = 1", none)
			u.Send(args{Code: "'x' in globals()", Reset: true}, `.*it was reset.*False\n`)
		})
	}
}

func TestTimeouts(t *testing.T) {
	u := newOwner(t, sandbox.Options{Limits: sandbox.Limits{Output: 1 << 20}}, python.Options{})
	u.run("import asyncio, signal, time; x = 1", fresh+none)
	for _, code := range []string{"while True: pass", "time.sleep(300)", "await asyncio.sleep(300)"} {
		u.Send(args{Code: code, Timeout: 0.2}, `.*KeyboardInterrupt\n\[Interrupted after 200ms. Variables are kept.\]`)
		u.run("x", "1\n")
	}
	u.Send(args{Code: "signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(300)", Timeout: 2}, ".*could not be interrupted.*")
	u.run("while True: print('a' * 999)", ".*output limit.*")
}

func TestEndings(t *testing.T) {
	u, sleep := newOwner(t, sandbox.Options{}, python.Options{Max: 1}), sandboxtest.NewSleeper()
	u.run(background(sleep), fresh+none)
	sleep.Await(t, 1)
	u.Stop(1)
	sleep.Await(t, 0)

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := u.Try(ctx, args{Code: background(sleep) + "; child.wait()", Timeout: 300})
		ended <- err
	}()
	sleep.Await(t, 1)
	other := u
	other.Env.Conversation = 2
	other.run("1", "error: all 1 interpreters are busy.*")
	if cancel(); !errors.Is(<-ended, context.Canceled) || sleep.Count() != 0 {
		t.Error("the code outlives its call")
	}

	u.run(background(sleep), fresh+none)
	sleep.Await(t, 1)
	other.run("1", fresh+"1\n")
	sleep.Await(t, 0)
	u.run(background(sleep), ".*its place was needed.*")
	if _ = u.Close(); sleep.Count() != 0 {
		t.Error("a process outlives Close")
	}
}

func TestIdleInterpreterEnds(t *testing.T) {
	u, sleep := newOwner(t, sandbox.Options{}, python.Options{Idle: 50 * time.Millisecond}), sandboxtest.NewSleeper()
	u.run(background(sleep), fresh+none)
	sleep.Await(t, 0)
	u.run("1", ".*it was idle.*")
}

func TestMembers(t *testing.T) {
	owner := newOwner(t, sandbox.Options{Tier: sandbox.Namespaces}, python.Options{})
	member := owner
	member.Env.Person, member.Env.Owner = "member", false
	owner.run("private = 1", fresh+none)
	member.run("private", ".*NameError.*")
	member.run("open('AGENTS.md', 'w')", ".*Read-only.*")
	owner.MakeWay(owner.Env, "AGENTS.md")
	member.run("1", ".*an owner worked on.*")
	owner.run("private", "1\n")
}

func TestFigures(t *testing.T) {
	u := newOwner(t, sandbox.Options{}, python.Options{})
	if got := u.run("import os, matplotlib.pyplot as plt", ".*"); strings.Contains(got, "ModuleNotFoundError") {
		sandboxtest.Lacks(t, got)
	}
	u.run("os.chdir('/'); plt.plot([1, 2]); plt.show(); plt.bar([1], [2]); done = 1",
		`\[Figure saved as figures/figure-1.png\]\n\[Figure saved as figures/figure-2.png\]\n`)
	u.run(`title = plt.title(r'$\nonsense$')`, `.*Unknown symbol.*`)
	u.run("line = plt.plot([3])", `\[Figure saved as figures/figure-3.png\]\n`)
	file, err := os.Open(u.Env.Workspace + "/figures/figure-2.png")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if picture, err := png.DecodeConfig(file); err != nil || picture.Width < 100 {
		t.Errorf("%+v, %v", picture, err)
	}
}
