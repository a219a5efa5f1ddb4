package sandbox_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/netguard"
	"paws/agentcore/sandbox/sandboxtest"
)

func TestAsNobody(t *testing.T) {
	t.Parallel()
	sandboxtest.RerunAsNobody(t)
}

// box is a sandbox with a workspace. Scripts in it have the test binary as $attempt.
type box struct {
	*sandbox.Sandbox
	t         *testing.T
	workspace string
}

func newBox(t *testing.T, options sandbox.Options) box {
	return box{sandboxtest.New(t, options), t, t.TempDir()}
}

func inTiers(t *testing.T, test func(*testing.T, sandbox.Tier), tiers ...sandbox.Tier) {
	t.Parallel()
	for _, tier := range tiers {
		t.Run(string(tier), func(t *testing.T) {
			t.Parallel()
			test(t, tier)
		})
	}
}

var (
	confining = []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock}
	all       = []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock, sandbox.Off}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func (b box) command(script string, cmd sandbox.Cmd) sandbox.Cmd {
	if program := filepath.Join(b.workspace, "attempt"); strings.Contains(script, "$attempt") {
		if _, err := os.Stat(program); err != nil {
			syscall.ForkLock.RLock() // a fork would keep the file open for writing, and so busy
			_ = os.WriteFile(program, must(os.ReadFile("/proc/self/exe")), 0o755)
			syscall.ForkLock.RUnlock()
		}
	}
	cmd.Args, cmd.Workspace = []string{"bash", "-c", script}, b.workspace
	cmd.Env = append(cmd.Env, "attempt=./attempt attempt")
	return cmd
}

func (b box) run(script string, cmd sandbox.Cmd) (string, error) {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	err := b.Run(b.t.Context(), b.command(script, cmd))
	return output.String(), err
}

func (b box) expect(script string, cmd sandbox.Cmd, want string) {
	b.t.Helper()
	if got, err := b.run(script, cmd); err != nil || got != want {
		b.t.Errorf("%s\ngot %q, %v; want %q", script, got, err, want)
	}
}

func (b box) expectFailure(script string, cmd sandbox.Cmd) {
	b.t.Helper()
	got, err := b.run(script, cmd)
	if exit, ok := errors.AsType[*sandbox.ExitError](err); !ok || exit.Code > 3 {
		b.t.Errorf("%s\nshould have been refused: got %q, %v", script, got, err)
	}
}

// Each attempt is also made with the sandbox off, where it must succeed: so none fails for a reason of its own.
func TestPromises(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		outside := t.TempDir()
		secret := write(t, outside+"/config.yaml", "key")
		shown := filepath.Dir(write(t, t.TempDir()+"/notes", "shown"))
		listen := func(network, address string) string {
			l := must(net.Listen(network, address))
			t.Cleanup(func() { _ = l.Close() })
			return network + " " + l.Addr().String()
		}
		short := must(os.MkdirTemp("", "s"))
		defer os.RemoveAll(short)
		defer must(net.ListenPacket("unixgram", short+"/datagrams")).Close()
		neighbour := exec.CommandContext(t.Context(), "sleep", "300")
		neighbour.Env = []string{"KEY=value"}
		if err := neighbour.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = neighbour.Wait() })
		pid := neighbour.Process.Pid
		call := func(args ...any) string { return "$attempt call " + strings.TrimSpace(fmt.Sprintln(args...)) }
		attempts := []string{
			"cat " + secret, "ls " + outside, "echo x >" + outside + "/new", "truncate -s 3 " + secret,
			"ln -sf " + secret + " link && cat link", "ln -f " + secret + " hard", fmt.Sprintf("cat /proc/%d/root%s", pid, secret),
			"echo x >" + shown + "/new", "echo shown >" + shown + "/notes",
			fmt.Sprintf("grep -q KEY /proc/%d/environ", pid), fmt.Sprintf("grep -q 300 /proc/%d/cmdline", pid),
			"$attempt dial " + listen("tcp", "127.0.0.1:0"), "$attempt dial " + listen("unix", short+"/socket"),
			"$attempt dial " + listen("unix", "@"+short), "$attempt datagram " + short + "/datagrams",
			"$attempt capabilities", call(unix.SYS_PRLIMIT64, pid, unix.RLIMIT_CORE), call(unix.SYS_MEMFD_CREATE),
			call(unix.SYS_PTRACE, unix.PTRACE_CONT, pid), call(unix.SYS_SOCKET, 1000),
		}
		// Whether these work without a sandbox depends on the machine.
		confinedOnly := []string{
			"$attempt namespace", call(unix.SYS_IO_URING_SETUP), call(unix.SYS_KEYCTL), call(unix.SYS_CLONE3), call(unix.SYS_BPF),
			"cat /proc/$PPID/environ", "readlink /proc/$PPID/fd/3", "ls /etc/apt /etc/ssh /var || false",
		}
		b := newBox(t, sandbox.Options{Tier: tier, Mounts: []sandbox.Mount{{Path: shown}}})
		if !strings.Contains(b.Describe(), "can signal") {
			attempts = append(attempts, fmt.Sprint("kill -0 ", pid))
		}
		if tier != sandbox.Landlock {
			attempts = append(attempts, "stat "+secret, "chmod 644 "+secret, "chmod 644 "+shown+"/notes")
		}
		if os.Geteuid() == 0 {
			attempts = append(attempts, "touch f && chmod u+s f", "test -w /usr/bin && chmod g+s .")
		}
		b.expect("cat "+shown+"/notes", sandbox.Cmd{}, "shown")
		for _, script := range attempts {
			if tier != sandbox.Off {
				b.expectFailure(script, sandbox.Cmd{Network: true})
			} else if output, err := b.run(script, sandbox.Cmd{}); err != nil {
				t.Errorf("%s fails without a sandbox: %q, %v", script, output, err)
			}
		}
		for _, script := range confinedOnly {
			if tier != sandbox.Off {
				b.expectFailure(script, sandbox.Cmd{})
			}
		}
	}, all...)
}

