package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakeslack"
	"paws/internal/fake/fakewhatsapp"
)

const (
	killsPerInstallation = 125
	// paws rightly sets a turn aside after ten crashes, so a chat that has stood still for this many is let through.
	killsWithoutProgress = 5
	mostUnanswered       = 12
)

// TestChaos kills paws PAWS_CHAOS_KILLS times while nine chats on three platforms are busy and
// everything around it fails, and then audits what people saw. PAWS_CHAOS_SEED decides the
// messages and the faults, though not how they interleave. A long run is shared among installations.
func TestChaos(t *testing.T) {
	t.Parallel()
	kills, seed := setting(t, "PAWS_CHAOS_KILLS", 12), setting(t, "PAWS_CHAOS_SEED", 1)
	var (
		runs  sync.WaitGroup
		mu    sync.Mutex
		total = map[string]int{}
	)
	for ; kills > 0; kills, seed = kills-killsPerInstallation, seed+1 {
		share, seed := min(kills, killsPerInstallation), seed
		runs.Go(func() {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				c := newChaos(t, uint64(seed)) //nolint:gosec // positive
				c.run(share)
				mu.Lock()
				defer mu.Unlock()
				for name, n := range c.tally {
					total[name] += n
				}
			})
		})
	}
	runs.Wait()
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%6d %s", total[name], name)
	}
}

type chaos struct {
	platforms
	random  *rand.Rand
	script  *chaosModel
	model   model
	chats   []*chaosChat
	serial  int
	deck    []func() // the faults that are left before all are shuffled again
	serve   *process
	sockets int // how many Slack had seen before serve started
	tally   map[string]int
}

type chaosChat struct {
	venue
	direct    bool
	said      []string // for the agent
	reminders []string
	again     []func()
	// progress is how many messages had been answered when stalled last began to count kills.
	progress, stalled int
}

// answered counts the messages up to the newest one whose answer is complete.
func (c *chaosChat) answered() int {
	for _, text := range slices.Backward(c.shown()) {
		for _, word := range slices.Backward(chaosWord.FindAllString(text, -1)) {
			if n := slices.Index(c.said, word[:6]); n >= 0 && (word[0] != chaosLong || word[6:] == "p3") {
				return n + 1
			}
		}
	}
	return 0
}

func newChaos(t *testing.T, seed uint64) *chaos {
	paws := install(t)
	c := &chaos{random: rand.New(rand.NewPCG(seed, 0)), tally: map[string]int{}}
	c.script = &chaosModel{random: rand.New(rand.NewPCG(seed, 1)), spoiled: map[string]bool{}, results: map[string]toolResult{}, faults: map[string]int{}}
	c.model = paws.useModel(c.script.answer)
	paws.set("profiles.default.context_window", "10000000") // the model needs every word, so nothing may be condensed
	paws.set("agent.confirm", "never")
	c.platforms = paws.useAllPlatforms()
	for n := range 3 {
		for _, open := range []func(int, bool) venue{c.slackVenue, c.discordVenue, c.whatsAppVenue} {
			chat := &chaosChat{venue: open(n, n == 2), direct: n != 2}
			paws.write(filepath.Join(c.workspace(chat.venue), "edits.txt"), "first\n")
			c.chats = append(c.chats, chat)
		}
	}
	return c
}

func (c *chaos) run(kills int) {
	c.serve = c.in.serve()
	c.awaitDiscord()
	c.converse()
	c.serve.stop()
	for range kills {
		c.live()
		c.model.Forget()
	}
	c.serve = c.in.serve()
	c.converse()
	c.settle()
	c.converse() // a repeat that was still on its way would come before these answers
	c.serve.stop()

	found := c.gather()
	for _, fault := range found.audit() {
		c.in.t.Error(fault)
	}
	if !c.in.t.Failed() {
		found.checkAuditFindsPlantedFaults(c.in.t)
	}
	maps.Copy(c.tally, c.script.faults)
	maps.Copy(c.tally, found.tally())
}

