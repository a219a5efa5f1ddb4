package setup

import (
	"cmp"
	"context"
	"os"
	"strings"

	"paws/cmd/paws/doctor"
	"paws/cmd/paws/firstrun"
	"paws/internal/config"
	"paws/llm/providers"
)

// answering names the profile that answers.
func answering(cfg *config.Config) string { return cmp.Or(cfg.Roles.Agent, config.DefaultProfile) }

// model asks until it has saved a model that works, or that the user wants all the same.
func (s *Setup) model(ctx context.Context) error {
	for detect := true; ; detect = false {
		profile, key, err := s.askModel(ctx, detect)
		if err != nil {
			return err
		}
		draft, cfg, err := s.open()
		if err != nil {
			return err
		}
		name := answering(cfg)
		putProfile(draft, cfg, profile, key)
		if cfg, err = draft.Config(); err != nil {
			return err
		}
		if profile.Provider == providers.ChatGPT || profile.Provider == providers.OpenRouter && key == "" {
			if err := draft.Save(); err != nil { // the sign-in reads it
				return err
			}
			if err := s.SignIn(ctx, profile.Provider); err != nil {
				s.Say("Not signed in.")
			}
		}
		if !s.passes(doctor.Profile(ctx, cfg, name)) {
			if keep, err := s.Confirm(ctx, "Use it all the same?", false); err != nil {
				return err
			} else if !keep {
				continue
			}
		}
		return draft.Save()
	}
}

// askModel returns a profile, and its key as the file is to spell it.
func (s *Setup) askModel(ctx context.Context, detect bool) (profile config.Profile, key string, err error) {
	if detect {
		if profile, source, err := s.Detect(ctx); err != nil {
			s.Say("The environment's model cannot be used: %v.", err)
		} else if source != "" {
			if yes, err := s.Confirm(ctx, "Use "+profile.Model+" "+source+"?", true); err != nil {
				return profile, "", err
			} else if yes {
				key, err = s.keyFromEnvironment(ctx, profile)
				return profile, key, err
			}
		}
	}
	profile, err = s.AskModel(ctx, true)
	return profile, config.Literal(string(profile.APIKey)), err
}

func (s *Setup) keyFromEnvironment(ctx context.Context, profile config.Profile) (string, error) {
	preset, _ := providers.Find(profile.Provider)
	variable := cmp.Or(preset.KeyVariable, "OPENAI_API_KEY")
	if profile.APIKey == "" || strings.TrimSpace(os.Getenv(variable)) != string(profile.APIKey) {
		return config.Literal(string(profile.APIKey)), nil
	}
	if yes, err := s.Confirm(ctx, "A service does not see this shell's "+variable+". Copy the key into the config?", true); !yes {
		return "${" + variable + "}", err
	}
	return config.Literal(string(profile.APIKey)), nil
}

// putProfile sets the profile that answers. Another model's price, window and key would be
// wrong for this one, so its lines become a comment.
func putProfile(draft *config.Draft, cfg *config.Config, profile config.Profile, key string) {
	name := answering(cfg)
	if old, has := cfg.Profiles[name]; has && old.Provider == profile.Provider && old.BaseURL == profile.BaseURL && old.Model == profile.Model {
		profile = config.Profile{} // so that variables in these stay
	} else if has {
		draft.Section("profiles." + name)
	}
	firstrun.Write(draft, name, profile, key)
}
