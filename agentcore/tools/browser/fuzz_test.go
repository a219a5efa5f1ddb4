package browser

import (
	"strings"
	"testing"
)

func FuzzWebAddress(f *testing.F) {
	for _, text := range []string{"shop.test:8080/a?b:c", "//a.test", "HTTP://[::1]/%zz", "file:///a", "view-source:http://a.test", "about:1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := webAddress(text)
		if scheme, _, _ := strings.Cut(strings.ToLower(address), ":"); err == nil && scheme != "http" && scheme != "https" {
			t.Errorf("%q opens %q", text, address)
		}
	})
}
