package app

import (
	"context"
	"sync"

	"paws/llm"
	"paws/llm/providers"
)

// keyFollower is the client of a profile whose key a sign-in or a logout may change while paws runs.
type keyFollower struct {
	key   func() string
	build func() (llm.Profile, error)

	mu      sync.Mutex
	client  llm.Client
	madeFor string // the key
}

// followLogin has an OpenRouter profile with no key of its own use the one that is stored at each call.
func followLogin(profile *llm.Profile, s providers.Settings) {
	if preset, _ := providers.Find(s.Provider); preset.Name == providers.OpenRouter && s.APIKey == "" {
		profile.Client = &keyFollower{
			key:   func() string { return s.UsualKey(preset) },
			build: func() (llm.Profile, error) { return providers.New(s) },
		}
	}
}

// Complete implements llm.Client.
func (f *keyFollower) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	client, err := f.current()
	if err != nil { // all else in the settings was checked at the start
		return llm.Response{}, &llm.Error{
			Class: llm.Auth, Reason: "there is no OpenRouter login", Detail: err.Error(), Unbilled: true,
			Remedy: "An owner needs to send `/login openrouter`, or to run `paws login openrouter`.",
		}
	}
	return client.Complete(ctx, request)
}

func (f *keyFollower) current() (llm.Client, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if key := f.key(); f.client == nil || key != f.madeFor {
		profile, err := f.build()
		if err != nil {
			return nil, err
		}
		f.client, f.madeFor = profile.Client, key
	}
	return f.client, nil
}
