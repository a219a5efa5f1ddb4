// Package llmtest plays raw answers to clients, and checks what must hold for any answer at all.
package llmtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"paws/llm"
)

// Reply is a response. Its status is 200 if not given.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Sent is a request.
type Sent struct {
	Target string // path and query
	Header http.Header
	Body   string
}

// Server answers with its replies in order, and then repeats the last.
type Server struct {
	URL string

	mu      sync.Mutex
	replies []Reply
	sent    []Sent
}

// Start returns a server on loopback, which ends with the test.
func Start(t testing.TB) *Server {
	s := new(Server)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		reply := s.replies[min(len(s.sent), len(s.replies)-1)]
		s.sent = append(s.sent, Sent{r.URL.RequestURI(), r.Header, string(body)})
		s.mu.Unlock()
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Body)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Script sets the replies, and forgets earlier requests.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies, s.sent = replies, nil
}

// Sent returns the requests since Script.
func (s *Server) Sent() []Sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

// Play makes a call that is answered with body.
func (s *Server) Play(t testing.TB, client llm.Client, request llm.Request, body string) (llm.Response, error) {
	t.Helper()
	s.Script(Reply{Body: body})
	var streamed strings.Builder
	request.OnText = func(delta string) { streamed.WriteString(delta) }
	response, err := client.Complete(t.Context(), request)
	m := response.Message
	switch {
	case err != nil && (Failure(err).Class == "" || m.Text != "" || m.Calls != nil):
		t.Errorf("a failure with the message %+v: %#v", m, err)
	case err == nil && (streamed.String() != m.Text || !utf8.ValidString(m.Text)):
		t.Errorf("streamed %q, but the text is %q", streamed.String(), m.Text)
	case response.Truncated && m.Calls != nil:
		t.Errorf("a truncated answer has calls: %+v", m.Calls)
	}
	seen := map[string]bool{"": true}
	for _, call := range m.Calls {
		if seen[call.ID] || call.Name == "" || call.Arguments == "" {
			t.Errorf("a bad call among %+v", m.Calls)
		}
		seen[call.ID] = true
	}
	// The message is returned as it would be after a restart.
	stored, storeErr := json.Marshal(response)
	response.Message = llm.Message{}
	if storeErr = errors.Join(storeErr, json.Unmarshal(stored, &struct{ Message *llm.Message }{&response.Message})); storeErr != nil {
		t.Errorf("the response cannot be stored: %v", storeErr)
	}
	return response, err
}

// Expect checks that the latest request holds the parts in order, and none of those that start with "!".
func (s *Server) Expect(t testing.TB, parts ...string) {
	t.Helper()
	sent := s.Sent()
	body := sent[len(sent)-1].Body
	rest := body
	for _, part := range parts {
		var found bool
		if unwanted, negated := strings.CutPrefix(part, "!"); negated {
			found = !strings.Contains(body, unwanted)
		} else {
			_, rest, found = strings.Cut(rest, part)
		}
		if !found {
			t.Fatalf("expected %s in %s", part, body)
		}
	}
}

// Quirk is an answer, and its Outcome.
type Quirk struct{ Name, Body, Want string }

// Check plays each quirk.
func (s *Server) Check(t *testing.T, client llm.Client, quirks []Quirk) {
	t.Helper()
	for _, q := range quirks {
		if got := Outcome(s.Play(t, client, Ask("hi"), q.Body)); got != q.Want {
			t.Errorf("%s:\n got %s\nwant %s", q.Name, got, q.Want)
		}
	}
}

// Fuzz plays variations of the quirks, and sends each accepted answer back.
func Fuzz(f *testing.F, connect func(url string) llm.Client, quirks []Quirk) {
	s := Start(f)
	client := connect(s.URL)
	for _, q := range quirks {
		f.Add(q.Body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if response, err := s.Play(t, client, Ask("hi"), body); err == nil {
			if _, err := s.Play(t, client, Continue(Ask("hi"), response.Message), body); err != nil {
				t.Errorf("the answer cannot be sent back: %#v", err)
			}
		}
	})
}

// Ask returns a request with one message.
func Ask(text string) llm.Request {
	return llm.Request{Messages: []llm.Message{{Role: llm.User, Text: text}}}
}

// Continue adds an answer, and the result "40 C" for each of its calls.
func Continue(request llm.Request, answer llm.Message) llm.Request {
	request.Messages = append(append([]llm.Message(nil), request.Messages...), answer)
	for _, call := range answer.Calls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.ToolResult, CallID: call.ID, Text: "40 C"})
	}
	return request
}

// Events returns a stream of events with this data.
func Events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// Picture returns an image whose base64 is YWJjZA==.
func Picture(t testing.TB) []llm.Image {
	image := llm.Image{MIME: "image/png", Path: filepath.Join(t.TempDir(), "a.png")}
	if err := os.WriteFile(image.Path, []byte("abcd"), 0o600); err != nil {
		t.Fatal(err)
	}
	return []llm.Image{image}
}

// Failure returns err's *llm.Error, or an empty one.
func Failure(err error) *llm.Error {
	failure, _ := errors.AsType[*llm.Error](err)
	return cmp.Or(failure, new(llm.Error))
}

// Outcome shows the class of a failure or else the text and calls, and then the Counters.
func Outcome(response llm.Response, err error) string {
	words := []string{fmt.Sprintf("%q", response.Message.Text)}
	for _, call := range response.Message.Calls {
		words = append(words, call.Name+call.Arguments)
	}
	if response.Truncated {
		words = append(words, "truncated")
	}
	return cmp.Or(string(Failure(err).Class), strings.Join(words, " ")) + " | " + Counters(response.Usage)
}

// Counters shows input, cache read, cache write, output, reasoning and costs.
func Counters(u llm.Usage) string {
	var text strings.Builder
	for _, n := range []*int64{u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning} {
		if n == nil {
			text.WriteString("- ")
		} else {
			fmt.Fprint(&text, *n, " ")
		}
	}
	return text.String() + fmt.Sprint(u.Costs)
}
