package whatsapp

import "net/http"

// Through sends the bridge's requests to a loopback server.
func (b *Bridge) Through(transport http.RoundTripper) *Bridge {
	b.transport = transport
	return b
}
