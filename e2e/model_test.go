package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"paws/internal/fake/fakemodel"
)

// model is the installation's default profile.
type model struct {
	*fakemodel.Server
	in *installation
}

// useModel starts a model. No two of its calls have the same usage, so a wrong sum cannot pass by chance.
func (in *installation) useModel(script fakemodel.Script) model {
	return in.useModelAsScripted(func(r fakemodel.Request) fakemodel.Answer {
		answer := script(r)
		answer.Usage = usageOfCall(r.Number)
		return answer
	})
}

// useModelAsScripted leaves the usage to the script.
func (in *installation) useModelAsScripted(script fakemodel.Script) model {
	server := fakemodel.Start(in.t, script)
	in.set("profiles.default", `{provider: openai-compatible, base_url: %q, model: fake, api_key: %q, price: {input: 2, cache_read: 0.5, output: 10}}`,
		server.URL, in.secret(fakemodel.Key))
	return model{server, in}
}

// costOf gives the dollars for a usage at that profile's price.
func costOf(u fakemodel.Usage) string {
	return decimal.New(20*(u.Input-u.Cached)+5*u.Cached+100*u.Output, -7).String()
}

func usageOfCall(number int) fakemodel.Usage {
	n := int64(number)
	return fakemodel.Usage{Input: 1000 + 101*n, Cached: 13 * n, Output: 10 + n}
}

// repeat answers "re: " and all that the user has said since the last answer, joined by "+".
func repeat(r fakemodel.Request) fakemodel.Answer {
	var said []string
	for _, m := range r.Messages {
		if m.Role != "user" {
			said = nil
			continue
		}
		for line := range strings.Lines(m.Text) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '[' { // a header is in brackets
				said = append(said, line)
			}
		}
	}
	return fakemodel.Answer{Text: "re: " + strings.Join(said, "+")}
}

// holdFirst keeps back the first answer until gate is closed or the caller hangs up.
func holdFirst(gate <-chan struct{}, script fakemodel.Script) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Answer {
		answer := script(r)
		if r.Number == 1 {
			answer.Wait = gate
		}
		return answer
	}
}

func callTool(name, arguments string) fakemodel.Answer {
	return fakemodel.Answer{Calls: []fakemodel.Call{{Name: name, Arguments: arguments}}}
}

func (m model) awaitCalls(n int64) {
	m.in.t.Helper()
	m.in.await(fmt.Sprint(n, " model calls"), func() bool { return m.Bill().Calls >= n })
}

// toolResults lists what the newest request tells the model about its tools.
func (m model) toolResults() (results []string) {
	requests := m.Requests()
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == "tool" {
			results = append(results, message.Text)
		}
	}
	return results
}

// usage is the output of "paws usage --json", declared afresh because users' scripts rely on its names.
type usage struct {
	Calls  int64   `json:"calls"`
	Input  counter `json:"input_tokens"`
	Output counter `json:"output_tokens"`
	Cached counter `json:"cache_read_tokens"`
	Cost   struct {
		Known   map[string]string `json:"known"`
		Missing int64             `json:"missing"`
	} `json:"cost"`
}

func (u usage) known() fakemodel.Usage {
	return fakemodel.Usage{Input: u.Input.Known, Cached: u.Cached.Known, Output: u.Output.Known}
}

type counter struct {
	Known   int64 `json:"known"`
	Missing int64 `json:"missing"`
}

func (in *installation) usage() (u usage) {
	in.t.Helper()
	in.must(json.Unmarshal([]byte(in.output("", "usage", "--json")), &u))
	return u
}

// checkBill requires paws to have counted every call that the model billed, and every token
// exactly, apart from at most one call that it reports as missing. It returns how many are missing.
func (m model) checkBill() (missing int64) {
	t := m.in.t
	t.Helper()
	u, bill := m.in.usage(), m.Bill()
	missing = u.Input.Missing
	// A missing call may never have been made, or have been answered unseen.
	unseen := fakemodel.Usage{Input: bill.Reported.Input - u.Input.Known, Cached: bill.Reported.Cached - u.Cached.Known, Output: bill.Reported.Output - u.Output.Known}
	answered := bill.Calls - bill.Unreported
	if missing == 1 && slices.ContainsFunc(m.Requests(), func(r fakemodel.Request) bool { return usageOfCall(r.Number) == unseen }) {
		unseen, answered = fakemodel.Usage{}, answered-1
	}
	cost := costOf(u.known())
	switch {
	case missing > 1 || u.Output.Missing != missing || u.Cached.Missing != missing || u.Cost.Missing != missing:
		t.Errorf("wrong counts of missing calls in %+v", u)
	case unseen != fakemodel.Usage{} || u.Calls < bill.Calls || u.Calls-missing != answered:
		t.Errorf("paws reports %+v, but the model billed %+v", u, bill)
	case answered > 0 && u.Cost.Known["USD"] != cost:
		t.Errorf("%+v should cost $%s", u, cost)
	}
	return missing
}

// checkExactBill is checkBill where no call may be missing.
func (m model) checkExactBill() {
	m.in.t.Helper()
	if m.checkBill() != 0 {
		m.in.t.Error("a call is reported as missing")
	}
}
