package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzPosting(f *testing.F) {
	f.Add("application/json", `{"text": "a", "idempotency_key": "k"}`, "")
	f.Add("text/plain; charset=utf-8", "{a\x00\xff", "k")
	f.Fuzz(func(t *testing.T, kind, body, key string) {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))
		r.Header.Set("Content-Type", kind)
		r.Header.Set("Idempotency-Key", key)
		p, err := readPosting(r)
		if text := p.Text + p.Prompt; err == nil && (p.Key == "" || text == "" || !utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			t.Errorf("%q gave %+v", body, p)
		}
	})
}

func FuzzSearch(f *testing.F) {
	f.Add("kind=a.b.MessageEvent&timestamp__gte=2027-01-02T03:04:05+01:00&timestamp__lt=2027-01-02&page_id=12-0")
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		if filter, err := parseFilter(query); err == nil && strings.Contains(filter.kind, ".") {
			t.Errorf("%q gave %+v", text, filter)
		}
		if id, ok := parseEventID(query.Get("page_id")); ok && id.compare(eventID{}) <= 0 {
			t.Errorf("%q gave %v", text, id)
		}
	})
}

func FuzzSeparators(f *testing.F) {
	f.Add(`a,"b\",\`, `,`)
	f.Fuzz(func(t *testing.T, key, text string) {
		body, _ := json.Marshal([]any{text, map[string]string{key: text}, 1})
		if n := separators(body); n != 2 {
			t.Errorf("%s has %d", body, n)
		}
	})
}
