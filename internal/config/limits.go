package config

// Limits is the section limits.
type Limits struct{}
