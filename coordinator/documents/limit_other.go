//go:build !linux || race

package documents

// limitMemory leaves the limit to watch.
func limitMemory(uint64) error { return nil }
