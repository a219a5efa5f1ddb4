package e2e

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"paws/internal/fake/fakemodel"
)

// evidence is all that the audit looks at. Only the ledger and its report come from paws.
type evidence struct {
	chats   []chatEvidence
	results map[string]toolResult // by message
	bill    fakemodel.Bill
	ledger  []ledgerRow
	report  usage
}

type chatEvidence struct {
	id        string
	said, due []string // the messages for the agent, and those that set a task
	shown     []string
	marks     []string // the words in the files that tools add to
}

type ledgerRow struct {
	state    string
	call     int // the provider's number for it, if its usage is known
	usage    fakemodel.Usage
	costNano int64
}

func (c *chaos) gather() evidence {
	e := evidence{results: c.script.results, bill: c.model.Bill(), report: c.in.usage(), ledger: c.in.ledger()}
	for _, chat := range c.chats {
		shell, _ := os.ReadFile(filepath.Join(c.workspace(chat.venue), "shell.txt")) // absent if no command ran
		marks := strings.Fields(string(shell) + c.in.read(filepath.Join(c.workspace(chat.venue), "edits.txt")))
		e.chats = append(e.chats, chatEvidence{chat.id, chat.said, c.tasksOf(chat), chat.shown(), marks})
	}
	return e
}

func (in *installation) ledger() (ledger []ledgerRow) {
	db, err := sql.Open("sqlite", filepath.Join(in.dataDir, "paws.db"))
	in.must(err)
	defer func() { in.must(db.Close()) }()
	rows, err := db.QueryContext(in.t.Context(), `SELECT state, coalesce(response_id, ''), coalesce(input, 0),
		coalesce(cache_read, 0), coalesce(output, 0), coalesce(cost_nano, 0) FROM ledger`)
	in.must(err)
	defer func() { in.must(rows.Close()) }()
	for rows.Next() {
		var row ledgerRow
		var id string
		in.must(rows.Scan(&row.state, &id, &row.usage.Input, &row.usage.Cached, &row.usage.Output, &row.costNano))
		if row.usage.Input > 0 {
			row.call, err = strconv.Atoi(strings.TrimPrefix(id, "chatcmpl-"))
			in.must(err)
		}
		ledger = append(ledger, row)
	}
	in.must(rows.Err())
	return ledger
}

func occurrences(texts []string, part string) int {
	return strings.Count(strings.Join(texts, "\n"), part)
}

func (e evidence) audit() (faults []string) {
	for _, chat := range e.chats {
		for _, fault := range slices.Concat(chat.auditAnswers(), chat.auditTasks(), chat.auditTools(e.results)) {
			faults = append(faults, chat.id+": "+fault)
		}
	}
	return append(faults, e.auditLedger()...)
}

// Every post is one of these.
var (
	answerPost  = regexp.MustCompile(`^(call\d+ re:)?(\s*` + chaosWord.String() + `( and so on)*)+\s*$`)
	taskPost    = regexp.MustCompile(`^call\d+ ran(\d{5})$|^Reminder(?: \(late: [^\n]*\))?: r(\d{5})$`)
	confirmPost = regexp.MustCompile(`^(Task|Reminder) \d+ is set: `)
)

// taskPosts lists the message that set the task, for each post by a task.
func taskPosts(shown []string) (words []string) {
	for _, text := range shown {
		if match := taskPost.FindStringSubmatch(text); match != nil && match[1] != "" {
			words = append(words, string(chaosSchedule)+match[1])
		} else if match != nil {
			words = append(words, string(chaosRemind)+match[2])
		}
	}
	return words
}

// exactlyOnce requires got to have each word of want once, and no other.
func exactlyOnce(verb string, got, want []string) (faults []string) {
	for _, word := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(got, want)))) {
		if n := occurrences(got, word); !slices.Contains(want, word) {
			faults = append(faults, fmt.Sprintf("%s was %s, though not asked for here", word, verb))
		} else if n != 1 {
			faults = append(faults, fmt.Sprintf("%s was %s %d times", word, verb, n))
		}
	}
	return faults
}

func (c chatEvidence) auditAnswers() (faults []string) {
	var got, want []string
	for _, word := range c.said {
		want = append(want, chaosAnswer(word)...)
	}
	for _, text := range c.shown {
		if answerPost.MatchString(text) {
			got = append(got, chaosWord.FindAllString(text, -1)...)
		} else if !taskPost.MatchString(text) && !confirmPost.MatchString(text) {
			faults = append(faults, fmt.Sprintf("a stray post: %.200q", text))
		}
	}
	if faults = append(faults, exactlyOnce("answered", got, want)...); faults == nil && !slices.Equal(got, want) {
		faults = append(faults, fmt.Sprintf("the answers are out of order:\n%q, not\n%q", got, want))
	}
	return faults
}

func (c chatEvidence) auditTasks() []string {
	faults := exactlyOnce("run as a task", taskPosts(c.shown), c.due)
	if n := occurrences(c.shown, " is set: "); n != len(c.due) {
		faults = append(faults, fmt.Sprintf("%d tasks have %d confirmations", len(c.due), n))
	}
	return faults
}

// auditTools requires each tool to have done what it reported. Only one that writes a file
// may fail, and only for a kill or a full disk.
func (c chatEvidence) auditTools(results map[string]toolResult) (faults []string) {
	want := []string{"first"}
	for _, word := range c.said {
		r, writes, wrote := results[word], word[0] == chaosEdit || word[0] == chaosShell, slices.Contains(c.marks, word)
		switch {
		case word[0] == chaosTalk, word[0] == chaosLong:
		case writes && (r.succeeded() || r.cutOff() && wrote):
			want = append(want, word)
		case r.succeeded(), writes && !wrote && (r.cutOff() || r.diskFull()):
		default:
			faults = append(faults, fmt.Sprintf("the tool for %s failed: %q", word, r.text))
		}
	}
	return append(faults, exactlyOnce("written", c.marks, want)...)
}

