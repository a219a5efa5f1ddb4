package subscription

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/oauth2"
)

// OpenRouter keeps the API key that OpenRouter's sign-in yields. It is an ordinary key, which serves anyone.
type OpenRouter struct {
	options Options
	shown   atomic.Value // the key last given to Options.Secret
}

type keyFile struct {
	Key string `json:"key"`
}

// NewOpenRouter does no I/O.
func NewOpenRouter(options Options) *OpenRouter { return &OpenRouter{options: options.withDefaults()} }

func (o *OpenRouter) path() string { return filepath.Join(o.options.Dir, "openrouter.json") }

// Key returns the stored key, or "".
func (o *OpenRouter) Key() (string, error) {
	var file keyFile
	if err := readJSON(o.path(), &file); err != nil {
		return "", err
	}
	if file.Key != "" && o.shown.Load() != file.Key {
		o.options.Secret(file.Key)
		o.shown.Store(file.Key)
	}
	return file.Key, nil
}

// Start begins a sign-in.
func (o *OpenRouter) Start(ctx context.Context) (*Attempt, error) {
	attempt, err := newAttempt(ctx, o.options)
	if err != nil {
		return nil, err
	}
	origin, verifier := o.options.origin("https://openrouter.ai"), oauth2.GenerateVerifier()
	attempt.URL = origin + "/auth?" + url.Values{
		"callback_url":   {attempt.redirect() + "/" + attempt.state}, // OpenRouter has no state parameter
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}.Encode()
	attempt.finish = func(ctx context.Context, callback Callback) error {
		var file keyFile
		fields := map[string]string{"code": callback.Code, "code_verifier": verifier, "code_challenge_method": "S256"}
		if err := postJSON(ctx, origin+"/api/v1/auth/keys", fields, &file); err != nil {
			return fmt.Errorf("ask OpenRouter for the key: %w", err)
		}
		if file.Key == "" {
			return errors.New("the answer from OpenRouter lacks the key")
		}
		o.options.Secret(file.Key)
		return locked(ctx, o.path(), func() error { return writeJSON(o.path(), file) })
	}
	return attempt, nil
}

// Logout forgets the key. It stays valid until it is deleted at OpenRouter.
func (o *OpenRouter) Logout() error { return remove(o.path()) }
