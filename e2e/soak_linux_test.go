package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
)

// vitals are the figures that a leak would raise.
type vitals struct{ privateKiB, heapKiB, goroutines, descriptors, children int }

// TestSoak holds PAWS_SOAK_TURNS turns with one process, on all three bridges, with tools and
// condensing. The lowest figures of its last third must match those of its middle third.
func TestSoak(t *testing.T) {
	t.Parallel()
	const samples = 30
	paws := install(t)
	model := paws.useModelAsScripted(soakModel)
	paws.set("profiles.default.context_window", "6000")
	paws.set("agent.confirm", "never")
	on := paws.useAllPlatforms()
	venues := []venue{on.discordVenue(0, false), on.whatsAppVenue(0, false)}
	for n := range 18 {
		venues = append(venues, on.slackVenue(n, false))
	}
	port, serve := paws.serveDashboard()
	on.awaitDiscord()

	rounds := (setting(t, "PAWS_SOAK_TURNS", 1200)-1)/len(venues)/samples + 1 // between two samples
	var taken []vitals
	for round := 1; round <= rounds*samples; round++ {
		for n, v := range venues {
			v.say(fmt.Sprint(soakWork(n, round), " ", round))
		}
		for _, v := range venues {
			paws.await("an answer in "+v.id, func() bool {
				shown := v.shown()
				return len(shown) > 0 && strings.HasSuffix(shown[len(shown)-1], fmt.Sprint(" ", round))
			})
			if channel, ok := strings.CutPrefix(v.id, "slack:"); ok && round%50 == 25 {
				on.slack.Forget(channel)
			}
		}
		model.Forget()
		if round%rounds == 0 {
			taken = append(taken, serve.vitals(port))
			t.Logf("%6d turns: %+v", round*len(venues), taken[len(taken)-1])
		}
	}
	checkFlat(t, taken[samples/3:2*samples/3], taken[2*samples/3:])
	if used, bill := paws.usage(), model.Bill(); used.Calls != bill.Calls || used.Input.Known != bill.Reported.Input {
		t.Errorf("paws reports %+v, but the model billed %+v", used, bill)
	}
}

// soakWork has some chats edit a file in each round, and one use its shell.
func soakWork(venue, round int) string {
	switch {
	case venue == 2:
		return []string{"echo", "exit"}[round%2]
	case venue%10 == round%10:
		return "edit"
	}
	return "talk"
}

func soakModel(r fakemodel.Request) fakemodel.Answer {
	words := strings.Fields(r.LastUser())
	work, round := words[len(words)-2], words[len(words)-1]
	answer := fakemodel.Answer{Text: strings.Repeat("Some words. ", 25) + round}
	switch {
	case len(r.Tools) == 0:
		answer.Text = "A summary."
	case r.Last().Role == "tool":
	case work == "edit":
		answer = callWith("file_editor", map[string]any{"command": "create", "path": round + ".txt", "file_text": round})
	case work != "talk" && slices.Contains(r.Tools, "terminal"):
		answer = callBash(work + " " + round)
	}
	answer.Usage = fakemodel.Usage{Input: int64(len(r.Body) / 4), Output: 80}
	return answer
}

// checkFlat compares lowest figures, because garbage and work in flight only ever add to them.
// The allowance for memory is that of the bounded caches, which a short run has not filled.
func checkFlat(t *testing.T, earlier, later []vitals) {
	for _, figure := range []struct {
		name      string
		allowance int
		of        func(vitals) int
	}{
		{"KiB of heap", 3 << 10, func(v vitals) int { return v.heapKiB }},
		{"KiB of private memory", 8 << 10, func(v vitals) int { return v.privateKiB }},
		{"goroutines", 60, func(v vitals) int { return v.goroutines }}, // each pooled connection has two
		{"descriptors", 30, func(v vitals) int { return v.descriptors }},
		{"child processes", 3, func(v vitals) int { return v.children }},
	} {
		lower := func(a, b vitals) int { return figure.of(a) - figure.of(b) }
		from, to := figure.of(slices.MinFunc(earlier, lower)), figure.of(slices.MinFunc(later, lower))
		t.Logf("%s: %d, then %d", figure.name, from, to)
		if to > from+figure.allowance && (figure.name != "KiB of private memory" || !raceDetector()) {
			t.Errorf("%s rose from %d to %d", figure.name, from, to)
		}
	}
}

func (p *process) vitals(port dashboardPort) vitals {
	_, metrics := port.askWithKey("GET", "/metrics")
	descriptors, err := os.ReadDir(p.proc("fd"))
	p.in.must(err)
	return vitals{
		privateKiB: p.memoryKiB("RssAnon"), heapKiB: p.in.figure(metrics, "paws_heap_bytes") >> 10,
		goroutines: p.in.figure(metrics, "paws_goroutines"), descriptors: len(descriptors),
		children: descendants(strconv.Itoa(p.cmd.Process.Pid)),
	}
}

func (p *process) proc(name string) string {
	return fmt.Sprintf("/proc/%d/%s", p.cmd.Process.Pid, name)
}

func (p *process) memoryKiB(kind string) int { return p.in.figure(p.in.read(p.proc("status")), kind) }

// figure returns the number on the line that starts with a name.
func (in *installation) figure(text, name string) int {
	match := regexp.MustCompile(`(?m)^` + name + `:?\s+(\d+)`).FindStringSubmatch(text)
	if match == nil {
		in.t.Fatalf("no %s in %s", name, text)
	}
	n, err := strconv.Atoi(match[1])
	in.must(err)
	return n
}

// descendants counts zombies too. A process that ends meanwhile has none.
func descendants(pid string) (n int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	children := map[string][]string{}
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:])); len(fields) > 1 {
			children[fields[1]] = append(children[fields[1]], filepath.Base(filepath.Dir(path)))
		}
	}
	for queue := children[pid]; len(queue) > 0; n++ {
		queue = append(queue[1:], children[queue[0]]...)
	}
	return n
}
