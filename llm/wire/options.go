package wire

import "time"

// Options say which model to call at its vendor's own API, and how.
type Options struct {
	// BaseURL is the vendor's if empty.
	BaseURL, APIKey, Model string
	// Provider, with Model, decides whose reasoning is replayed.
	Provider string
	// MaxOutput is the cap for requests that set none; 0 leaves it to the protocol.
	MaxOutput int
	// Effort is how hard to think; empty leaves it to the model.
	Effort string
	// Budgeted is for older models, which take their effort as a number of tokens.
	Budgeted bool
	// Idle is how long the server may stay silent; 0 means DefaultIdle.
	Idle time.Duration
}
