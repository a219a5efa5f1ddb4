//go:build crashpoints

package app

import "os"

// loginOrigin lets tests sign in to an issuer on loopback.
func loginOrigin() string { return os.Getenv("PAWS_TEST_ISSUER") }
