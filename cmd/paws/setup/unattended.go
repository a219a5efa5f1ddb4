package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"paws/cmd/paws/app"
	"paws/cmd/paws/doctor"
	"paws/cmd/paws/firstrun"
	"paws/internal/config"
	"paws/llm/providers"
)

// Flags say what to set up with no questions. None of them is a secret.
type Flags struct {
	Provider, Model, BaseURL, KeyVariable string
	Slack, Discord, WhatsApp              bool
	Owners                                []string
	Pair                                  string
	NoCheck                               bool
}

// Empty reports whether no flag was given.
func (f Flags) Empty() bool { return reflect.ValueOf(f).IsZero() }

func (f Flags) setsModel() bool { return f.Provider+f.Model+f.BaseURL+f.KeyVariable != "" }

// Unattended applies the flags. It saves all or nothing, and a second run changes nothing.
func (s *Setup) Unattended(ctx context.Context, f Flags) error {
	draft, cfg, err := s.open()
	if err != nil {
		return err
	}
	if err := f.write(draft, cfg); err != nil {
		return err
	}
	if cfg, err = draft.Config(); err == nil && !f.NoCheck {
		err = s.check(ctx, f, cfg)
	}
	if err != nil {
		return fmt.Errorf("nothing was saved: %w", err)
	}
	platform, b := strings.ToLower(f.Pair), cfg.Bridges
	if !map[string]bool{"": true, "slack": b.Slack != nil, "discord": b.Discord != nil, "whatsapp": b.WhatsApp != nil}[platform] {
		return errors.New("--pair: name slack, discord or whatsapp, and add it to the config first")
	}
	if err := draft.Save(); err != nil {
		return err
	}
	s.Say("Saved %s.", s.Path)
	if platform != "" {
		return s.pair(ctx, platform)
	}
	_, err = s.apply(ctx, cfg)
	return err
}

func (f Flags) write(draft *config.Draft, cfg *config.Config) error {
	if f.setsModel() {
		if err := f.writeModel(draft, cfg); err != nil {
			return err
		}
	}
	var tokens []token
	if f.Slack {
		tokens = slackTokens()
	}
	if f.Discord {
		tokens = append(tokens, discordTokens()...)
	}
	for _, t := range tokens {
		if draft.Variable(t.key) == "" {
			draft.Set(t.key, "${"+t.variable+"}", t.comment)
		}
	}
	if f.WhatsApp {
		addWhatsApp(draft, cfg)
	}
	for _, owner := range f.Owners {
		if err := addOwner(draft, owner); err != nil {
			return fmt.Errorf("--owner: %w", err)
		}
	}
	return nil
}

func (f Flags) writeModel(draft *config.Draft, cfg *config.Config) error {
	name := answering(cfg)
	old := cfg.Profiles[name]
	preset, known := providers.Find(cmp.Or(f.Provider, old.Provider))
	if !known {
		return errors.New("--provider: " + config.Suggest(f.Provider, providers.Names()))
	}
	if strings.Trim(f.KeyVariable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") != "" {
		return errors.New("--api-key-env takes the name of a variable, in capitals, such as MODEL_KEY, and not the key itself")
	}
	profile, key := config.Profile{Provider: preset.Name, BaseURL: f.BaseURL, Model: f.Model}, ""
	if was, _ := providers.Find(old.Provider); was.Name == preset.Name && cmp.Or(f.BaseURL, old.BaseURL) == old.BaseURL {
		// The same service: what the flags leave out stays.
		profile.Provider, profile.BaseURL, profile.Model = old.Provider, old.BaseURL, cmp.Or(f.Model, old.Model)
		if key = config.Literal(string(old.APIKey)); draft.Variable("profiles."+name+".api_key") != "" {
			key = "${" + draft.Variable("profiles."+name+".api_key") + "}"
		}
	}
	profile.Model = cmp.Or(profile.Model, firstrun.UsualModel(preset.Name))
	if f.KeyVariable != "" {
		key = "${" + f.KeyVariable + "}"
	} else if key == "" && profile.BaseURL == "" && preset.KeyVariable != "" && preset.Name != providers.OpenRouter { // which may sign in
		key = "${" + preset.KeyVariable + "}"
	}
	putProfile(draft, cfg, profile, key)
	return nil
}

func (s *Setup) check(ctx context.Context, f Flags, cfg *config.Config) error {
	if err := app.Check(ctx, cfg); err != nil {
		return err
	}
	var findings []doctor.Finding
	if f.setsModel() {
		findings = append(findings, doctor.Profile(ctx, cfg, answering(cfg)))
	}
	if f.Slack {
		findings = append(findings, doctor.Slack(ctx, cfg))
	}
	if f.Discord {
		finding, _ := doctor.Discord(ctx, cfg)
		findings = append(findings, finding)
	}
	for _, finding := range findings {
		s.Say("%s", finding)
	}
	if doctor.Failed(findings) {
		return errors.New("a check failed; --no-check saves all the same")
	}
	return nil
}
