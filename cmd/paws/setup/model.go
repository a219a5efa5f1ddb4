package setup

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"paws/bridges/terminal"
	"paws/cmd/paws/app"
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
		if profile.Provider == providers.ChatGPT {
			s.Say("You sign in at the end, once paws knows your accounts: a plan serves only the person who holds it.")
			return draft.Save()
		}
		if profile.Provider == providers.OpenRouter && key == "" {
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

// signInToPlan signs in to ChatGPT if that is to answer, and there is no login or it leaves out an account of the user's.
func (s *Setup) signInToPlan(ctx context.Context, cfg *config.Config) error {
	if cfg.Profiles[answering(cfg)].Provider != providers.ChatGPT {
		return nil
	}
	plan := app.NewLogins(cfg, s.Path).ChatGPT
	login, _ := plan.Status() // one that cannot be read is made anew
	_ = plan.Close()
	needed, args := !login.Connected, []string{providers.ChatGPT, "--owner", terminal.Platform + ":" + terminal.Owner}
	if login.Tasks {
		args = append(args, "--allow-tasks")
	}
	for _, owner := range cfg.Owners {
		held := login.Is([]string{owner})
		if !held {
			var err error
			if held, err = s.Confirm(ctx, "Is "+owner+" your own account, which your ChatGPT plan should serve?", !login.Connected); err != nil {
				return err
			}
			needed = needed || held
		}
		if held {
			args = append(args, "--owner", owner)
		}
	}
	if !needed {
		return nil
	}
	if login.SharedFile != "" {
		args = append(args, "--device")
	}
	if s.SignIn(ctx, args...) != nil {
		return errors.New(`not signed in; the rest is saved, and "paws setup" tries again`)
	}
	s.Say("%s", doctor.Profile(ctx, cfg, answering(cfg)))
	return nil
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
