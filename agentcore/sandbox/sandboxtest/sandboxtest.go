// Package sandboxtest helps to test code that uses the real sandbox.
package sandboxtest

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"paws/agentcore/sandbox"
)

// New returns a sandbox that works. Where the tier does not, the test is skipped, or fails if CI is set.
// The test's TestMain must call sandbox.Main.
func New(t testing.TB, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	options.Folder = t.TempDir()
	s := sandbox.New(options)
	if _, err := s.Tier(); err != nil {
		Lacks(t, err)
	}
	return s
}

// Lacks skips a test for want of a tier or of a program to run in it, or fails it if CI is set on Linux.
func Lacks(t testing.TB, why any) {
	t.Helper()
	if os.Getenv("CI") != "" && runtime.GOOS == "linux" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// RerunAsNobody runs the package's other tests again as an ordinary user, if we are root.
func RerunAsNobody(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("the tests already run as an ordinary user")
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.skip=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "CI=" + os.Getenv("CI"), "GORACE=atexit_sleep_ms=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%d passed, %d skipped", bytes.Count(output, []byte("--- PASS")), bytes.Count(output, []byte("--- SKIP")))
}

// Sleeper is a long sleep that can be told from every other process.
type Sleeper string

// NewSleeper returns a new one, of five minutes.
func NewSleeper() Sleeper {
	return Sleeper("sleep 300." + strings.Map(func(r rune) rune { return '0' + r%10 }, rand.Text()[:14]))
}

// Count returns the number of processes on the machine that are this sleep.
func (s Sleeper) Count() (n int) {
	if runtime.GOOS != "linux" {
		output, _ := exec.Command("pgrep", "-fx", string(s)).Output()
		return bytes.Count(output, []byte("\n"))
	}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if text, _ := os.ReadFile(path); string(text) == strings.ReplaceAll(string(s)+" ", " ", "\x00") {
			n++
		}
	}
	return n
}

// Await waits until there are n. It polls, as other people's processes send no signal.
func (s Sleeper) Await(t testing.TB, n int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); s.Count() != n; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("there are %d of %q, want %d", s.Count(), s, n)
		}
	}
}
