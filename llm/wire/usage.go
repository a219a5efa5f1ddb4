package wire

import (
	"encoding/json"
	"strconv"

	"paws/llm"
)

// Bill is the part of a usage object in which a provider states its own charge.
type Bill struct {
	Ticks       Count  `json:"cost_in_usd_ticks"` // xAI
	Credits     Amount `json:"cost"`              // OpenRouter, as are the rest
	OwnKey      bool   `json:"is_byok"`
	CostDetails struct {
		Upstream Amount `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// Costs returns the charge in each unit, or nil if none was stated.
func (b *Bill) Costs() []llm.Cost {
	switch {
	case b.Ticks.N != nil:
		return []llm.Cost{{Amount: json.Number(strconv.FormatInt(*b.Ticks.N, 10) + "e-10"), Unit: "USD"}}
	case b.Credits == "":
		return nil
	}
	costs := []llm.Cost{{Amount: json.Number(b.Credits), Unit: "credits"}}
	// With the owner's own key the vendor sends a bill of its own. Otherwise this repeats the cost.
	if b.OwnKey && b.CostDetails.Upstream != "" {
		costs = append(costs, llm.Cost{Amount: json.Number(b.CostDetails.Upstream), Unit: "USD"})
	}
	return costs
}

// Sum adds the counters that were reported. It is nil if none was.
func Sum(counters ...*int64) (sum *int64) {
	for _, n := range counters {
		if n == nil {
			continue
		}
		if sum == nil {
			sum = new(int64)
		}
		*sum += *n
	}
	return sum
}

// Unfinished returns what is certain of a call that broke off: a running count is not what it came to.
func Unfinished(usage llm.Usage) llm.Usage {
	usage.Output, usage.Reasoning, usage.Costs = nil, nil, nil
	return usage
}
