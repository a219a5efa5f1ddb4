// Package prices looks up list prices of hosted models.
//
// The figures are from genai-prices, by Pydantic Services Inc., under the MIT licence
// in this folder. Nothing is read before the first look-up, and only the entries that
// were asked for stay in memory. A server that the table does not know by its address
// has no prices, whatever its models are called.
package prices

import (
	"cmp"
	_ "embed" // for the table
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"
)

//go:generate go run ./generate 0.1.13 2026-10-15

// The table has tab-separated lines. After the date come the providers, each with its models:
//
//	2026-10-15
//	@id  pattern of its address  providers whose models it resells
//	id   names that match        one or more tariffs
//
// Names are alternatives divided by spaces, each of tests joined by &. A test starts with
// = (equals), ^ (starts with), $ (ends with), ~ (contains), / (pattern) or ! (not the pattern).
// A tariff is "when input cache_read cache_write cache_write_1h output", and the last that
// holds wins. When is *, a first day, or hours in UTC. A rate is -, or as in 3,200000:6
// a base and its tiers.
//
//go:embed table.txt
var embedded string

// Rates are in USD for a million tokens. A nil rate is not listed.
type Rates struct{ Input, CacheRead, CacheWrite, Output, CacheWrite1h *decimal.Decimal }

// Model names a model as a profile does.
type Model struct{ Provider, BaseURL, Name string }

// Entry is the table's prices for one model.
type Entry struct {
	Provider, Model string
	Date            string // of the table
	tariffs         []string
}

// Table is the embedded table, or the updated one in File if that is newer.
type Table struct {
	File string

	mu    sync.Mutex
	found map[Model]*Entry
}

// Find returns a model's entry, or nil. It remembers the answer, so ask only about configured models.
func (t *Table) Find(m Model) *Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, known := t.found[m]
	if !known {
		if t.found == nil {
			t.found = map[Model]*Entry{}
		}
		entry = find(t.text(), m)
		t.found[m] = entry
	}
	return entry
}

func (t *Table) text() string {
	if text, err := os.ReadFile(t.File); err == nil && dateOf(string(text)) >= dateOf(embedded) {
		return string(text)
	}
	return embedded
}

func dateOf(table string) string {
	date, _, _ := strings.Cut(table, "\n")
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return ""
	}
	return date
}

func find(table string, m Model) *Entry {
	m.BaseURL = strings.ToLower(m.BaseURL)
	sections, name := strings.Split(table, "\n@")[1:], strings.ToLower(m.Name)
	for _, section := range sections {
		head, _, _ := strings.Cut(section, "\n")
		fields := strings.Split(head, "\t")
		if len(fields) != 3 || !m.servedBy(fields[0], fields[1]) {
			continue
		}
		for _, provider := range append(fields[:1], strings.Fields(fields[2])...) {
			i := slices.IndexFunc(sections, func(s string) bool { return strings.HasPrefix(s, provider+"\t") })
			if i < 0 {
				continue
			}
			_, models, _ := strings.Cut(sections[i], "\n")
			for line := range strings.SplitSeq(models, "\n") {
				if model := strings.Split(line, "\t"); len(model) > 2 && matches(model[1], name) {
					model = strings.Split(strings.Clone(line), "\t") // or the whole file would stay in memory
					return &Entry{Provider: strings.Clone(provider), Model: model[0], Date: strings.Clone(dateOf(table)), tariffs: model[2:]}
				}
			}
		}
	}
	return nil
}

// servedBy goes by the address if there is one, since any server can speak a vendor's protocol.
func (m Model) servedBy(provider, address string) bool {
	if m.BaseURL == "" {
		return provider == cmp.Or(map[string]string{"gemini": "google", "xai": "x-ai", "moonshot": "moonshotai"}[m.Provider], m.Provider)
	}
	if !strings.HasPrefix(m.BaseURL, "https://") {
		return false
	}
	pattern, err := regexp.Compile("^(?:" + strings.NewReplacer(".*", "[^/]*", "[^.]", "[^./]").Replace(address) + ")") // a wildcard stays within the host
	if err != nil {
		return false
	}
	matched := pattern.FindString(m.BaseURL)
	rest := m.BaseURL[len(matched):]
	return matched != "" && (rest == "" || rest[0] == '/' || rest[0] == ':' || strings.HasSuffix(matched, "/") || strings.HasSuffix(matched, "."))
}

func matches(alternatives, name string) bool {
	for tests := range strings.FieldsSeq(alternatives) {
		if !slices.ContainsFunc(strings.Split(tests, "&"), func(test string) bool { return !passes(test, name) }) {
			return true
		}
	}
	return false
}

func passes(test, name string) bool {
	if test == "" {
		return false
	}
	switch kind, text := test[0], test[1:]; kind {
	case '=':
		return name == text
	case '^':
		return strings.HasPrefix(name, text)
	case '$':
		return strings.HasSuffix(name, text)
	case '~':
		return strings.Contains(name, text)
	default:
		found, err := regexp.MatchString(text, name)
		return err == nil && found == (kind == '/')
	}
}

// Rates returns what a call costs that starts at a time, with so many input tokens.
// A tier reprices the whole call.
func (e *Entry) Rates(at time.Time, input int64) (r Rates) {
	fields := e.tariff(at)
	if len(fields) != 5 {
		return r
	}
	for i, rate := range [...]**decimal.Decimal{&r.Input, &r.CacheRead, &r.CacheWrite, &r.CacheWrite1h, &r.Output} {
		price, tiers, _ := strings.Cut(fields[i], ",")
		for tier := range strings.SplitSeq(tiers, ",") {
			if start, above, ok := parseTier(tier); ok && input > start {
				price = above
			}
		}
		if value, err := decimal.NewFromString(price); err == nil {
			*rate = &value
		}
	}
	return r
}

// Tiers returns the input sizes above which other rates apply, in rising order.
func (e *Entry) Tiers(at time.Time) (starts []int64) {
	for tier := range strings.SplitSeq(strings.Join(e.tariff(at), ","), ",") {
		if start, _, ok := parseTier(tier); ok {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func parseTier(tier string) (start int64, price string, ok bool) {
	size, price, ok := strings.Cut(tier, ":")
	if !ok {
		return 0, "", false
	}
	start, err := strconv.ParseInt(size, 10, 64)
	return start, price, err == nil
}

func (e *Entry) tariff(at time.Time) []string {
	for i, tariff := range slices.Backward(e.tariffs) {
		if when, rates, _ := strings.Cut(tariff, " "); i == 0 || holds(when, at.UTC()) {
			return strings.Fields(rates)
		}
	}
	return nil
}

func holds(when string, at time.Time) bool {
	from, to, hours := strings.Cut(when, "/")
	if !hours {
		return when == "*" || at.Format(time.DateOnly) >= when
	}
	clock := at.Format(time.TimeOnly)
	if from > to { // over midnight
		return clock >= from || clock < to
	}
	return clock >= from && clock < to
}
