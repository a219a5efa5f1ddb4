package chat

import (
	"cmp"
	"encoding/json"
	"strconv"

	"paws/llm"
	"paws/llm/wire"
)

// usageReport is the newest snapshot of a call's usage. Snapshots are never added up.
type usageReport struct{ raw, timings json.RawMessage }

func (r *usageReport) update(c *chunk) {
	if present(c.Timings) {
		r.timings = c.Timings
	}
	if present(c.Usage) {
		r.raw = c.Usage
	} else if present(c.Groq) {
		var groq struct {
			Usage json.RawMessage `json:"usage"`
		}
		if json.Unmarshal(c.Groq, &groq) == nil && present(groq.Usage) {
			r.raw = groq.Usage
		}
	}
}

// usageObject has every dialect's names for the counters.
type usageObject struct {
	Prompt        wire.Count `json:"prompt_tokens"`
	Completion    wire.Count `json:"completion_tokens"`
	Total         wire.Count `json:"total_tokens"`
	PromptDetails struct {
		Cached     wire.Count `json:"cached_tokens"`
		CacheWrite wire.Count `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning wire.Count `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	CacheHit    wire.Count  `json:"prompt_cache_hit_tokens"` // DeepSeek
	NumCached   wire.Count  `json:"num_cached_tokens"`       // Mistral
	CacheN      wire.Count  `json:"cache_n"`                 // llama.cpp, in its timings
	Ticks       wire.Count  `json:"cost_in_usd_ticks"`       // xAI
	Credits     wire.Amount `json:"cost"`                    // OpenRouter, as are the rest
	OwnKey      bool        `json:"is_byok"`
	CostDetails struct {
		Upstream wire.Amount `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// maxRawUsage keeps an absurd usage object out of the ledger.
const maxRawUsage = 16 << 10

func (r *usageReport) normalise() llm.Usage {
	if r.raw == nil {
		return llm.Usage{}
	}
	var u usageObject
	// A field of another type stays unreported, and the rest are still read.
	_ = json.Unmarshal(r.raw, &u)
	if r.timings != nil {
		_ = json.Unmarshal(r.timings, &u)
	}
	usage := llm.Usage{
		Input:      u.Prompt.N,
		CacheRead:  cmp.Or(u.PromptDetails.Cached.N, u.CacheHit.N, u.NumCached.N, u.CacheN.N),
		CacheWrite: u.PromptDetails.CacheWrite.N,
		Output:     u.Completion.N,
		Reasoning:  u.CompletionDetails.Reasoning.N,
		Costs:      u.costs(),
	}
	// xAI and Gemini leave reasoning out of completion_tokens, but not out of the total.
	if u.Total.N != nil && usage.Input != nil && usage.Output != nil {
		usage.Output = new(max(*usage.Output, *u.Total.N-*usage.Input))
	}
	if len(r.raw) <= maxRawUsage {
		usage.Raw = r.raw
	}
	return usage
}

func (u *usageObject) costs() []llm.Cost {
	switch {
	case u.Ticks.N != nil:
		return []llm.Cost{{Amount: json.Number(strconv.FormatInt(*u.Ticks.N, 10) + "e-10"), Unit: "USD"}}
	case u.Credits == "":
		return nil
	}
	costs := []llm.Cost{{Amount: json.Number(u.Credits), Unit: "credits"}}
	// With the owner's own key the vendor sends a bill of its own. Otherwise this repeats the cost.
	if u.OwnKey && u.CostDetails.Upstream != "" {
		costs = append(costs, llm.Cost{Amount: json.Number(u.CostDetails.Upstream), Unit: "USD"})
	}
	return costs
}
