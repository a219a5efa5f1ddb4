//go:build crashpoints

package whatsapp

import (
	"encoding/hex"
	"net/http"
	"os"
	"strings"

	"go.mau.fi/whatsmeow"
)

// network, in a build for tests, sends everything to the server in PAWS_TEST_WHATSAPP and
// trusts its certificate key. The value is "address,key in hex". WhatsApp is never reached.
func network() http.RoundTripper {
	address, key, _ := strings.Cut(os.Getenv("PAWS_TEST_WHATSAPP"), ",")
	if root, err := hex.DecodeString(key); err == nil && len(root) == len(whatsmeow.WACertPubKey) {
		whatsmeow.WACertPubKey = [32]byte(root)
	}
	return loopback(address)
}

type loopback string

func (address loopback) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", string(address)
	return http.DefaultTransport.RoundTrip(r)
}
