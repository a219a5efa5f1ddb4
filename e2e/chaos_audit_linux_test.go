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

	"paws/internal/fake/fakemodel"
)

// evidence is all that the audit looks at. Only the ledger and its report come from paws.
type evidence struct {
	chats   []chatEvidence
	results map[string]string // what the model was told of each message's tool
	bill    fakemodel.Bill
	ledger  []ledgerRow
	report  usage
}

type chatEvidence struct {
	id               string
	said, due, shown []string
	marks            []string // the words in the files that tools add to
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
		e.chats = append(e.chats, chatEvidence{chat.id, chat.said, c.postsDue(chat), chat.shown(), marks})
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

func (c chatEvidence) auditAnswers() (faults []string) {
	var got, want []string
	for _, word := range c.said {
		want = append(want, chaosAnswer(word)...)
	}
	expected := regexp.MustCompile(`^ran\d{5}$|^Reminder.*: r\d{5}$|^(Task|Reminder) \d+ is set`)
	for _, text := range c.shown {
		words := chaosWord.FindAllString(text, -1)
		if got = append(got, words...); words == nil && !expected.MatchString(text) {
			faults = append(faults, fmt.Sprintf("a stray post: %.200q", text))
		}
	}
	for _, word := range want {
		if n := occurrences(got, word); n != 1 {
			faults = append(faults, fmt.Sprintf("%s was answered %d times", word, n))
		}
	}
	if faults == nil && !slices.Equal(got, want) {
		faults = append(faults, fmt.Sprintf("the answers are out of order:\n%q, not\n%q", got, want))
	}
	return faults
}

func (c chatEvidence) auditTasks() (faults []string) {
	if n := occurrences(c.shown, " is set: "); n != len(c.due) {
		faults = append(faults, fmt.Sprintf("%d tasks have %d confirmations", len(c.due), n))
	}
	for _, post := range c.due {
		if n := occurrences(c.shown, post); n != 1 {
			faults = append(faults, fmt.Sprintf("the task %q was posted %d times", post, n))
		}
	}
	return faults
}

// succeeded reports whether a tool's result says that it has added its word.
func succeeded(result string) bool {
	return strings.Contains(result, "appended") || strings.Contains(result, "Edited")
}

func (c chatEvidence) auditTools(results map[string]string) (faults []string) {
	if !slices.Contains(c.marks, "first") {
		faults = append(faults, "a file has lost what it held")
	}
	for _, word := range c.said {
		if n := occurrences(c.marks, word); n > 1 || n == 0 && succeeded(results[word]) {
			faults = append(faults, fmt.Sprintf("the tool for %s ran %d times, and reported %q", word, n, results[word]))
		}
	}
	return faults
}

// auditLedger requires each call that the provider began to be in the ledger: with its own
// usage and the exact cost, or among those that paws reports as unmeasured.
func (e evidence) auditLedger() (faults []string) {
	var sum fakemodel.Usage
	var unmeasured int64
	measured := map[int]bool{}
	for _, row := range e.ledger {
		u := usageOfCall(row.call)
		switch {
		case row.state == "refused":
		case row.state != "pending" && row.call == 0:
			unmeasured++
		case measured[row.call] || row.usage != u || row.costNano != 2000*(u.Input-u.Cached)+500*u.Cached+10000*u.Output:
			faults = append(faults, fmt.Sprintf("the ledger has the wrong row %+v", row))
		default:
			measured[row.call] = true
			sum = fakemodel.Usage{Input: sum.Input + u.Input, Cached: sum.Cached + u.Cached, Output: sum.Output + u.Output}
		}
	}
	n, r := int64(len(measured)), e.report
	if n > e.bill.Calls-e.bill.Unreported || n+unmeasured < e.bill.Calls {
		faults = append(faults, fmt.Sprintf("the ledger has %d calls and %d unmeasured, but the model billed %+v", n, unmeasured, e.bill))
	}
	if r.Calls != n+unmeasured || r.Input.Missing != unmeasured || sum != (fakemodel.Usage{Input: r.Input.Known, Cached: r.Cached.Known, Output: r.Output.Known}) {
		faults = append(faults, fmt.Sprintf("the ledger has %+v in %d calls and %d unmeasured, but paws reports %+v", sum, n, unmeasured, r))
	}
	return faults
}

// checkAuditFindsPlantedFaults spoils clean evidence in each way that the audit is there to find.
func (e evidence) checkAuditFindsPlantedFaults(t *testing.T) {
	for want, plant := range map[string]func(*evidence, *chatEvidence){
		"answered 0 times": func(_ *evidence, c *chatEvidence) { c.shown = c.shown[1:] },
		"answered 2 times": func(_ *evidence, c *chatEvidence) { c.shown = append(c.shown, c.shown[0]) },
		"out of order":     func(_ *evidence, c *chatEvidence) { c.shown = append(c.shown[1:], c.shown[0]) },
		"a stray post":     func(_ *evidence, c *chatEvidence) { c.shown = append(c.shown, "Sorry.") },
		"posted 0 times":   func(_ *evidence, c *chatEvidence) { c.due = append(c.due, "ran00000") },
		"ran 2 times":      func(_ *evidence, c *chatEvidence) { c.marks = append(c.marks, c.said[0], c.said[0]) },
		"ran 0 times":      func(e *evidence, c *chatEvidence) { e.results[c.said[0]] = "appended" },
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
	for word, result := range e.results {
		switch {
		case word[0] == chaosSchedule && !strings.HasPrefix(result, "Error"):
		case succeeded(result):
			tally["tools that succeeded"]++
		case strings.Contains(result, "outcome is unknown"):
			tally["tools cut off by a kill"]++
		default:
			tally["tools that failed: "+fmt.Sprintf("%.40q", result)]++
		}
	}
	return tally
}
