package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"paws/accounting"
	"paws/cmd/paws/app"
	"paws/internal/database"
)

// editDatabase runs statements on the database of a paws that is not running, and sums up its past days.
func (in *installation) editDatabase(statements ...string) {
	in.t.Helper()
	in.must(os.MkdirAll(in.dataDir, 0o700))
	db, err := database.Open(in.t.Context(), filepath.Join(in.dataDir, "paws.db"), app.Schemas()...)
	in.must(err)
	for _, statement := range statements {
		in.must(db.Write(in.t.Context(), func(tx *database.Tx) error { return tx.Exec(statement) }))
	}
	in.must(accounting.Fold(in.t.Context(), db))
	in.must(db.Close())
}

// TestDashboardAtScale logs how long each page takes in Chromium. Filling the database takes minutes, so it runs only if
// PAWS_DASHBOARD_SCALE names a folder, in which it is kept for the next run.
func TestDashboardAtScale(t *testing.T) {
	folder := os.Getenv("PAWS_DASHBOARD_SCALE")
	if folder == "" {
		t.Skip("PAWS_DASHBOARD_SCALE is not set")
	}
	modules, paws := dashboardModules(t), install(t)
	paws.useModel(repeat)
	paws.dataDir = folder
	paws.set("data_dir", "%q", folder)
	paws.set("budgets", "[{per: person, period: month, usd: 20}, {per: chat, period: day, usd: 2}, {per: all, period: month, usd: 5000}]")
	if _, err := os.Stat(filepath.Join(folder, "paws.db")); err != nil {
		const year = 365 * 24 * time.Hour
		upTo := func(n int) string {
			return fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) ", n)
		}
		started := fmt.Sprintf("(%d + i * %d)", time.Now().Add(-year).UnixMilli(), year.Milliseconds()/1e6)
		// A turn has three calls. Turns go round all chats and 10,000 people, which leaves the daily sums little to save.
		paws.editDatabase(
			upTo(1e6)+`INSERT INTO ledger (id, started, state, person, chat, conversation, turn, task, purpose, profile, provider, model, input_estimate,
				on_plan, charge_nano, charge_tokens, input, output, cost_source, cost_unit, cost_nano, cost_atto, cost_ronto)
			SELECT `+started+` * 1000, `+started+`, 'answered', 'slack:U' || (i / 3 % 10000), 'slack:C' || (i / 3 % 100000 + 1),
				CASE WHEN i % 30 = 0 THEN 1 ELSE i / 3 % 100000 + 1 END, 'turn' || (i / 3), '', 'chat', 'default', 'fake', 'model-' || (i / 3 % 7), 1000,
				FALSE, 2000000, 1100, 1000, 100, 'profile', 'USD', 2000000, 0, 0 FROM n`,
			upTo(1e5)+`INSERT INTO conversations (id, chat, created) SELECT i, 'slack:C' || i, `+started+` FROM n`,
			`INSERT INTO chats (key, conversation) SELECT chat, id FROM conversations`,
			upTo(1e5)+`INSERT INTO events SELECT 1, i, `+started+`, 'message', '{"text": "' || hex(randomblob(100)) || '"}' FROM n`,
			`INSERT INTO events SELECT id, 1, created, 'message', '{"text": "hello"}' FROM conversations WHERE id > 1`,
		)
	}
	port, _ := paws.serveDashboard()
	browser := port.browse(modules)
	browser.do(`await signIn();`)
	for _, page := range [][2]string{
		{"overview", "The last 7 days"}, {"spending", "model-"}, {"spending?period=" + time.Now().AddDate(0, 0, -45).Format("2006-01"), "model-6"},
		{"spending?period=all", "1,000,000"}, {"spending?period=all&unit=", "1,100,000,000"}, {"budgets", "of $20.00 left"},
		{"conversations", "slack:C100000"}, {"conversations?chat=slack:C77777", "slack:C77777"},
		{"conversations/1", "to 100,000 of 100,000"}, {"conversations/1?to=50000", "to 50,000 of"},
	} {
		t.Log(browser.do(`
			await page.goto(site + "/dashboard/#/tasks"); await see("No tasks");
			const start = Date.now();
			await page.goto(site + "/dashboard/#/" + args[0]);
			await page.getByText("No tasks").waitFor({ state: "detached" });
			const first = Date.now() - start;
			await settled();
			const whole = Date.now() - start;
			await see(args[1]);
			return args[0] + ": shown after " + first + " ms, complete after " + whole + " ms";`, page[0], page[1]))
	}
	start := time.Now()
	status, _ := port.askWithKey("GET", "/metrics")
	t.Logf("/metrics: %d after %s", status, time.Since(start))
}
