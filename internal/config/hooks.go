package config

// Hooks is the section hooks.
type Hooks struct{}
