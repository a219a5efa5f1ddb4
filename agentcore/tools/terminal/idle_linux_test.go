package terminal_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"paws/agentcore/sandbox"
	"paws/agentcore/tools/terminal"
)

// In the tier off, the shell knows the helper by its true process id.
func TestIdleShellDoesNotPoll(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can read the helper's counters")
	}
	u := newOwner(t, sandbox.Options{Tier: sandbox.Off}, terminal.Options{})
	helper := regexp.MustCompile(`helper=(\d+)`).FindStringSubmatch(u.run("v=kept; sleep 0.6 & echo helper=$PPID", ".*"))[1]
	reads := func() string {
		counters, err := os.ReadFile(fmt.Sprintf("/proc/%s/io", helper))
		if err != nil {
			t.Fatal(err)
		}
		bytesRead, _, _ := strings.Cut(string(counters), "\n")
		return bytesRead
	}
	for last, tries := "", 0; last != reads(); tries++ {
		if last = reads(); tries == 30 {
			t.Fatal("the helper goes on reading the process table")
		}
		time.Sleep(1200 * time.Millisecond) // an absence sends no signal
	}
	u.run("echo $v", ".*kept\n"+exit(0))
}

func TestLimitsHoldAfterARest(t *testing.T) {
	u := newOwner(t, sandbox.Options{Limits: sandbox.Limits{Memory: 80 << 20}}, terminal.Options{})
	u.run("true", ".*"+exit(0))
	time.Sleep(1700 * time.Millisecond) // nothing outside shows when it rests
	u.run(strings.Repeat("(printf -v x %20000000s; sleep 300; :) & ", 5)+"wait", ".*memory limit.*")
}