// converse writes in every chat, and waits for the answers.
func (c *chaos) converse() {
	for _, chat := range c.chats {
		c.write(chat, chaosTalk)
	}
	for _, chat := range c.chats {
		c.awaitAnswers(chat, len(chat.said))
	}
}

// awaitAnswers is patient for as long as the chat gets on.
func (c *chaos) awaitAnswers(chat *chaosChat, n int) {
	for done := chat.answered(); done < n && !c.serve.exited(); done = chat.answered() {
		c.in.await(fmt.Sprintf("the answer to %s in %s", chat.said[done], chat.id), func() bool {
			time.Sleep(20 * time.Millisecond)
			return chat.answered() > done || c.serve.exited()
		})
	}
}

// live is one life of paws. It ends at a commit boundary or at any moment, and always by SIGKILL.
func (c *chaos) live() {
	crashAt, stuck := 0, slices.ContainsFunc(c.chats, func(chat *chaosChat) bool { return chat.stalled >= killsWithoutProgress })
	if n := 1 + c.random.IntN(60); c.random.IntN(2) == 0 && !stuck {
		crashAt = n
	}
	c.chatter() // while it is down
	before := c.model.Bill().Calls
	_, c.sockets = c.slack.Sockets()
	c.serve = c.in.serve(fmt.Sprint("PAWS_CRASH_AT=", crashAt))
	for _, chat := range c.chats {
		if chat.stalled >= killsWithoutProgress {
			c.awaitAnswers(chat, chat.progress+1)
		}
	}
	if c.random.IntN(8) > 0 { // the rest die young, some while starting
		c.in.await("paws to be at work", func() bool {
			time.Sleep(10 * time.Millisecond)
			return c.model.Bill().Calls > before || c.serve.exited() || c.idle()
		})
	}
	for range 1 + c.random.IntN(4) {
		c.chatter()
		c.disturb()
		time.Sleep(time.Duration(c.random.IntN(60)) * time.Millisecond) // spreads the kills; nothing relies on it
	}
	if c.serve.exited() {
		c.tally["kills at a commit boundary"]++
	}
	c.serve.kill()
	c.tally["kills"]++
	for _, chat := range c.chats {
		chat.stalled++
		if n := chat.answered(); n > chat.progress || n == len(chat.said) {
			chat.progress, chat.stalled = n, 0
		}
	}
}

func (c *chaos) idle() bool {
	return !slices.ContainsFunc(c.chats, func(chat *chaosChat) bool { return chat.answered() < len(chat.said) })
}

func (c *chaos) chatter() {
	for range 2 {
		chat := c.chats[c.random.IntN(len(c.chats))]
		kinds := []byte{chaosTalk, chaosTalk, chaosTalk, chaosEdit, chaosEdit, chaosSchedule, chaosRemind, chaosShell, chaosShell}
		kind := kinds[c.random.IntN(len(kinds))]
		switch {
		case len(chat.said)-chat.progress >= mostUnanswered:
			continue
		case len(chat.said)%(2*mostUnanswered) == 3: // two in one answer would be sent as a file
			kind = chaosLong
		case kind == chaosShell && !chat.direct: // it would need approval
			kind = chaosEdit
		}
		c.write(chat, kind)
	}
}

func (c *chaos) write(chat *chaosChat, kind byte) {
	c.serial++
	text := fmt.Sprintf("%c%05d", kind, c.serial)
	if kind == chaosRemind {
		chat.reminders, text = append(chat.reminders, text), "!remind in 2s "+text
	} else {
		chat.said = append(chat.said, text)
	}
	chat.again = append(chat.again, chat.say(text))
}

// disturb deals from a deck, so that even a short run meets every fault.
func (c *chaos) disturb() {
	if len(c.deck) == 0 {
		c.deck = c.faults()
		c.random.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
	}
	c.deck[0]()
	c.deck = c.deck[1:]
}

