package config

// Tasks is the section tasks.
type Tasks struct{}