// usedCalls lists the model calls whose answers were shown, or whose tools were called.
func (e evidence) usedCalls() (calls []int) {
	note := func(text string) {
		if match := chaosCall.FindStringSubmatch(text); match != nil {
			call, _ := strconv.Atoi(match[1]) // digits
			calls = append(calls, call)
		}
	}
	for _, r := range e.results {
		note(r.id)
	}
	for _, chat := range e.chats {
		for _, text := range chat.shown {
			note(text)
		}
	}
	return calls
}

// auditLedger requires each call that the provider began to be in the ledger, with its own usage
// and the exact cost. Only one whose answer was lost may be among the unmeasured instead.
func (e evidence) auditLedger() (faults []string) {
	var sum fakemodel.Usage
	var unmeasured, refused int64
	measured := map[int]bool{}
	for _, row := range e.ledger {
		u := usageOfCall(row.call)
		switch {
		case row.state == "refused":
			refused++
		case row.state != "pending" && row.call == 0:
			unmeasured++
		case measured[row.call] || row.usage != u || decimal.New(row.costNano, -9).String() != costOf(u):
			faults = append(faults, fmt.Sprintf("the ledger has the wrong row %+v", row))
		default:
			measured[row.call] = true
			sum = fakemodel.Usage{Input: sum.Input + u.Input, Cached: sum.Cached + u.Cached, Output: sum.Output + u.Output}
		}
	}
	for _, call := range e.usedCalls() {
		if !measured[call] {
			faults = append(faults, fmt.Sprintf("call %d was used but not measured", call))
		}
	}
	n, r := int64(len(measured)), e.report
	if n > e.bill.Calls-e.bill.Unreported || n+unmeasured < e.bill.Calls || refused > e.bill.Refused {
		faults = append(faults, fmt.Sprintf("the ledger has %d calls, %d unmeasured and %d refused, but the model billed %+v", n, unmeasured, refused, e.bill))
	}
	if r.Calls != n+unmeasured || r.Input.Missing != unmeasured || r.Cost.Missing != unmeasured || r.Cost.Known["USD"] != costOf(sum) || r.known() != sum {
		faults = append(faults, fmt.Sprintf("the ledger has %+v in %d calls and %d unmeasured, but paws reports %+v", sum, n, unmeasured, r))
	}
	return faults
}

// checkAuditFindsPlantedFaults spoils clean evidence in each way that the audit is there to find.
func (e evidence) checkAuditFindsPlantedFaults(t *testing.T) {
	show := func(texts ...string) func(*evidence, *chatEvidence) {
		return func(_ *evidence, c *chatEvidence) { c.shown = append(c.shown, texts...) }
	}
	tool := func(word, result string, marks ...string) func(*evidence, *chatEvidence) {
		return func(e *evidence, c *chatEvidence) {
			c.said, c.marks, e.results[word] = append(c.said, word), append(c.marks, marks...), toolResult{text: result}
		}
	}
	for want, plant := range map[string]func(*evidence, *chatEvidence){
		"answered 0 times": func(_ *evidence, c *chatEvidence) { c.shown = c.shown[1:] },
		"answered 2 times": show(e.chats[0].shown[0]),
		"answered, though": show(e.chats[1].shown[0]),
		"out of order":     func(_ *evidence, c *chatEvidence) { c.shown = append(c.shown[1:], c.shown[0]) },
		"a stray post":     show("Sorry, I could not answer q00000."),
		"a task 0 times":   func(_ *evidence, c *chatEvidence) { c.due = append(c.due, "s00000") },
		"a task 2 times": func(_ *evidence, c *chatEvidence) {
			c.due, c.shown = append(c.due, "r00000"), append(c.shown, "Reminder: r00000", "Reminder: r00000")
		},
		"a task, though":   show("Reminder: r00000"),
		"confirmations":    show("Task 0 is set: once."),
		"s00000 failed":    tool("s00000", "Error: the database is unavailable"),
		"written 2 times":  tool("e00000", "The outcome is unknown.", "e00000", "e00000"),
		"written 0 times":  tool("e00000", "Edited"),
		"written, though":  tool("e00000", "Error: file too large", "e00000"),
		"but not measured": show("call0 re: q00000"),
		"the wrong row":    func(e *evidence, _ *chatEvidence) { e.ledger = append(e.ledger, e.ledger...) },
		"the model billed": func(e *evidence, _ *chatEvidence) { e.bill.Calls = e.report.Calls + 1 },
		"paws reports":     func(e *evidence, _ *chatEvidence) { e.report.Output.Known-- },
	} {
		spoiled := e
		spoiled.chats, spoiled.results = slices.Clone(e.chats), maps.Clone(e.results)
		plant(&spoiled, &spoiled.chats[0])
		if faults := spoiled.audit(); occurrences(faults, want) == 0 {
			t.Errorf("the audit gave %q, without %q", faults, want)
		}
	}
}

func (e evidence) tally() map[string]int {
	tally := map[string]int{"model calls billed": int(e.bill.Calls), "model calls unmeasured": int(e.report.Input.Missing)}
	for _, chat := range e.chats {
		tally["messages to the agent"] += len(chat.said)
		tally["posts"] += len(chat.shown)
		tally["scheduled tasks"] += len(chat.due)
	}
	for _, r := range e.results {
		switch {
		case r.succeeded():
			tally["tools that succeeded"]++
		case r.cutOff():
			tally["tools cut off by a kill"]++
		case r.diskFull():
			tally["tools that met a full disk"]++
		}
	}
	return tally
}
