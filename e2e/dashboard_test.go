package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
)

const dashboardMarkup = `<img src=x onerror=alert(1)><script>alert(2)</script>"'><a href="javascript:alert(3)">x</a>`

func TestDashboardNeedsTheKeyAndRefusesOtherSites(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	paws.output("hello\n", "chat")
	paws.output("", "tasks", "add", "--every", "5h", "water the plants")
	port, _ := paws.serveDashboard()
	for _, route := range []string{
		"GET status", "GET total?period=all", "GET spending?period=all&by=day", "GET budgets", "GET conversations", "GET conversations/1",
		"GET conversations/1/total", "GET conversations/1/events/1", "GET tasks", "GET tasks/1/runs", "GET set-aside", "POST tasks/1/resume",
	} {
		method, path, _ := strings.Cut(route, " ")
		without, _ := port.ask(method, "/dashboard/data/"+path, "Authorization", "Bearer wrong")
		if with, body := port.askWithKey(method, "/dashboard/data/"+path); without != http.StatusUnauthorized || with != http.StatusOK {
			t.Errorf("%s gave %d without the key, and %d with it: %s", route, without, with, body)
		}
	}
	const pause = "/dashboard/data/tasks/1/pause"
	foreign, _ := port.ask("POST", pause, "Authorization", "Bearer "+dashboardKey, "Origin", "https://elsewhere.example")
	byLink, _ := port.askWithKey("GET", pause)
	if tasks := paws.output("", "tasks"); foreign != http.StatusForbidden || byLink != http.StatusNotFound || strings.Contains(tasks, "paused") {
		t.Errorf("another site got %d, a link got %d, and the tasks are %s", foreign, byLink, tasks)
	}
	for route, want := range map[string]string{
		"GET total?period=soon": "no period", "GET spending?period=all&by=colour": "by day", "GET conversations/9": "no conversation 9",
		"GET conversations/1?to=-1": "whole number", "GET conversations/9223372036854775807": "whole number", "GET conversations/1/events/99": "no event 99",
		"POST tasks/1/cancel": "paused, resumed or run", "POST tasks/7/run": "no task 7", "POST set-aside/1/retry": "Nothing was changed",
	} {
		method, path, _ := strings.Cut(route, " ")
		if status, body := port.askWithKey(method, "/dashboard/data/"+path); status != http.StatusBadRequest || !strings.Contains(body, want) {
			t.Errorf("%s gave %d: %s", route, status, body)
		}
	}
}

func TestProbesAndMetrics(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	paws.set("profiles.default.model", `%q`, `odd "model" \ name`)
	chat := paws.useSlack()
	port, serve := paws.serveDashboard()
	chat.say("hello")
	chat.expect("re: hello")
	expectProbe := func(path string, status int, body string) {
		t.Helper()
		if gotStatus, got := port.ask("GET", path); gotStatus != status || !strings.HasPrefix(got, body) || status != http.StatusUnauthorized && got != body {
			t.Errorf("%s gave %d: %q", path, gotStatus, got)
		}
	}
	expectProbe("/healthz", http.StatusOK, "ok\n")
	expectProbe("/readyz", http.StatusOK, "ok\n")
	expectProbe("/metrics", http.StatusUnauthorized, `{"detail"`)
	_, metrics := port.askWithKey("GET", "/metrics")
	used := paws.usage()
	for _, line := range []string{
		`paws_bridge_state{platform="slack",state="connected"} 1`, `paws_bridge_state{platform="slack",state="broken"} 0`, `paws_model_calls_total 1`,
		fmt.Sprint(`paws_tokens_total{kind="input"} `, used.Input.Known), `paws_cost_total{unit="USD"} ` + used.Cost.Known["USD"],
		`paws_today_calls{model="odd \"model\" \\ name"} 1`,
	} {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("the metrics lack %s:\n%s", line, metrics)
		}
	}
	if strings.Contains(metrics, slackOwner) {
		t.Errorf("the metrics name a person:\n%s", metrics)
	}

	serve.stop()
	paws.set("bridges.slack.bot_token", "xoxb-revoked")
	port, _ = paws.serveDashboard()
	paws.await("the bridge to break", func() bool {
		_, status := port.askWithKey("GET", "/dashboard/data/status")
		return strings.Contains(status, `"broken"`)
	})
	expectProbe("/healthz", http.StatusOK, "ok\n")
	expectProbe("/readyz", http.StatusServiceUnavailable, "not ready\n")
}

