package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestBudgetHoldsAcrossRestarts(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	paws.set("budgets", `[{per: person, period: month, usd: 0.001}]`)
	paws.output("one\n")
	if got := paws.run("two\n", "chat"); !strings.Contains(got.stdout+got.stderr, "your monthly budget ($0.001 a month) is used up") {
		t.Errorf("got %+v", got)
	}
	paws.output("/budget person $1 month\n")
	paws.output("three\n")
	model.checkExactBill()
	paws.prints([]string{"usage", "week", "--by", "model", "--csv"}, "\nfake,fake,2,")
	paws.prints([]string{"usage", "by", "purpose", "--json"}, `"rows":[{"key":"turn"`)
	paws.prints([]string{"usage", "--by", "day"}, "\ntotal ")
	paws.declines("is no period", "usage", "fortnight")
	paws.set("budgets", `[{per: person, period: week, usd: 1}]`)
	paws.declines("must be run, day or month", "chat")
}

func TestTokenCapBesideADollarCapAdmitsAnUnpricedModel(t *testing.T) {
	t.Parallel()
	paws := install(t)
	model := paws.useModel(repeat)
	paws.set("profiles.default.price", `{}`)
	paws.set("budgets", `[{per: all, period: month, usd: 5}, {per: all, period: month, tokens: 1000000}]`)
	paws.output("one\n")
	if calls := model.Bill().Calls; calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func TestPrices(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.set("profiles.default", `{provider: openai-compatible, base_url: "http://127.0.0.1:1/v1", model: gpt-4o}`)
	paws.prints([]string{"prices"}, "default: gpt-4o\n  price unknown")
	paws.prints([]string{"prices", "anthropic/claude-sonnet-4-5"}, "above 200,000 tokens in: input 6, cache_read 0.6")
	paws.set("profiles.default", `{provider: Open AI, model: gpt-4o, api_key: some-key}`)
	paws.prints([]string{"prices"}, "input 2.5")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"id": "acme", "models": [{"id": "m", "match": {"equals": "m"}, "prices": {"input_mtok": 1.5, "output_mtok": 7}}]}]`)
	}))
	defer server.Close()
	paws.prints([]string{"prices", "update", "--url", server.URL}, "models: 1")
	paws.prints([]string{"prices", "acme/m"}, "input 1.5, output 7")
}

func TestEchoIsFreeUnderAnyBudget(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.set("profiles.default", `{provider: echo}`)
	paws.set("budgets", `[{per: all, period: day, usd: 0}]`)
	paws.expectChat("hello\n", "hello\n")
}

func TestReportsNameSlacksPeople(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	server := paws.serve()
	chat.say("hello")
	chat.await(1)
	const name = "Name of UOWNER (slack:UOWNER)"
	for n := 2; n <= 3; n++ {
		chat.say("!usage by person")
		if got := chat.await(n)[n-1]; !strings.Contains(got, name) {
			t.Errorf("no name in %q", got)
		}
	}
	server.stop()
	paws.prints([]string{"usage", "--by", "person"}, name)
	if asked := chat.Calls("users.info"); asked != 1 {
		t.Errorf("Slack was asked %d times", asked)
	}
}

func TestUsageFindsPeopleAndChatsAsTheyAreTyped(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	paws.output("one\n")
	paws.prints([]string{"usage", "--person", "terminal:owner"}, "1 call")
	paws.alter(`UPDATE ledger SET person = 'slack:U012AB3CD', chat = 'slack:C012AB3CD', task = '2'`)
	paws.alter(`INSERT INTO people_accounts (account, person) VALUES ('slack:U012AB3CD', 'slack:U012AB3CD'), ('discord:12', 'slack:U012AB3CD')`)
	for _, args := range []string{"--person discord:12", "--person Slack:u012ab3cd --chat slack:c012ab3cd --task #2"} {
		paws.prints(strings.Fields("usage "+args), "1 call")
	}
	paws.prints(strings.Fields("usage BY Model Last Month --csv"), "model,name,")
	paws.declines("no person's id", "usage", "--person", "Ann")
	paws.declines("no chat's id", "usage", "--chat", "C012AB3CD")
	paws.declines("no task's number", "usage", "--task", "news")
}

func TestReportsComeToNameAWholeTeam(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(repeat)
	chat := paws.useSlack()
	var team []string
	for i := range 30 {
		team = append(team, fmt.Sprint("UTEAM", 100+i))
	}
	paws.set("bridges.slack.allow", "[%s]", strings.Join(team, ", "))
	paws.serve()
	for _, user := range team {
		chat.ask(user, "hello", "re: hello")
	}
	for _, want := range []int{20, 30} {
		if report := paws.output("", "usage", "--by", "person"); strings.Count(report, "Name of") != want {
			t.Errorf("not %d names in\n%s", want, report)
		}
	}
	chat.ask(slackOwner, "!usage for <@UTEAM101> today", "slack:UTEAM101, today*\n1 call")
}
