package app

import (
	"maps"
	"slices"

	"paws/internal/config"
	"paws/llm"
	"paws/llm/chat"
	"paws/llm/echo"
)

// profiles returns the models, the default one first.
func (a *App) profiles() ([]llm.Profile, error) {
	var profiles []llm.Profile
	for _, name := range slices.Sorted(maps.Keys(a.cfg.Profiles)) {
		p := a.cfg.Profiles[name]
		client, err := a.client("profiles."+name, p)
		if err != nil {
			return nil, err
		}
		at := len(profiles)
		if name == config.DefaultProfile {
			at = 0
		}
		profiles = slices.Insert(profiles, at, llm.Profile{Name: name, Provider: p.Provider, Model: p.Model, ContextWindow: p.ContextWindow, Client: client})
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
