package config

// Sandbox is the section sandbox.
type Sandbox struct{}
