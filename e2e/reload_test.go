package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

type serviceStatus struct {
	Serving bool
	PID     int
	Bridges []struct {
		Platform, State string
		Intake          struct{ Running, Queued int }
	}
	Reload struct {
		Requested, Finished int
		Error               string
	}
}

func (in *installation) status() (s serviceStatus, code int) {
	in.t.Helper()
	r := in.run("", "status", "--json")
	if err := json.Unmarshal([]byte(r.stdout), &s); err != nil {
		in.t.Fatalf("status gave %+v", r)
	}
	return s, r.code
}

func TestReloadTakesAGoodFileAndRefusesABadOne(t *testing.T) {
	t.Parallel()
	in := install(t)
	model, chat := in.useModel(repeat), in.useSlack()
	serve := in.serve()
	chat.AwaitSocket(1)
	path := filepath.Join(in.home, "config.yaml")
	good := in.read(path)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	in.must(err)
	defer func() { _ = taken.Close() }()

	var replies []string
	for want, text := range map[string]string{
		"did you mean timezone":  good + "timzone: UTC\n",
		"database_url: cannot":   good + "database_url: postgres:///paws?host=" + in.home + "\n",
		"profiles.default":       strings.Replace(good, "openai-compatible", "opnai", 1),
		"address already in use": good + fmt.Sprintf("http: {listen: %q, api_key: %s}\n", taken.Addr(), strings.Repeat("k3y", 12)),
	} {
		in.write(path, text)
		r := in.run("", "reload")
		if s, code := in.status(); r.code != 1 || !strings.Contains(r.stderr, want) || code != 1 || !strings.Contains(s.Reload.Error, want) {
			t.Errorf("want %q, got %+v, and the status %+v", want, r, s)
		}
		chat.say(want)
		replies = append(replies, "re: "+want)
		chat.expect(replies...)
	}
	in.write(path, good+"data_dir: elsewhere\n")
	serve.signal(syscall.SIGHUP)
	in.await("the refusal", func() bool { // the file now names another folder
		r := in.run("", "status", "--json", "--config", in.write(filepath.Join(in.home, "old.yaml"), good))
		return strings.Contains(r.stdout, "data_dir: cannot change")
	})

	in.set("bridges.slack.allow", "[UNEW]")
	in.output("", "reload")
	chat.Say("UNEW", "hello")
	chat.AwaitReplies(fakeslack.DirectChat("UNEW"), 1)
	chat.expectOnly(replies...)
	if s, code := in.status(); code != 0 || s.PID != serve.cmd.Process.Pid {
		t.Errorf("the status is %+v, with the code %d", s, code)
	}
	model.checkExactBill()
	if log := serve.stop().stderr; !strings.Contains(log, "the earlier one stays in force") {
		t.Errorf("the log is %s", log)
	}
	if r := in.run("", "reload"); r.code != 1 || !strings.Contains(r.stderr, "not running") {
		t.Errorf("with nothing running: %+v", r)
	}
}

func TestReloadWaitsForATool(t *testing.T) {
	t.Parallel()
	in := install(t)
	model := in.useModel(func(r fakemodel.Request) fakemodel.Answer {
		if r.Number == 1 {
			return callTool("terminal", `{"command": "echo ran >> runs; until test -e go; do sleep 0.02; done; echo finished-$?"}`)
		}
		return fakemodel.Answer{Text: "Done."}
	})
	chat := in.useSlack()
	in.set("sandbox.mode", `"off"`)
	in.set("agent.confirm", "never")
	serve := in.serve()
	chat.AwaitSocket(1)
	chat.say("go")
	runs := filepath.Join(chat.workspace(), "runs")
	in.await("the command", func() bool { _, err := os.Stat(runs); return err == nil })
	serve.signal(syscall.SIGHUP)
	in.await("the request", func() bool { s, _ := in.status(); return s.Reload.Requested == 1 })
	// A service that had begun to drain would start no turn.
	in.output("meanwhile\n", "chat")
	if s, _ := in.status(); s.Reload.Finished != 0 {
		t.Fatalf("the reload did not wait: %+v", s)
	}
	in.write(filepath.Join(chat.workspace(), "go"), "")
	chat.AwaitSocket(2)
	in.await("the reload", func() bool { s, _ := in.status(); return s.Reload.Finished == 1 })
	chat.expect("Done.")
	if results := model.toolResults(); in.read(runs) != "ran\n" || len(results) != 1 || !strings.Contains(results[0], "finished-0") {
		t.Errorf("the command ran as %q, and gave %q", in.read(runs), results)
	}
	model.checkExactBill()
}

func TestReloadsUnderTrafficLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	in := install(t)
	model, chat := in.useModel(repeat), in.useSlack()
	serve := in.serve()
	chat.AwaitSocket(1)
	var said []string
	for round := range 5 {
		serve.signal(syscall.SIGHUP)
		for i := range 6 {
			said = append(said, fmt.Sprint("m", round, i))
			chat.say(said[len(said)-1])
		}
		chat.AwaitSocket(round + 2)
	}
	answered := func() string { return strings.ReplaceAll(strings.Join(chat.replies(), "+"), "re: ", "") }
	in.await("the last answer", func() bool { return strings.HasSuffix(answered(), said[len(said)-1]) })
	if answered() != strings.Join(said, "+") {
		t.Errorf("the answers are to %s", answered())
	}
	model.checkExactBill()
}

func TestStatusAfterAKillCountsWhatWaits(t *testing.T) {
	t.Parallel()
	in := install(t)
	model, chat := in.useModel(holdFirst(make(chan struct{}), repeat)), in.useSlack()
	serve := in.serve()
	chat.AwaitSocket(1)
	chat.say("hello")
	model.awaitCalls(1)
	if s, _ := in.status(); !s.Serving || s.Bridges[0].Intake.Running != 1 {
		t.Errorf("while it works: %+v", s)
	}
	serve.kill()
	s, code := in.status()
	if b := s.Bridges[0]; code != 3 || s.Serving || b.Platform != "slack" || b.State != "stopped" || b.Intake.Running != 0 || b.Intake.Queued != 1 {
		t.Errorf("after the kill: %+v, with the code %d", s, code)
	}
}
