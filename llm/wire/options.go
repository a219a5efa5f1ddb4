package wire

import "paws/llm"

// Options say which model to call, and how.
type Options struct {
	// BaseURL is the vendor's if empty, where the protocol has one.
	BaseURL, APIKey, Model string
	// Provider, with Model, decides whose reasoning is replayed.
	Provider string
	// MaxOutput is the cap for requests that set none; 0 leaves it to the protocol.
	MaxOutput int
	// Effort is how hard to think; empty leaves it to the model.
	Effort string
	// Budgeted is for older models, which take their effort as a number of tokens.
	Budgeted bool

	// Only the Responses API has these two. NoReasoning is for a model that refuses to be asked for
	// its reasoning. Login, if set, authorises the calls instead of APIKey, under a subscription's rules.
	NoReasoning bool
	Login       llm.Login
}

// Owner names the model.
func (o *Options) Owner() Owner { return Owner{o.Provider, o.Model} }
