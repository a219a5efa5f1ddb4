package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"paws/internal/config"
	"paws/llm"
	"paws/llm/chat"
	"paws/llm/echo"
)

// profiles returns the models, the one that answers by default first.
func (a *App) profiles() ([]llm.Profile, error) {
	var profiles []llm.Profile
	for _, name := range slices.Sorted(maps.Keys(a.cfg.Profiles)) {
		p := a.cfg.Profiles[name]
		if err := a.checkFallbacks(name); err != nil {
			return nil, err
		}
		client, err := a.client("profiles."+name, p)
		if err != nil {
			return nil, err
		}
		at := len(profiles)
		if name == cmp.Or(a.cfg.Roles.Agent, config.DefaultProfile) {
			at = 0
		}
		profiles = slices.Insert(profiles, at, llm.Profile{Name: name, Provider: p.Provider, Model: p.Model, ContextWindow: p.ContextWindow, Client: client,
			Vision: p.Vision != nil && *p.Vision, Fallbacks: p.Fallback})
	}
	return profiles, nil
}

func (a *App) client(key string, p config.Profile) (llm.Client, error) {
	switch {
	case p.Provider == "echo":
		return echo.New(), nil
	case p.Provider != "openai-compatible":
		return nil, a.cfg.Errorf(key+".provider", "unknown provider; %s", config.Suggest(p.Provider, []string{"openai-compatible", "echo"}))
	case p.BaseURL == "":
		return nil, a.cfg.Errorf(key+".base_url", "is missing; give the server's address, such as http://127.0.0.1:8080/v1")
	case p.Model == "":
		return nil, a.cfg.Errorf(key+".model", "is missing; name the model to use")
	}
	return chat.New(chat.Options{BaseURL: p.BaseURL, APIKey: string(p.APIKey), Model: p.Model, Provider: p.Provider, MaxOutput: p.MaxOutput}), nil
}

func (a *App) checkFallbacks(name string) error {
	fallbacks := a.cfg.Profiles[name].Fallback
	for i, other := range fallbacks {
		key := fmt.Sprintf("profiles.%s.fallback[%d]", name, i)
		switch _, known := a.cfg.Profiles[other]; {
		case !known:
			return a.cfg.Errorf(key, "there is no such profile; %s", config.Suggest(other, slices.Sorted(maps.Keys(a.cfg.Profiles))))
		case other == name:
			return a.cfg.Errorf(key, "a profile cannot fall back on itself")
		case slices.Contains(fallbacks[:i], other):
			return a.cfg.Errorf(key, "is in the list twice")
		}
	}
	return nil
}
