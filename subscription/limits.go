package subscription

import (
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Limit is how much of one of the plan's allowances was used when the service last said.
type Limit struct {
	UsedPercent float64
	Window      time.Duration // 0 if not reported
	Resets      time.Time     // zero if not reported
	Seen        time.Time
}

// Observe implements llm.Login. A response that states no limits leaves the last ones standing.
func (c *ChatGPT) Observe(header http.Header) {
	var limits []Limit
	for _, prefix := range []string{"X-Codex-Primary-", "X-Codex-Secondary-"} {
		used, err := strconv.ParseFloat(header.Get(prefix+"Used-Percent"), 64)
		if sane := used >= 0 && used <= 1000; err != nil || !sane {
			continue
		}
		limit := Limit{UsedPercent: used, Seen: c.options.Now()}
		if minutes, err := strconv.ParseUint(header.Get(prefix+"Window-Minutes"), 10, 24); err == nil {
			limit.Window = time.Duration(minutes) * time.Minute
		}
		if at, err := strconv.ParseInt(header.Get(prefix+"Reset-At"), 10, 40); err == nil && at > 0 {
			limit.Resets = time.Unix(at, 0)
		}
		if used > 0 || limit.Window > 0 || !limit.Resets.IsZero() { // all zeros stand for a window that the plan lacks
			limits = append(limits, limit)
		}
	}
	if limits != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.limits = limits
	}
}

func (c *ChatGPT) limitsOf(subject string) []Limit {
	c.mu.Lock()
	defer c.mu.Unlock()
	if subject != c.subject {
		return nil
	}
	return slices.Clone(c.limits)
}
