package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"

	"paws/accounting"
	"paws/bridges"
	"paws/coordinator"
)

// Providers name models and units, so both the number and the length of those labels are bounded.
const (
	maxLabels      = 20
	maxLabelLength = 100
	otherLabel     = "(other)"
)

// exposition is a page in Prometheus's text format.
type exposition struct {
	strings.Builder
	name string
}

// family starts a metric, to which the samples that follow belong.
func (e *exposition) family(name, kind, help string) *exposition {
	e.name = "paws_" + name
	fmt.Fprintf(e, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
	return e
}

// sample takes the names and the values of its labels in turn.
func (e *exposition) sample(value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(pair[1])+`"`)
	}
	e.WriteString(e.name)
	if len(pairs) > 0 {
		e.WriteString("{" + strings.Join(pairs, ",") + "}")
	}
	e.WriteString(" " + strconv.FormatFloat(value, 'f', -1, 64) + "\n")
}

// byModel writes the largest values under their own models, and the sum of the rest under otherLabel.
func (e *exposition) byModel(values map[string]float64) {
	kept := map[string]float64{}
	for _, key := range slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) }) {
		name, _ := shorten(strings.ToValidUTF8(key, "\uFFFD"), maxLabelLength)
		if len(kept) >= maxLabels {
			name = otherLabel
		}
		kept[name] += values[key]
	}
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		e.sample(kept[name], "model", name)
	}
}

func (d *dashboard) metrics(w http.ResponseWriter, r *http.Request) {
	var e exposition
	if err := d.gather(r, &e); err != nil {
		d.Log.Error("cannot gather the metrics", "error", err)
		http.Error(w, "The request has failed. The log of paws has the cause.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write([]byte(e.String())) // it fails only if the caller has gone
}

func (d *dashboard) gather(r *http.Request, e *exposition) error {
	status, err := d.Status(d.DB)
	if err != nil {
		return err
	}
	d.fold(r.Context())
	total, err := accounting.Sum(d.DB, accounting.Filter{})
	if err != nil {
		return err
	}
	today, _ := accounting.ParsePeriod("today", d.now())
	models, err := accounting.Breakdown(d.DB, within(today), accounting.ByModel)
	e.service(status)
	e.usage(total)
	e.today(models.Rows)
	return err
}

func (e *exposition) service(s coordinator.Status) {
	e.family("start_time_seconds", "gauge", "When the process started, in Unix time.").sample(float64(s.Started.Unix()))
	e.family("bridge_state", "gauge", "1 for the state that a bridge is in, 0 for the others.")
	for _, b := range s.Bridges {
		for _, state := range []bridges.State{bridges.Connecting, bridges.Connected, bridges.Broken, bridges.Standby} {
			e.sample(map[bridges.State]float64{b.State: 1}[state], "platform", b.Platform, "state", string(state))
		}
	}
	e.family("queue_items", "gauge", "Messages to answer (intake) and replies to send (outbox).")
	for _, b := range s.Bridges {
		for i, queue := range []string{"intake", "outbox"} {
			counts := b.Intake
			if i == 1 {
				counts = b.Outbox
			}
			e.sample(float64(counts.Running), "platform", b.Platform, "queue", queue, "state", "running")
			e.sample(float64(counts.Queued), "platform", b.Platform, "queue", queue, "state", "queued")
			e.sample(float64(counts.SetAside), "platform", b.Platform, "queue", queue, "state", "set_aside")
		}
	}
	process := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(process)
	e.family("goroutines", "gauge", "Live goroutines.").sample(float64(process[0].Value.Uint64()))
	e.family("heap_bytes", "gauge", "Memory held by objects on the heap.").sample(float64(process[1].Value.Uint64()))
}

// usage gives as gauges the figures that fall when a running call is settled.
func (e *exposition) usage(t accounting.Totals) {
	e.family("model_calls_total", "counter", "Model calls begun.").sample(float64(t.Calls + t.Refused))
	e.family("model_calls_refused_total", "counter", "Model calls that the provider refused at no cost.").sample(float64(t.Refused))
	e.family("model_calls_unknown", "gauge", "Model calls, running ones too, that a total lacks. Above 0, it is a lower bound.")
	e.sample(float64(t.Unmeasured), "figure", "tokens")
	e.sample(float64(t.Cost.Missing), "figure", "cost")
	e.family("model_calls_estimated_total", "counter", "Model calls priced by paws and not by the provider.").sample(float64(t.Cost.Estimated))
	e.family("tokens_total", "counter", "Reported tokens. Input includes the cache kinds, and output includes reasoning.")
	for _, c := range []struct {
		kind string
		accounting.Tokens
	}{{"input", t.Input}, {"output", t.Output}, {"cache_read", t.CacheRead}, {"cache_write", t.CacheWrite}, {"reasoning", t.Reasoning}} {
		if t.Calls == 0 || c.Missing < t.Calls { // what nobody reported is not zero
			e.sample(float64(c.Known), "kind", c.kind)
		}
	}
	e.family("cost_total", "counter", "Known cost, estimates included. Do not sum over units.")
	for _, unit := range units(t) {
		if value, known := t.Cost.Known[unit]; known && len(unit) <= maxLabelLength {
			e.sample(value.InexactFloat64(), "unit", strings.ToValidUTF8(unit, "\uFFFD"))
		}
	}
}

func (e *exposition) today(models []accounting.Row) {
	calls, tokens, dollars := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, row := range models {
		calls[row.Key] = float64(row.Calls)
		if f := figureOf(row.Totals, accounting.InTokens); f.Mark != unknown {
			tokens[row.Key] = f.Value
		}
		if f := figureOf(row.Totals, accounting.USD); f.Mark != unknown {
			dollars[row.Key] = f.Value
		}
	}
	e.family("today_calls", "gauge", "Model calls since midnight.").byModel(calls)
	e.family("today_tokens", "gauge", "Reported tokens since midnight, in and out.").byModel(tokens)
	e.family("today_cost_usd", "gauge", "Known cost in dollars since midnight, estimates included.").byModel(dollars)
}
