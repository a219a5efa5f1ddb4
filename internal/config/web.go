package config

// Web is the section web.
type Web struct{}
