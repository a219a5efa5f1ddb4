package config

// Browser is the section browser.
type Browser struct{}
