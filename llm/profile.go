package llm

import (
	"context"
	"io"
	"net/http"
)

// Profile is a model as the owner has set it up.
type Profile struct {
	Name          string
	Provider      string
	Model         string
	ContextWindow int  // in tokens; 0 if unknown
	Vision        bool // it can be sent images
	// Fallbacks name the profiles to try, in order, when this one fails.
	Fallbacks []string

	Client Client
	// Transcriber is nil unless the provider can turn speech into text.
	Transcriber Transcriber
	// Plan is set if a personal subscription pays for the calls, which then have no price.
	Plan Plan
}

// Transcriber turns speech into text. It fails as a Client does.
type Transcriber interface {
	// Transcribe returns the words as the response's text. Name's ending gives the format.
	Transcribe(ctx context.Context, name string, audio io.Reader) (Response, error)
}

// Plan is a subscription, whose terms cover one person.
type Plan interface {
	// Permit returns nil if the plan serves the person who holds these accounts, each
	// written as platform:id. Otherwise its error says why not, in words fit for a chat.
	Permit(accounts []string, scheduled bool) error
}

// Login authorises a client's calls with tokens that expire.
type Login interface {
	// Credential returns a token that is good for now. A failure is an *Error.
	Credential(ctx context.Context) (Credential, error)
	// Rejected says that the service has refused a token, so that it is not handed out again.
	Rejected(token string)
	// Observe is shown the headers of each response, which may state the plan's limits.
	Observe(http.Header)
	// Models lists those that the plan offers.
	Models(ctx context.Context) ([]string, error)
}

// Credential is a subscription's access token.
type Credential struct {
	Token string
	// Codex is set if the token is from the device-code flow. That has its own
	// address and request rules, and wants the Account, if there is one, in a header.
	Codex   bool
	Account string
}