func TestMetricsCountCallsFromAClockThatRanAhead(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	paws.output("one\ntwo\n", "chat")
	paws.editDatabase(`UPDATE ledger SET id = id + 259200000000, started = started + 259200000 WHERE id = (SELECT max(id) FROM ledger)`)
	port, _ := paws.serveDashboard()
	if _, metrics := port.askWithKey("GET", "/metrics"); !strings.Contains(metrics, "\npaws_model_calls_total 2\n") {
		t.Error(metrics)
	}
}

func TestDashboardSignInAndEmptyPages(t *testing.T) {
	t.Parallel()
	modules, paws := dashboardModules(t), install(t)
	paws.useModel(repeat)
	port, serve := paws.serveDashboard()
	browser := port.browse(modules)
	browser.do(`
		await page.goto(site);
		await page.getByLabel("Key").fill("ключ");
		await page.keyboard.press("Enter");
		await see("That is not the key.", "form");
		await signIn();
		for (const [name, text] of [["Spending", "No model calls"], ["Budgets", "Nothing has been spent under it"], ["Conversations", "No conversations yet"],
			["Tasks", "No tasks"], ["Set aside", "Nothing is set aside"], ["Overview", "connected"]]) {
			await page.getByRole("link", { name }).focus();
			await page.keyboard.press("Enter");
			await page.getByRole("heading", { name, level: 1 }).waitFor(); // the last page may have the same text
			await see(text);
			assert.equal(await page.locator(":focus").innerText(), name);
		}
		await open("constructor"); await see("no such page");
		await open("conversations/7"); await see("There is no conversation 7.");
		assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

		const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor), light = await background();
		await page.emulateMedia({ colorScheme: "dark" });
		assert.notEqual(await background(), light);
		await press("Theme: auto");
		assert.equal(await background(), light);

		await assert.rejects(page.evaluate(() => { document.body.innerHTML = "<b>markup</b>"; }), /TrustedHTML/);
		await press("Sign out");
		await page.reload();
		await page.getByLabel("Key").waitFor();
		faults.length = 0; // the refusal of that markup
		await page.getByLabel("Stay signed in").check();
		await page.getByLabel("Key").fill(key);
		await press("Sign in");
		await page.locator("main h1").waitFor();
		await page.evaluate(() => sessionStorage.clear());
		await open("overview");`)
	serve.stop()
	browser.do(`await press("Refresh"); await see("paws does not answer");`)
}

func TestDashboardShowsSpendingAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	modules, paws := dashboardModules(t), install(t)
	paws.useModel(func(r fakemodel.Request) fakemodel.Answer {
		answer := repeat(r)
		answer.NoUsage = strings.Contains(answer.Text, "unmeasured")
		return answer
	})
	paws.set("profiles.default.model", "%q", dashboardMarkup)
	paws.set("budgets", "[{per: person, period: month, usd: 2}]")
	chat := paws.useSlack()
	port, _ := paws.serveDashboard()
	chat.say("unmeasured")
	chat.await(1)
	browser := port.browse(modules)
	browser.do(`
		await signIn();
		await open("spending"); await see("tokens unknown");
		await open("spending?period=all&unit=USD"); await see("cost unknown");
		assert.ok((await page.locator(".day .unknown").boundingBox()).height > 100);
		assert.doesNotMatch(await page.innerText(".tiles"), /\$0/);`)

	long := strings.Repeat("W", 3000) + "end"
	paws.output(strings.Repeat("filler\n", 20)+long+"\n"+dashboardMarkup+"\n", "chat")
	paws.output("", "tasks", "add", "--every", "5h", dashboardMarkup)
	cost, left := paws.output("/usage week\n", "chat"), paws.output("/budget\n", "chat")
	browser.do(`
		const [markup, long, usage, budget] = args;
		await open("spending");
		const cost = await page.innerText(".tile strong");
		assert.match(cost, /^at least \$[0-9.]+ \(estimated\)$/);
		assert.ok(usage.includes(cost), usage);
		assert.match(await page.innerText("section:has-text('By person')"), /terminal:.*\(estimated\).*UOWNER.*cost unknown/s);
		await page.locator(".day[tabindex='0']").focus();
		await page.keyboard.press("Home");
		await page.keyboard.press("ArrowRight");
		await page.keyboard.press("Enter");
		await see("No model calls in this period");
		await page.getByLabel("Period").selectOption("all");
		await see("up to a year back");
		await page.getByLabel("Unit").selectOption("Tokens");
		await see("By day, in tokens"); await settled();
		assert.doesNotMatch(await page.innerText("main .grid"), /\$/);
		await open("budgets"); await see(budget.match(/\$[0-9.]+ of \$2.00 left/)[0]);

		await page.setViewportSize({ width: 320, height: 640 });
		for (const route of ["spending", "tasks", "conversations", "conversations/2", "overview", "budgets"]) {
			await open(route);
			assert.equal((await page.innerText("main")).includes(markup), !["overview", "budgets"].includes(route), route);
			assert.equal(await page.locator("main :is(img, script, [href^=javascript])").count(), 0, route);
			assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320, route);
		}
		await open("conversations");
		await page.getByRole("searchbox").fill("slack:");
		await page.keyboard.press("Enter");
		await page.getByText("terminal:").waitFor({ state: "detached" });
		await press(/slack:/); await see("1 call unmeasured");
		await open("conversations/2");
		assert.equal(await page.locator(".event").count(), 50);
		assert.ok(!(await page.innerText("main")).includes(long));
		await press("Show all"); await see(long);
		await press("Earlier"); await see("Events 1 to 50 of");
		await press("Later"); await see(markup);`, dashboardMarkup, long, cost, left)
}

