package config

// Retention is the section retention.
type Retention struct{}
