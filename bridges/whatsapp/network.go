//go:build !crashpoints

package whatsapp

import "net/http"

func network() http.RoundTripper { return http.DefaultTransport }
