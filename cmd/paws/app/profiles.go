package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"paws/internal/config"
	"paws/llm"
	"paws/llm/providers"
)

// profiles returns the models, the one that answers by default first.
func (a *App) profiles() ([]llm.Profile, error) {
	var profiles []llm.Profile
	for _, name := range slices.Sorted(maps.Keys(a.cfg.Profiles)) {
		profile, err := a.profile(name)
		if err != nil {
			return nil, err
		}
		at := len(profiles)
		if name == cmp.Or(a.cfg.Roles.Agent, config.DefaultProfile) {
			at = 0
		}
		profiles = slices.Insert(profiles, at, profile)
	}
	return profiles, nil
}

func (a *App) profile(name string) (llm.Profile, error) {
	p := a.cfg.Profiles[name]
	settings, plan := a.modelSettings(p)
	profile, err := providers.New(settings)
	if wrong, ok := errors.AsType[*providers.SettingError](err); ok {
		if _, known := providers.Find(p.Provider); !known {
			wrong.Problem += "; " + config.Suggest(p.Provider, providers.Names())
		}
		err = a.cfg.Errorf("profiles."+name+"."+wrong.Key, "%s", wrong.Problem)
	}
	followLogin(&profile, settings)
	profile.Name, profile.Fallbacks, profile.Plan = name, p.Fallback, plan
	return profile, cmp.Or(err, a.checkFallbacks(name))
}

// modelSettings returns what providers.New and providers.ListModels take, and the plan that pays, if any.
func (a *App) modelSettings(p config.Profile) (settings providers.Settings, plan llm.Plan) {
	settings = providers.Settings{
		Provider: p.Provider, BaseURL: p.BaseURL, Model: p.Model, APIKey: string(p.APIKey), UsualKey: a.usualKey,
		ContextWindow: p.ContextWindow, MaxOutput: p.MaxOutput, Vision: p.Vision, NativeTools: p.NativeTools, Effort: p.ReasoningEffort,
		TryImages: a.cfg.Roles.Vision == "", // a call that fails is made again without them
	}
	if providerOf(p) == providers.ChatGPT {
		settings.Login, plan = a.logins().ChatGPT, a.logins().ChatGPT
	}
	return settings, plan
}

// providerOf returns a provider's own name, which the config may spell as in "Chat GPT".
func providerOf(p config.Profile) string {
	preset, _ := providers.Find(p.Provider)
	return preset.Name
}

func (a *App) usualKey(preset providers.Preset) string {
	key := strings.TrimSpace(os.Getenv(preset.KeyVariable))
	if key == "" && preset.Name == providers.OpenRouter {
		key = string(a.openRouterKey())
	}
	a.secrets.Add(key)
	return key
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
