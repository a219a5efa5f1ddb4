package llm

import "encoding/json"

// Usage is what a provider reported for one call. A nil counter was not reported,
// which is not the same as zero.
type Usage struct {
	Input        *int64 // all input, cached or not
	CacheRead    *int64 // part of Input
	CacheWrite   *int64 // part of Input
	CacheWrite1h *int64 // part of CacheWrite
	Output       *int64 // all output
	Reasoning    *int64 // part of Output

	// Costs is the provider's own bill for the call, one amount for each unit.
	Costs []Cost
	// Raw is the provider's usage object.
	Raw json.RawMessage
}

// Cost is an amount that a provider reported.
type Cost struct {
	Amount json.Number // exact
	Unit   string      // "USD", or a provider's own unit
}
