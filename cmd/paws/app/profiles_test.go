package app

import (
	"fmt"
	"strings"
	"testing"

	"paws/agentcore"
)

func TestProfilesFromTheConfig(t *testing.T) {
	const key = "sk-from-the-environment"
	t.Setenv("ANTHROPIC_API_KEY", key)
	for settings, want := range map[string]string{
		"provider: anthropic, model: claude-haiku-4-5, fallback: a": "z true 200000 [a], a false 0 [], the key is masked",
		"provider: echo, fallback: [a, b]":                          "profiles.z.fallback[1]: there is no such profile",
		"provider: echo, fallback: z":                               "cannot fall back on itself",
		"provider: antropic":                                        "profiles.z.provider: unknown provider; did you mean anthropic?",
	} {
		cfg := loadConfig(t, "roles: {agent: z}\nprofiles: {a: {provider: echo}, z: {"+settings+"}}")
		a := &App{cfg: cfg, secrets: new(agentcore.Secrets)}
		profiles, err := a.profiles()
		var got []string
		for _, p := range profiles {
			got = append(got, fmt.Sprint(p.Name, " ", p.Vision, p.ContextWindow, p.Fallbacks))
		}
		if a.secrets.Mask(key) != key {
			got = append(got, "the key is masked")
		}
		if !strings.Contains(fmt.Sprint(strings.Join(got, ", "), err), want) {
			t.Errorf("%s: got %q, %v", settings, got, err)
		}
	}
}