func (c *chaos) faults() (deck []func()) {
	add := func(name string, fault func()) { deck = append(deck, func() { c.tally[name]++; fault() }) }
	const broken, throttled, dropped = "broken sends", "throttled sends", "connections that lost events"
	for _, fault := range []fakeslack.Fault{fakeslack.DropBefore(), fakeslack.DropAfter(), fakeslack.Unavailable()} {
		add(broken, func() { c.slack.Fail("chat.postMessage", fault) })
	}
	for _, fault := range []fakediscord.Fault{fakediscord.CutBefore, fakediscord.CutAfter, fakediscord.HiddenPost} {
		add(broken, func() { c.discord.Fail(fault) })
	}
	for _, fault := range []fakewhatsapp.Fault{{Lose: true, Cut: true}, {Cut: true}, {Cut: true, NoReceipt: true}} {
		add(broken, func() { c.whatsApp.Fail(fault) })
	}
	add(throttled, func() { c.slack.Fail("chat.postMessage", fakeslack.RateLimited()) })
	add(throttled, func() { c.discord.Fail(fakediscord.Throttle) })
	add(throttled, func() { c.whatsApp.Fail(fakewhatsapp.Fault{Code: 429}) })
	add(dropped, func() { c.slack.Deafen(); c.write(c.chats[0], chaosTalk); c.slack.Expire(); c.slack.Disconnect() })
	add(dropped, func() { c.discord.Deafen(); c.write(c.chats[1], chaosTalk); c.discord.Disconnect(0) })
	add(dropped, func() {
		c.discord.Deafen()
		c.write(c.chats[4], chaosTalk)
		c.discord.ForgetSession()
		c.discord.Disconnect(0)
	})
	add(dropped, func() { c.write(c.chats[2], chaosTalk); c.whatsApp.Cut() })
	add("full disks", c.fillDisk)
	for range 3 {
		deck = append(deck, c.repeatEvents)
	}
	return deck
}

// repeatEvents delivers the newest message of some chats again, and an older one.
func (c *chaos) repeatEvents() {
	for first := c.random.IntN(3) * 3; ; first++ {
		chat := c.chats[first]
		chat.again[len(chat.again)-1]()
		chat.again[c.random.IntN(len(chat.again))]()
		if c.tally["repeated events"] += 2; first%3 == 2 {
			return
		}
	}
}

// fillDisk makes every write to a file fail for a while. Half the time paws dies before there is room again.
func (c *chaos) fillDisk() {
	limit := func(size uint64) {
		if c.serve.exited() {
			return // its id may be another's by now
		}
		var limit unix.Rlimit
		c.in.must(unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
		limit.Cur = min(size, limit.Max)
		if err := unix.Prlimit(c.serve.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil); err != syscall.ESRCH { //nolint:errorlint // a bare errno
			c.in.must(err)
		}
	}
	if !c.started() {
		return
	}
	limit(0)
	c.chatter()
	time.Sleep(200 * time.Millisecond)
	if c.random.IntN(2) == 0 {
		limit(unix.RLIM_INFINITY)
	}
}

// started waits until paws serves, since one that finds the disk full at its start rightly exits.
func (c *chaos) started() bool {
	c.in.await("paws to serve", func() bool { _, ever := c.slack.Sockets(); return ever > c.sockets || c.serve.exited() })
	return !c.serve.exited()
}

// settle waits until every task has run. It leaves one that never does to the audit.
func (c *chaos) settle() {
	deadline := time.Now().Add(patience)
	for _, chat := range c.chats {
		for _, word := range c.tasksOf(chat) {
			for !slices.Contains(taskPosts(chat.shown()), word) && time.Now().Before(deadline) {
				time.Sleep(20 * time.Millisecond)
			}
		}
	}
}

// tasksOf lists the messages that have set a task in a chat. The audit excuses no schedule_task that failed.
func (c *chaos) tasksOf(chat *chaosChat) []string {
	words := slices.Clone(chat.reminders)
	for _, word := range chat.said {
		if word[0] == chaosSchedule && c.script.result(word).succeeded() {
			words = append(words, word)
		}
	}
	return words
}
