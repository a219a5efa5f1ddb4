package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
)

func TestPortGuards(t *testing.T) {
	const key = "the-key-of-this-test"
	s, err := Listen(Options{
		Listen: "127.0.0.1:0", Key: key, Hosts: []string{"paws.example.com"}, Origins: []string{"https://app.example.com"}, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	echo := s.answering(func(r *http.Request) (any, error) { return success{true}, readJSON(r, new(struct{ N int })) })
	s.Handle("POST /closed", echo)
	s.HandleOpen("POST /open", echo)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan struct{})
	go func() { s.Serve(ctx); close(served) }()
	defer func() { stop(); <-served }()

	own := s.Addr().String()
	for _, c := range []struct {
		name, route, header, value string
		body                       io.Reader
		want                       int
	}{
		{"no key", "POST /closed", "", "", nil, 401},
		{"a wrong key", "POST /closed", keyHeader, key + "x", nil, 401},
		{"a key in the URL", "POST /closed?session_api_key=" + key, "", "", nil, 401},
		{"the key", "POST /closed", keyHeader, key, nil, 200},
		{"a bearer token", "POST /closed", "Authorization", "bearer " + key, nil, 200},
		{"an open route", "POST /open", "", "", nil, 200},
		{"an unknown route", "POST /other", "", "", nil, 404},
		{"localhost", "POST /open", "Host", "localhost:1", nil, 200},
		{"an IPv6 address", "POST /open", "Host", "[::1]:1", nil, 200},
		{"a listed name", "POST /open", "Host", "PAWS.example.com.", nil, 200},
		{"another name", "POST /open", "Host", "localhost.example.com", nil, 421},
		{"its own origin", "POST /open", "Origin", "http://" + own, nil, 200},
		{"a listed origin", "POST /open", "Origin", "https://app.example.com", nil, 200},
		{"a listed origin's preflight", "OPTIONS /closed", "Origin", "https://app.example.com", nil, 204},
		{"another origin", "POST /open", "Origin", "http://127.0.0.1:1", nil, 403},
		{"no origin to speak of", "POST /open", "Origin", "null", nil, 403},
		{"a byte order mark", "POST /open", "", "", strings.NewReader("\uFEFF{}"), 200},
		{"broken JSON", "POST /open", "", "", strings.NewReader("{"), 422},
		{"a wrong type", "POST /open", "", "", strings.NewReader(`{"n": "1"}`), 422},
		{"deep nesting", "POST /open", "", "", strings.NewReader(strings.Repeat("[", 20_000)), 422},
		{"a stated size over the limit", "POST /open", "Expect", "100-continue", strings.NewReader(strings.Repeat(" ", MaxBody+1)), 413},
		{"an unstated size over the limit", "POST /open", "", "", io.MultiReader(strings.NewReader(strings.Repeat(" ", MaxBody+1))), 413},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		request, _ := http.NewRequest(method, "http://"+own+path, c.body)
		if request.Close = true; c.header == "Host" {
			request.Host = c.value
		} else if c.header != "" {
			request.Header.Set(c.header, c.value)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		reply, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != c.want || (c.want >= 400) != strings.Contains(string(reply), `"detail"`) {
			t.Errorf("%s: got %d %s, want %d", c.name, response.StatusCode, reply, c.want)
		}
	}
}
