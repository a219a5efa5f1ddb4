package fakemodel

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestStrictness(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"}`
		call   = `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"ok"}`
	)
	for _, c := range []struct {
		messages []string
		want     string
	}{
		{[]string{user, call, result, user}, ""},
		{[]string{user, call}, "have no result"},
		{[]string{user, call, user, result}, "comes before the results"},
		{[]string{user, call, result, result}, "answers no open call"},
		{[]string{user, `{"role":"assistant","content":""}`}, "is empty"},
		{[]string{user, `{"role":"system","content":"x"}`}, "out of place"},
		{[]string{`{"role":"user","content":"x","mood":1}`}, "unknown field"},
		{nil, "no messages"},
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/",
			strings.NewReader(`{"model":"m","stream":true,"messages":[`+strings.Join(c.messages, ",")+`]}`))
		r.Header.Set("Content-Type", "application/json")
		if _, err := readRequest(r); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.messages, err, c.want)
		}
	}
}
