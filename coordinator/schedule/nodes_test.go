package schedule

import (
	"testing"
	"time"

	"paws/internal/database/databasetest"
)

func TestAnotherNodesScriptIsLeftAloneUntilItsLeaseEnds(t *testing.T) {
	if !databasetest.OnPostgres() {
		t.Skip("SQLite has one process")
	}
	scenario(t, func(w *world) {
		want := func(outcome Outcome) {
			w.Helper()
			if runs, err := readRuns(w.db, 1); err != nil || len(runs) != 1 || runs[0].Outcome != outcome {
				t.Fatalf("the runs are %+v, %v; want one that is %s", runs, err, outcome)
			}
		}
		w.add("olga", Draft{Kind: Watch, Text: "x", Script: "hang", When: When{Every: "1h"}})
		w.wait(time.Hour + 3*jobLease)
		want(Running)
		w.stop()
		w.start() // to the new process, that script could be a live node's
		w.wait(jobLease / 2)
		want(Running)
		w.wait(jobLease)
		want(Stopped)
	})
}
