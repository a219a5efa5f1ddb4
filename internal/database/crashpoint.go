//go:build !crashpoints

package database

// crashPoint does nothing in a release. See crashpoint_kill.go.
func crashPoint() {}
