package config

// HTTP is the section http.
type HTTP struct{}
