package config

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

// DefaultProfile names the profile that answers unless another is chosen.
const DefaultProfile = "default"

// Profile is a model and the way to reach it. Which providers exist, and which keys
// each needs, is for the caller to check; see Config.Errorf.
type Profile struct {
	// Provider is in lower case.
	Provider string `yaml:"provider"`
	BaseURL  string `yaml:"base_url"`
	Model    string `yaml:"model"`
	APIKey   Secret `yaml:"api_key"`
	// ContextWindow and MaxOutput count tokens, and are 0 if not given.
	ContextWindow int   `yaml:"context_window"`
	MaxOutput     int   `yaml:"max_output"`
	Price         Price `yaml:"price"`
	// Vision and NativeTools, if given, override what is known of the model.
	Vision      *bool `yaml:"vision"`
	NativeTools *bool `yaml:"native_tools"`
	// ReasoningEffort is in lower case, and empty for the model's own default.
	ReasoningEffort string `yaml:"reasoning_effort"`
	// Fallback names the profiles to try, in order, when this one fails.
	Fallback []string `yaml:"fallback"`
}

// Price is in US dollars for a million tokens. Nil means unknown, which is not zero.
type Price struct {
	Input      *decimal.Decimal `yaml:"input"`
	CacheRead  *decimal.Decimal `yaml:"cache_read"`
	CacheWrite *decimal.Decimal `yaml:"cache_write"`
	// CacheWrite1h is for a cache that lasts an hour.
	CacheWrite1h *decimal.Decimal `yaml:"cache_write_1h"`
	Output       *decimal.Decimal `yaml:"output"`
}

func (p *Profile) check(at place) error {
	p.Provider = strings.ToLower(p.Provider)
	if p.ContextWindow > 0 && p.MaxOutput >= p.ContextWindow {
		return at.key("max_output").errorf("must be less than context_window, which also holds the prompt")
	}
	p.ReasoningEffort = strings.ToLower(p.ReasoningEffort)
	if efforts := strings.Fields("none minimal low medium high xhigh max"); p.ReasoningEffort != "" && !slices.Contains(efforts, p.ReasoningEffort) {
		return at.key("reasoning_effort").errorf("is no level of effort; %s", Suggest(p.ReasoningEffort, efforts))
	}
	return at.key("base_url").url(p.BaseURL)
}

func (p *Profile) ready(at place) error {
	if p.Provider == "" {
		return at.key("provider").errorf("is missing; name one, such as openai-compatible")
	}
	return nil
}
