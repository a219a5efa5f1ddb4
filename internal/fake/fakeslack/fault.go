package fakeslack

import "net/http"

// Fault is what goes wrong with one Web API call. The zero Fault is nothing.
type Fault struct {
	// Accept carries the call out before it fails.
	Accept bool
	// Drop cuts the connection without a response.
	Drop bool
	// Status is the HTTP status to answer with, and RetryAfter that header's value.
	Status     int
	RetryAfter string
	// Code is the error to answer with, such as "is_archived".
	Code string
	// Wait holds the response back until it is closed.
	Wait <-chan struct{}
}

// DropBefore cuts the connection, and the call has no effect.
func DropBefore() Fault { return Fault{Drop: true} }

// DropAfter cuts the connection after the call has taken effect.
func DropAfter() Fault { return Fault{Accept: true, Drop: true} }

// RateLimited answers 429 and asks for a pause of one second.
func RateLimited() Fault { return Fault{Status: http.StatusTooManyRequests, RetryAfter: "1"} }

// Unavailable answers 503.
func Unavailable() Fault { return Fault{Status: http.StatusServiceUnavailable} }

// Refusal answers with one of Slack's error codes.
func Refusal(code string) Fault { return Fault{Code: code} }

func (f Fault) takesEffect() bool { return f.Accept || (!f.Drop && f.Status == 0 && f.Code == "") }

// Fail makes the next calls of a method, such as "chat.postMessage", meet one fault each.
func (s *Server) Fail(method string, faults ...Fault) {
	s.mu.Change(func() { s.faults[method] = append(s.faults[method], faults...) })
}

// FailAlways makes every call of a method meet a fault, until it is given the zero Fault.
func (s *Server) FailAlways(method string, fault Fault) {
	s.mu.Change(func() { s.outages[method] = fault })
}

func (s *Server) nextFault(method string) Fault {
	if queued := s.faults[method]; len(queued) > 0 {
		s.faults[method] = queued[1:]
		return queued[0]
	}
	return s.outages[method]
}
