// Package fakemodel is a strict Chat Completions server on loopback, scripted by tests.
//
// It shares no code with the client. A wrong key gets HTTP 401. A request that a real
// provider would reject gets HTTP 400 and fails the test. Neither reaches the script.
package fakemodel

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Key is the only API key that a server accepts.
const Key = "sk-fakemodel-7f3a9c1e5b"

// Script decides the answer to a request. It is called concurrently, and may block.
type Script func(Request) Answer

// Always gives the same answer to every request.
func Always(answer Answer) Script { return func(Request) Answer { return answer } }

// Sequence gives the answers in order, and then repeats the last.
func Sequence(answers ...Answer) Script {
	return func(r Request) Answer { return answers[min(r.Number, len(answers))-1] }
}

// Bill is the server's own account of its work.
type Bill struct {
	Calls      int64 // answers that were begun
	Refused    int64 // HTTP errors, which are not among Calls
	Unreported int64 // calls whose usage was not sent: left out, cut, hung up on, or still running
	Reported   Usage // the sum of the usage that was sent
}

// Server is a running model.
type Server struct {
	// URL is the base URL, ending in /v1.
	URL string

	t       testing.TB
	script  Script
	closing chan struct{}

	mu       sync.Mutex
	requests []Request
	arrived  int
	bill     Bill
	arrival  chan struct{} // closed and replaced with each request
}

// Start runs a server until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{t: t, script: script, closing: make(chan struct{}), arrival: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.serve)
	server := httptest.NewServer(mux)
	s.URL = server.URL + "/v1"
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	return s
}

// Requests returns the valid requests so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Forget empties Requests, which a long test cannot afford to keep. The numbering and the bill go on.
func (s *Server) Forget() { s.update(func() { s.requests = nil }) }

// Arrived returns a channel that is closed once n valid requests have come, or the server stops.
func (s *Server) Arrived(n int) <-chan struct{} {
	arrived := make(chan struct{})
	go func() {
		defer close(arrived)
		for {
			s.mu.Lock()
			enough, next := s.arrived >= n, s.arrival
			s.mu.Unlock()
			if enough {
				return
			}
			select {
			case <-next:
			case <-s.closing:
				return
			}
		}
	}()
	return arrived
}

// Bill returns the account so far. A call is on it before its client sees the end.
func (s *Server) Bill() Bill {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bill
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+Key {
		// Real providers quote the key too, which a client must not pass on.
		s.refuse(w, Answer{Status: http.StatusUnauthorized, Code: "invalid_api_key", Text: "Not a key: " + r.Header.Get("Authorization")})
		return
	}
	request, err := readRequest(r)
	if err != nil && r.Context().Err() != nil {
		return // the client died while sending, so there was no request to refuse
	}
	if err != nil {
		s.t.Errorf("fakemodel: bad request: %v", err)
		s.refuse(w, Answer{Status: http.StatusBadRequest, Text: err.Error()})
		return
	}
	s.update(func() {
		s.arrived++
		request.Number = s.arrived
		s.requests = append(s.requests, request)
		close(s.arrival)
		s.arrival = make(chan struct{})
	})
	answer := s.script(request)
	if answer.Status == 0 {
		s.stream(w, request, answer)
	} else if s.wait(request, answer.Wait) {
		s.refuse(w, answer)
	}
}

func (s *Server) refuse(w http.ResponseWriter, answer Answer) {
	s.update(func() { s.bill.Refused++ })
	if answer.RetryAfter != "" {
		w.Header().Set("Retry-After", answer.RetryAfter)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Status)
	_ = json.NewEncoder(w).Encode(object{"error": object{"message": answer.Text, "code": answer.Code}}) // the client may be gone
}

// wait reports whether the gate, if any, opened while there was still somebody to answer.
func (s *Server) wait(request Request, gate <-chan struct{}) bool {
	if gate != nil {
		select {
		case <-gate:
		case <-request.Gone:
			return false
		case <-s.closing:
			return false
		}
	}
	return true
}
