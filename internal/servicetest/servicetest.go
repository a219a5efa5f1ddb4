// Package servicetest gives tests real outside programs and material.
//
// An environment variable says where each is installed. Without it a test skips, unless
// CI is set. Every server is private to its test, listens on loopback and ends with the test.
package servicetest

import (
	"math/rand/v2"
	"net"
	"os"
	"strconv"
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

// FreeAddress returns a loopback address for a server that cannot be handed a listener, or
// must keep its port through a restart. The port is below the range that the kernel gives
// out by itself, so no other test's connection takes it meanwhile.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := "127.0.0.1:" + strconv.Itoa(10_000+rand.N(20_000))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}
