package config

// Agent is the section agent.
type Agent struct{}