func TestDashboardBudgetsAreThoseThatHold(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	paws.output("hello\n", "chat")
	paws.set("profiles.default.price", "{}")
	paws.set("budgets", `[{per: person, period: month, tokens: 900000}, {per: person, id: "slack:%s", period: month, tokens: 10}]`, slackOwner)
	serve := paws.serve()
	chat.say("hello")
	chat.await(1)
	serve.stop()
	paws.set("budgets", `[{per: person, period: month, tokens: 900000}, {per: person, id: "slack:%s", period: month, tokens: 10}, {per: all, period: month, usd: 5}]`, slackOwner)
	port, _ := paws.serveDashboard()
	var got struct {
		Budgets []struct {
			Holders []struct {
				Name    string
				AtLeast bool `json:"at_least"`
				UsedUp  bool `json:"used_up"`
			}
		}
	}
	_, body := port.askWithKey("GET", "/dashboard/data/budgets")
	paws.must(json.Unmarshal([]byte(body), &got))
	// Each has one holder: the owner's own budget replaces everyone's, and the unpriced call makes dollars a lower bound.
	if want := "[{[{terminal:owner false false}]} {[{slack:UOWNER false true}]} {[{ true false}]} {[]} {[]} {[]}]"; fmt.Sprint(got.Budgets) != want {
		t.Errorf("the budgets are %v:\n%s", got.Budgets, body)
	}
}

func TestDashboardChangesTasksAndSetAsideWork(t *testing.T) {
	t.Parallel()
	modules, paws := dashboardModules(t), install(t)
	var mended atomic.Bool
	paws.useModel(func(fakemodel.Request) fakemodel.Answer {
		if !mended.Load() {
			return fakemodel.Answer{Status: http.StatusBadRequest, Text: dashboardMarkup}
		}
		return fakemodel.Answer{Text: "Mended."}
	})
	chat := paws.useSlack()
	port, _ := paws.serveDashboard()
	chat.say("first")
	chat.await(1)
	chat.say("second")
	notices := chat.await(2)
	mended.Store(true)
	browser := port.browse(modules)
	browser.do(`
		await signIn(); await see("2 messages or replies have been set aside");
		await press("Review");
		page.once("dialog", (d) => d.dismiss());
		await press(/^Drop/);
		await open("set-aside");
		assert.equal(await page.locator("main li").count(), 2);
		await press(/^Drop/); await see("1", "#stuck");
		await settled();
		await press(/^Retry/); await see("Nothing is set aside");`)
	chat.expect(append(notices, "Mended.")...)

	paws.output("", "tasks", "add", "--remind", "--every", "5h", "--chat", "slack:"+fakeslack.DirectChat(slackOwner), "--person", "slack:"+slackOwner, "stretch")
	browser.do(`await open("tasks"); await press("Pause: task 1"); await see("paused", ".item");`)
	if tasks := paws.output("", "tasks"); !strings.Contains(tasks, "paused") {
		t.Errorf("the tasks are %s", tasks)
	}
	browser.do(`await page.keyboard.press("Enter"); await see("active", ".item"); await press("Run now: task 1");`)
	if replies := chat.await(4); !strings.Contains(replies[3], "stretch") {
		t.Errorf("the replies are %q", replies)
	}
	browser.do(`await open("tasks"); await page.getByText("Latest runs").click(); await see("done", "details");`)
}
