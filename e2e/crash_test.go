package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

// TestKillAtEveryCommit kills paws just before and just after each commit, from the first
// migration to the shutdown. Commits that race shift the numbering from run to run, so it
// sweeps at least twice, and until every moment that matters has been hit.
func TestKillAtEveryCommit(t *testing.T) {
	t.Parallel()
	missed := []string{
		"step 1 unseen", "step 2 unseen", "step 3 unseen", "tool due", "tool unseen",
		"0 replies", "1 replies", "2 replies", "3 replies",
	}
	for round := 1; !t.Failed() && (round <= 2 || len(missed) > 0); round++ {
		if round > 8 {
			t.Fatalf("no kill hit %q", missed)
		}
		hit := sweep(t, crashInATurn)
		missed = slices.DeleteFunc(missed, func(moment string) bool { return slices.Contains(hit, moment) })
	}
}

// sweep runs a scenario with PAWS_CRASH_AT set to 1, 2 and so on. The scenario names the
// moments that its kill hit; naming none says that paws outlived it, which ends the sweep.
func sweep(t *testing.T, scenario func(t *testing.T, crashAt string) (moments []string)) (all []string) {
	var (
		boundary atomic.Int64
		finished atomic.Bool
		mu       sync.Mutex
		runners  sync.WaitGroup
	)
	for range 8 { // more than there are cores, since a recovery mostly waits
		runners.Go(func() {
			for !finished.Load() {
				var moments []string
				n := fmt.Sprint(boundary.Add(1))
				if !t.Run(n, func(t *testing.T) { moments = scenario(t, "PAWS_CRASH_AT="+n) }) || moments == nil {
					finished.Store(true)
				}
				mu.Lock()
				all = append(all, moments...)
				mu.Unlock()
			}
		})
	}
	runners.Wait()
	return all
}

func crashInATurn(t *testing.T, crashAt string) (moments []string) {
	// Either paragraph fits a Slack message, and both do not.
	first, second := strings.Repeat("first ", 450)+"end", strings.Repeat("second ", 400)+"end"
	paws := install(t)
	model := paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		switch len(r.Messages) {
		case 1:
			return callTool("file_editor", `{"command": "insert", "path": "notes.txt", "insert_line": 0, "new_str": "added\n"}`)
		case 3:
			return callTool("send_message", `{"message": "Working on it."}`)
		case 5:
			return fakemodel.Answer{Text: first + "\n\n" + second}
		}
		return repeat(r)
	})
	chat := paws.useSlack()
	notes := paws.write(filepath.Join(chat.workspace(), "notes.txt"), "old\n")

	chat.say("Add a line to my notes.")
	doomed := paws.serve(crashAt)
	paws.await("a crash or the answer", func() bool { return doomed.exited() || len(chat.replies()) >= 3 })
	if code := doomed.signal(syscall.SIGTERM).wait().code; code == killed {
		moments = append(moments, fmt.Sprint(len(chat.replies()), " replies"))
	} else if code != 0 {
		t.Fatalf("paws exited with %d", code)
	}

	paws.serve()
	chat.expectOnly("Working on it.", first, second)
	chat.AwaitAcks()
	results := model.toolResults()
	if len(results) != 2 {
		t.Fatalf("the model was given these tool results: %q", results)
	}
	switch text, unknown := paws.read(notes), strings.Contains(results[0], "outcome is unknown"); {
	case text == "old\n" && unknown:
		moments = append(moments, "tool due")
	case text != "added\nold\n":
		t.Errorf("the file holds %q, and the model was told %q", text, results[0])
	case unknown:
		moments = append(moments, "tool unseen")
	}
	requests := model.Requests()
	if missing := model.checkBill(); len(requests) > 4+int(missing) || model.Bill().Refused > 0 {
		t.Errorf("the model billed %+v for four steps, with %d missing", model.Bill(), missing)
	}
	for i, r := range requests[1:] {
		if len(r.Messages) == len(requests[i].Messages) {
			moments = append(moments, fmt.Sprint("step ", i+1, " unseen"))
		}
	}
	return moments
}

// A kill and a shutdown that cannot wait for the model come to the same.
func TestEndingWithMessagesWaiting(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*process){"kill": (*process).kill, "terminate": func(p *process) { p.stop() }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model, chat, serve := install(t).beginSlowTurn(make(chan struct{}))
			for _, text := range []string{"one", "two", "three"} {
				chat.say(text)
			}
			chat.AwaitAcks()
			end(serve)

			chat.in.serve()
			chat.expectOnly("re: slow+one+two+three") // they join the turn
			if model.checkBill() != 1 {
				t.Error("the lost call is not reported as missing")
			}
		})
	}
}

func TestKillAfterSlackAcceptedAReply(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	chat := paws.useSlack()
	chat.Fail("chat.postMessage", fakeslack.Fault{Wait: make(chan struct{})})
	serve := paws.serve()
	chat.say("hello")
	chat.expect("re: hello")
	serve.kill()

	paws.serve()
	chat.expectOnly("re: hello")
	model.checkExactBill()
}

func TestMessagesSentWhileDown(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	serve := paws.serve()
	chat.say("before")
	chat.expect("re: before")
	serve.kill()
	chat.say("meanwhile")
	chat.Expire()

	paws.serve()
	chat.expectOnly("re: before", "re: meanwhile")
}

func TestTerminateLetsAQuickTurnFinish(t *testing.T) {
	t.Parallel()
	paws := install(t)
	gate := make(chan struct{})
	model, chat, serve := paws.beginSlowTurn(gate)
	serve.signal(syscall.SIGTERM)
	close(gate)
	if code := serve.wait().code; code != 0 {
		t.Errorf("paws exited with %d", code)
	}

	paws.serve()
	chat.expectOnly("re: slow")
	model.checkExactBill()
}