func TestOrdinaryWork(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		shared := t.TempDir()
		b := newBox(t, sandbox.Options{Tier: tier, Env: []string{"A=general", "B=general"}, Mounts: []sandbox.Mount{{Path: shared, Writable: true}}})
		if err := os.Chmod(write(t, b.workspace+"/ours", "one\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		b.expect("pwd", sandbox.Cmd{}, b.Inside(b.workspace)+"\n")
		b.expect("echo two >>ours; mkdir d; mv ours d; tar cf t d; rm -r d; tar xf t; cat d/ours", sandbox.Cmd{}, "one\ntwo\n")
		b.expect("echo a >/dev/stderr; cat <(echo b); cat >$(mktemp) </dev/null; cat", sandbox.Cmd{Stdin: strings.NewReader("c")}, "a\nb\nc")
		b.expect("echo $A $B; echo x >"+shared+"/x", sandbox.Cmd{Env: []string{"B=own"}}, "general own\n")
		b.expect("compgen -e | xargs", sandbox.Cmd{}, "A B HOME LANG PATH PWD SHLVL TMPDIR attempt\n")
		b.expect("touch $TMPDIR/left; ls $TMPDIR | grep left", sandbox.Cmd{}, "left\n")
		b.expect("ls $TMPDIR | grep left; for fd in {3..9}; do { : <&$fd; } 2>/dev/null && echo $fd; done; true", sandbox.Cmd{}, "")
		for _, path := range []string{b.workspace + "/t", shared + "/x"} {
			if owner := must(os.Stat(path)).Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
				t.Errorf("%s belongs to %d", path, owner)
			}
		}
		for script, want := range map[string]int{"exit 7": 7, "kill -9 $$": 137} {
			_, err := b.run(script, sandbox.Cmd{})
			if exit, ok := errors.AsType[*sandbox.ExitError](err); !ok || exit.Code != want {
				t.Errorf("%s: %v", script, err)
			}
		}
		if err := b.Run(t.Context(), sandbox.Cmd{Args: []string{"no-such-program"}, Workspace: b.workspace}); !strings.Contains(fmt.Sprint(err), "no-such-program") {
			t.Errorf("a missing program: %v", err)
		}
	}, all...)
}

func TestExtraFilesAndSignals(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		b := newBox(t, sandbox.Options{Tier: tier})
		r, w, _ := os.Pipe()
		defer r.Close()
		p := must(b.Start(t.Context(), b.command("trap 'exit 9' USR1; echo ready >&3; exec 3>&-; while :; do sleep 0.05; done", sandbox.Cmd{ExtraFiles: []*os.File{w}})))
		_ = w.Close()
		if got := string(must(io.ReadAll(r))); got != "ready\n" {
			t.Errorf("read %q", got)
		}
		if err := cmp.Or(p.Signal(syscall.SIGUSR1), p.Wait()); fmt.Sprint(err) != "exit code 9" {
			t.Error(err)
		}
	}, confining...)
}

func TestApartHasNoSharedMounts(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		note := write(t, t.TempDir()+"/note", "shared")
		b := newBox(t, sandbox.Options{Tier: tier, Mounts: []sandbox.Mount{{Path: note}}})
		b.expect("cat "+note, sandbox.Cmd{}, "shared")
		b.expectFailure("cat "+note, sandbox.Cmd{Apart: true})
	}, confining...)
}

