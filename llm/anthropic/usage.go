package anthropic

import (
	"encoding/json"

	"paws/llm"
	"paws/llm/wire"
)

// usageReport holds the newest value of each field. The counts are cumulative, and a later
// snapshot may leave some out.
type usageReport map[string]json.RawMessage

func (r *usageReport) overlay(snapshot json.RawMessage) {
	var fields usageReport
	_ = json.Unmarshal(snapshot, &fields) // what is no object reports nothing
	for name, value := range fields {
		if *r == nil {
			*r = usageReport{}
		}
		if string(value) != "null" {
			(*r)[name] = value
		}
	}
}

type counts struct {
	Type     string     `json:"type"`
	Plain    wire.Count `json:"input_tokens"`
	Read     wire.Count `json:"cache_read_input_tokens"`
	Written  wire.Count `json:"cache_creation_input_tokens"`
	Output   wire.Count `json:"output_tokens"`
	Creation struct {
		Hour wire.Count `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Details struct {
		Thinking wire.Count `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

func (r *usageReport) normalise() llm.Usage {
	if len(*r) == 0 {
		return llm.Usage{}
	}
	usage := llm.Usage{Raw: wire.JSON(r)}
	var top struct {
		counts
		Iterations []counts `json:"iterations"`
	}
	_ = json.Unmarshal(usage.Raw, &top) // a field of another type stays unreported
	top.addTo(&usage)
	for _, iteration := range top.Iterations {
		if iteration.Type != "message" { // the others are billed, yet missing from the top level
			iteration.addTo(&usage)
		}
	}
	if top.Plain.N == nil {
		usage.Input = nil
	}
	return usage
}

func (c *counts) addTo(u *llm.Usage) {
	u.Input = wire.Sum(u.Input, c.Plain.N, c.Read.N, c.Written.N)
	u.CacheRead, u.CacheWrite = wire.Sum(u.CacheRead, c.Read.N), wire.Sum(u.CacheWrite, c.Written.N)
	u.CacheWrite1h = wire.Sum(u.CacheWrite1h, c.Creation.Hour.N)
	u.Output, u.Reasoning = wire.Sum(u.Output, c.Output.N), wire.Sum(u.Reasoning, c.Details.Thinking.N)
}
