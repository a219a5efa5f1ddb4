// Package e2e tests the real binary as its users run it, against strict servers on loopback.
//
// A test makes an installation, attaches services to it, and runs commands:
//
//	paws := install(t)
//	paws.useModel(fakemodel.Always(fakemodel.Answer{Text: "Hello."}))
//	chat := paws.useSlack()
//	paws.serve()
//	chat.say("Hi")
//	chat.expect("Hello.")
//
// Every test also checks that no secret reached the data folder or any output, and that no
// process panicked. Under -race the binary is built with the race detector too.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// patience bounds every wait. Only a failing test reaches it.
const patience = time.Minute

// binary builds paws when it is first called, and returns its path.
var binary func() (string, error)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "paws-e2e-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	binary = sync.OnceValues(func() (string, error) { return build(filepath.Join(folder, "paws")) })
	m.Run()
}

func build(path string) (string, error) {
	// The test cache knows only what this process opens. Without the walk it would miss a changed source file.
	err := filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != ".." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	race, cgo := "-race=false", "CGO_ENABLED=0"
	if raceDetector() {
		race, cgo = "-race", "CGO_ENABLED=1"
	}
	cmd := exec.Command("go", "build", race, "-tags=crashpoints", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "paws/cmd/paws")
	cmd.Env = append(os.Environ(), cgo)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build paws: %w\n%s", err, output)
	}
	return path, nil
}

func raceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// installation is one user's paws: a home folder, a config and an environment that inherits nothing.
type installation struct {
	t       *testing.T
	home    string
	dataDir string
	env     []string
	secrets []string
	config  map[string]any
	wrapper []string // a command that execs paws, whose path and arguments follow it
}

func install(t *testing.T) *installation {
	home := t.TempDir()
	in := &installation{
		t: t, home: home, dataDir: filepath.Join(home, ".local", "share", "paws"), config: map[string]any{},
		env: []string{"HOME=" + home, "TZ=UTC", "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"},
	}
	t.Cleanup(in.checkDataDir)
	return in
}

// set gives a config key, such as "bridges.slack.allow", a value written in YAML.
// Until it is called there is no config file.
func (in *installation) set(key, format string, args ...any) {
	in.t.Helper()
	var value any
	in.must(yaml.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	section, names := in.config, strings.Split(key, ".")
	for _, name := range names[:len(names)-1] {
		if section[name] == nil {
			section[name] = map[string]any{}
		}
		section = section[name].(map[string]any)
	}
	section[names[len(names)-1]] = value
	text, err := yaml.Marshal(in.config)
	in.must(err)
	in.env = append(in.env, "PAWS_CONFIG="+in.write(filepath.Join(in.home, "config.yaml"), string(text)))
}

// addOwner adds an account, such as "slack:U1", to the owners.
func (in *installation) addOwner(account string) {
	in.t.Helper()
	list := fmt.Sprintf("- %q", account)
	owners, _ := in.config["owners"].([]any)
	for _, owner := range owners {
		list += fmt.Sprintf("\n- %q", owner)
	}
	in.set("owners", "%s", list)
}

// secret returns value, which from now on must not show up in the data folder or any output.
func (in *installation) secret(value string) string {
	in.secrets = append(in.secrets, value)
	return value
}

// write makes a file with its folders, and returns its path.
func (in *installation) write(path, text string) string {
	in.t.Helper()
	in.must(os.MkdirAll(filepath.Dir(path), 0o700))
	in.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (in *installation) read(path string) string {
	in.t.Helper()
	text, err := os.ReadFile(path)
	in.must(err)
	return string(text)
}

func (in *installation) must(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

// await waits for done. It polls, since a condition may span processes, files and servers.
func (in *installation) await(what string, done func() bool) {
	in.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			in.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (in *installation) checkNoSecret(where, text string) {
	in.t.Helper()
	for _, secret := range in.secrets {
		if strings.Contains(text, secret) {
			in.t.Errorf("the secret %s is in %s", secret, where)
		}
	}
}

func (in *installation) checkDataDir() {
	err := filepath.WalkDir(in.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			in.checkNoSecret(path, in.read(path))
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		in.must(err)
	}
}

// serve starts "paws serve", with further NAME=value settings for this process alone.
func (in *installation) serve(env ...string) *process {
	in.t.Helper()
	return in.start("", env, "serve")
}

// run runs a command to its end, with input piped in.
func (in *installation) run(input string, args ...string) result {
	in.t.Helper()
	return in.start(input, nil, args...).wait()
}

// output runs a command that must succeed, and returns what it printed.
func (in *installation) output(input string, args ...string) string {
	in.t.Helper()
	r := in.run(input, args...)
	if r.code != 0 {
		in.t.Fatalf("paws %s: %+v", strings.Join(args, " "), r)
	}
	return r.stdout
}

// process is a running paws. It is killed when the test ends, which shows its output if the test failed.
type process struct {
	in     *installation
	cmd    *exec.Cmd
	done   chan struct{}
	result result // set before done is closed
}

type result struct {
	code           int // as a shell gives it
	stdout, stderr string
}

// killed is the code of a process that SIGKILL ended.
const killed = 128 + int(syscall.SIGKILL)

func (in *installation) start(input string, env []string, args ...string) *process {
	in.t.Helper()
	path, err := binary()
	in.must(err)
	var stdout, stderr bytes.Buffer
	line := slices.Concat(in.wrapper, []string{path}, args)
	cmd := exec.CommandContext(in.t.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = in.home, slices.Concat(in.env, env), patience
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	in.must(cmd.Start())
	p := &process{in: in, cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // the state tells how it ended
		p.result = result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			p.result.code = 128 + int(status.Signal())
		}
	}()
	in.t.Cleanup(p.check)
	return p
}

func (p *process) check() {
	<-p.done
	t, output := p.in.t, p.result.stdout+p.result.stderr
	p.in.checkNoSecret("the output", output)
	if strings.Contains(output, "DATA RACE") || strings.Contains(output, " [running]:") {
		t.Error("paws raced or panicked")
	}
	if t.Failed() {
		t.Logf("paws %s ended with %d:\n%s", strings.Join(p.cmd.Args[1:], " "), p.result.code, output)
	}
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) wait() result {
	p.in.t.Helper()
	p.in.await("paws to exit", p.exited)
	return p.result
}

func (p *process) signal(signal os.Signal) *process {
	p.in.t.Helper()
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		p.in.must(err)
	}
	return p
}

// kill is kill -9, on a process that must still have been running.
func (p *process) kill() {
	p.in.t.Helper()
	if r := p.signal(syscall.SIGKILL).wait(); r.code != killed {
		p.in.t.Fatalf("paws had already exited with %d", r.code)
	}
}

// stop sends SIGTERM and requires a clean exit.
func (p *process) stop() result {
	p.in.t.Helper()
	r := p.signal(syscall.SIGTERM).wait()
	if r.code != 0 {
		p.in.t.Fatalf("paws exited with %d after SIGTERM", r.code)
	}
	return r
}