func TestHiddenInSystemFolder(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		const read = "head -c1 /usr/bin/tac >/dev/null"
		newBox(t, sandbox.Options{Tier: tier}).expect(read, sandbox.Cmd{}, "")
		b := newBox(t, sandbox.Options{Tier: tier, Hide: []string{"/usr/bin/tac"}})
		b.expectFailure(read, sandbox.Cmd{})
		b.expectFailure("head -c1 /bin/tac", sandbox.Cmd{})
		b.expect("echo a | /usr/bin/cat", sandbox.Cmd{}, "a\n")
	}, confining...)
}

func TestNetwork(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer server.Close()
	b := newBox(t, sandbox.Options{Tier: sandbox.Namespaces, Guard: &netguard.Guard{
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(map[string]string{"public.test": "93.184.216.34", "private.test": "127.0.0.1"}[host])}, nil
		},
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			return net.Dial("tcp", server.Listener.Addr().String())
		},
	}})
	online := sandbox.Cmd{Network: true}
	b.expect("$attempt get http://public.test/", online, "418")
	b.expect("$attempt get http://private.test/", online, "403")
	b.expectFailure("$attempt get "+server.URL, online)
	b.expect("$attempt dial tcp 127.0.0.1:3128", online, "")
	b.expectFailure("$attempt dial tcp 127.0.0.1:3128", sandbox.Cmd{})
}

func TestLimits(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		b := newBox(t, sandbox.Options{Tier: tier})
		sleep := sandboxtest.NewSleeper()
		hog := "(printf -v x %20000000s; " + string(sleep) + "; :) & "
		for _, c := range []struct {
			script string
			limits sandbox.Limits
			want   error
		}{
			{string(sleep), sandbox.Limits{Time: 200 * time.Millisecond}, sandbox.ErrTime},
			{"yes; " + string(sleep), sandbox.Limits{Output: 1000}, sandbox.ErrOutput},
			{strings.Repeat(hog, 5) + "wait", sandbox.Limits{Memory: 80 << 20}, sandbox.ErrMemory},
		} {
			if output, err := b.run(c.script, sandbox.Cmd{Limits: c.limits}); !errors.Is(err, c.want) || len(output) > 1000 || sleep.Count() != 0 {
				t.Errorf("%s: %v, %d bytes, %d left", c.script, err, len(output), sleep.Count())
			}
		}
		if output, err := b.run("head -c 2000 /dev/zero >big; wc -c <big", sandbox.Cmd{Limits: sandbox.Limits{FileSize: 1000}}); err != nil || !strings.HasSuffix(output, "1000\n") {
			t.Errorf("file size: %q, %v", output, err)
		}
		b.expect("$attempt map", sandbox.Cmd{Limits: sandbox.Limits{Memory: 4 << 30}}, "")
		b.expectFailure("$attempt map", sandbox.Cmd{Limits: sandbox.Limits{Memory: 1 << 30}})

		// Either the kernel refuses the fork, at which dash gives up, or the helper sees the count.
		output, err := b.run(fmt.Sprintf(`sh -c 'for i in $(seq 60); do %s & done; wait'`, sleep), sandbox.Cmd{Limits: sandbox.Limits{Processes: 30}})
		refused := strings.Contains(output, "fork")
		if exact := tier == sandbox.Namespaces && !strings.Contains(b.Describe(), "root"); !refused && (exact || !errors.Is(err, sandbox.ErrProcesses)) {
			t.Errorf("processes: %q, %v", output, err)
		}
	}, confining...)
}

func escapees(sleep sandboxtest.Sleeper) string {
	return fmt.Sprintf("trap '' HUP TERM INT; (setsid %s &); %[1]s & %[1]s", sleep)
}

func TestNothingOutlivesItsCommand(t *testing.T) {
	inTiers(t, func(t *testing.T, tier sandbox.Tier) {
		b, sleep := newBox(t, sandbox.Options{Tier: tier}), sandboxtest.NewSleeper()
		ctx, cancel := context.WithCancel(t.Context())
		p := must(b.Start(ctx, b.command(escapees(sleep), sandbox.Cmd{})))
		sleep.Await(t, 3)
		if cancel(); !errors.Is(p.Wait(), context.Canceled) || sleep.Count() != 0 {
			t.Errorf("after the context's end: %v, %d left", p.Wait(), sleep.Count())
		}

		r, w, _ := os.Pipe()
		defer r.Close()
		p = must(b.Start(t.Context(), b.command(escapees(sleep)+" & cat", sandbox.Cmd{Stdin: r})))
		sleep.Await(t, 3)
		if _ = w.Close(); p.Wait() != nil || sleep.Count() != 0 {
			t.Errorf("after the program's end: %v, %d left", p.Wait(), sleep.Count())
		}

		host := exec.Command("/proc/self/exe", "attempt", "host", string(tier), b.workspace, escapees(sleep))
		if err := host.Start(); err != nil {
			t.Fatal(err)
		}
		sleep.Await(t, 3)
		_, _ = host.Process.Kill(), host.Wait()
		sleep.Await(t, 0)
	}, all...)
}

