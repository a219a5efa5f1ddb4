package llm

import "time"

// Class says what a caller can do about a failure.
type Class string

// The classes of failure.
const (
	Retry    Class = "retry"    // the same request may succeed later
	Overflow Class = "overflow" // the request must shrink
	Quota    Class = "quota"    // the account is out of credit or allowance
	Auth     Class = "auth"     // the key or login is not accepted
	Fatal    Class = "fatal"    // the request is wrong
)

// Error is a failed call.
type Error struct {
	Class Class
	// Reason is a short clause in our own words, such as "the provider is overloaded
	// (HTTP 529)". It holds no key and none of the provider's text, so a chat may show it.
	Reason string
	// Remedy is a sentence on what to do, where the client knows better than the class does.
	Remedy string
	// Detail is the start of the provider's own message, for the log alone.
	Detail string
	// RetryAfter is the pause that the provider asked for, if any.
	RetryAfter time.Duration
	// Unbilled is set when the request certainly did no work: it never left, or it was
	// turned away with a 4xx status or as overloaded.
	Unbilled bool
}

func (e *Error) Error() string { return e.Reason }
