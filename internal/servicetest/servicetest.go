// Package servicetest gives tests real outside programs and material.
//
// An environment variable says where each is installed. Without it a test skips, unless
// CI is set. Every server is private to its test, listens on loopback and ends with the test.
package servicetest

import (
	"os"
	"testing"
)

// Setting returns a variable that names outside material. Only CI insists on it.
func Setting(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" && os.Getenv("CI") != "" {
		t.Fatalf("%s is not set", name)
	} else if value == "" {
		t.Skipf("%s is not set", name)
	}
	return value
}