func TestProtect(t *testing.T) {
	t.Parallel()
	b := newBox(t, sandbox.Options{Tier: sandbox.Namespaces})
	write(t, b.workspace+"/docs/rules.md", "rules")
	write(t, b.workspace+"/AGENTS.md", "agents")
	if err := os.Symlink("docs/rules.md", b.workspace+"/CLAUDE.md"); err != nil {
		t.Fatal(err)
	}
	member := sandbox.Cmd{Protect: []string{"AGENTS.md", "CLAUDE.md", "PERSONA.md", "skills/", "docs/rules.md"}}
	attempts := []string{
		"echo x >AGENTS.md", "echo x >CLAUDE.md", "echo x >PERSONA.md", "mkdir -p skills/new", "chmod 600 AGENTS.md", "ln AGENTS.md hard",
		"echo x >new; mv new AGENTS.md", "ln -sfn new CLAUDE.md", "mv docs other", "rm AGENTS.md", "mv skills other",
	}
	for _, script := range attempts {
		b.expectFailure(script, member)
	}
	b.expect("echo x >docs/free; mv docs/free free; cat AGENTS.md CLAUDE.md free", member, "agentsrulesx\n")
	b.expect("ls", sandbox.Cmd{}, "AGENTS.md\nCLAUDE.md\ndocs\nfree\nnew\n")
	for _, script := range attempts {
		b.expect(script, sandbox.Cmd{}, "")
	}

	r, w, _ := os.Pipe()
	member.Protect, member.Stdout = []string{"AGENTS.md"}, w
	p := must(b.Start(t.Context(), b.command("echo; sleep 300", member)))
	must(bufio.NewReader(r).ReadString('\n'))
	if err := cmp.Or(os.Rename(write(t, b.workspace+"/next", "new"), b.workspace+"/AGENTS.md"), p.Wait()); !errors.Is(err, sandbox.ErrReplaced) {
		t.Errorf("after a replacement: %v", err)
	}
	b.expect("cat AGENTS.md", sandbox.Cmd{}, "new")

	if _, err := newBox(t, sandbox.Options{Tier: sandbox.Off}).run("true", member); !strings.Contains(fmt.Sprint(err), "only owners") {
		t.Errorf("a tier that cannot protect: %v", err)
	}
}

func TestUnavailable(t *testing.T) {
	s := sandbox.New(sandbox.Options{Tier: sandbox.Seatbelt, Folder: t.TempDir()})
	if err := s.Run(t.Context(), sandbox.Cmd{Args: []string{"true"}, Workspace: t.TempDir()}); !errors.Is(err, sandbox.ErrUnavailable) {
		t.Error(err)
	}
}

// A script stands in for Docker's client, so this shows what paws asks for, and not what an engine does.
func TestDockerClient(t *testing.T) {
	folder, sleep := t.TempDir(), sandboxtest.NewSleeper()
	client := write(t, folder+"/docker", fmt.Sprintf("#!/bin/sh\necho \"$* [$TOKEN$OURS]\" >>%s/calls\ncase $* in *forever) exec %s; esac\n", folder, sleep))
	if err := os.Chmod(client, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", folder+":/usr/bin:/bin")
	t.Setenv("OURS", "leak")
	b := newBox(t, sandbox.Options{Tier: sandbox.Docker, Image: "some-image"})
	p := must(b.Start(t.Context(), b.command("forever", sandbox.Cmd{Env: []string{"TOKEN=value"}, Network: true})))
	sleep.Await(t, 1)
	p.Kill()
	calls := strings.Split(string(must(os.ReadFile(folder+"/calls"))), "\n")[2:] // after the probe's
	name := strings.Fields(calls[1])[2]
	for _, want := range []string{"--name=" + name, "--network=none", "--cap-drop=ALL", "--env=TOKEN ", `"target=/workspace"`, "-- some-image -c forever [value]"} {
		if !strings.Contains(calls[0], want) || !strings.HasPrefix(calls[1], "rm --force paws-") {
			t.Errorf("%q lacks %q, or the container is not removed", calls, want)
		}
	}
}
