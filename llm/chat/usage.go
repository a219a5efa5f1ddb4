package chat

import (
	"cmp"
	"encoding/json"

	"paws/llm"
	"paws/llm/wire"
)

// usageReport is the newest snapshot of a call's usage. Snapshots are never added up.
type usageReport struct{ raw, timings json.RawMessage }

func (r *usageReport) update(c *chunk) {
	if wire.Present(c.Timings) {
		r.timings = c.Timings
	}
	if wire.Present(c.Usage) {
		r.raw = c.Usage
	} else if wire.Present(c.Groq) {
		var groq struct {
			Usage json.RawMessage `json:"usage"`
		}
		if json.Unmarshal(c.Groq, &groq) == nil && wire.Present(groq.Usage) {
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

	CacheHit  wire.Count `json:"prompt_cache_hit_tokens"` // DeepSeek
	NumCached wire.Count `json:"num_cached_tokens"`       // Mistral
	CacheN    wire.Count `json:"cache_n"`                 // llama.cpp, in its timings
	wire.Bill
}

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
		Costs:      u.Costs(),
		Raw:        r.raw,
	}
	// xAI and Gemini leave reasoning out of completion_tokens, but not out of the total.
	if u.Total.N != nil && usage.Input != nil && usage.Output != nil {
		usage.Output = new(max(*usage.Output, *u.Total.N-*usage.Input))
	}
	return usage
}
