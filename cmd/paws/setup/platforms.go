package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"paws/bridges/discord"
	"paws/bridges/slack"
	"paws/bridges/whatsapp"
	"paws/cmd/paws/doctor"
	"paws/internal/config"
)

// token is one of a platform's secrets.
type token struct{ key, name, variable, comment string }

func slackTokens() []token {
	return []token{
		{"bridges.slack.app_token", "App-level token, xapp-...", "SLACK_APP_TOKEN", "from Basic Information"},
		{"bridges.slack.bot_token", "Bot token, xoxb-...", "SLACK_BOT_TOKEN", "from OAuth & Permissions; members go in allow: [U012AB3CD]"},
	}
}

func discordTokens() []token {
	return []token{{"bridges.discord.token", "Bot token", "DISCORD_TOKEN", "from the page Bot; members go in allow: or allow_roles:"}}
}

const slackSteps = `
1. At https://api.slack.com/apps choose Create New App, From a manifest, YAML, and paste:

%s
2. Under Basic Information, App-Level Tokens, make one with the scope connections:write.
3. Under Install App, install it, and copy the Bot User OAuth Token.
`

const discordSteps = `
1. At https://discord.com/developers/applications make an application.
2. On its page Bot, turn on Message Content Intent and save. Choose Reset Token, and copy it.
`

func (s *Setup) slack(ctx context.Context) error {
	has := func(cfg *config.Config) bool {
		return cfg.Bridges.Slack != nil && cfg.Bridges.Slack.BotToken != "" && cfg.Bridges.Slack.AppToken != ""
	}
	check := func(cfg *config.Config) doctor.Finding { return doctor.Slack(ctx, cfg) }
	if err := s.credentials(ctx, fmt.Sprintf(slackSteps, slack.Manifest()), slackTokens(), has, check); err != nil {
		return err
	}
	return s.offerPairing(ctx, slack.Platform)
}

func (s *Setup) discord(ctx context.Context) error {
	has := func(cfg *config.Config) bool { return cfg.Bridges.Discord != nil && cfg.Bridges.Discord.Token != "" }
	var invite string
	check := func(cfg *config.Config) (f doctor.Finding) {
		f, invite = doctor.Discord(ctx, cfg)
		return f
	}
	if err := s.credentials(ctx, discordSteps, discordTokens(), has, check); err != nil {
		return err
	}
	s.Say("\nAdd the bot to your server, which direct chats need too:\n\n    %s\n", invite)
	return s.offerPairing(ctx, discord.Platform)
}

// credentials gets a platform's tokens, unless working ones are there, and saves them once they pass.
func (s *Setup) credentials(ctx context.Context, steps string, tokens []token, has func(*config.Config) bool, check func(*config.Config) doctor.Finding) error {
	draft, cfg, err := s.open()
	if err != nil {
		return err
	}
	ask := !has(cfg)
	if ask {
		s.Say("%s", steps)
	}
	for typed := ask; ; typed = typed || ask {
		if ask {
			if err := s.askTokens(ctx, draft, tokens); err != nil {
				return err
			}
		}
		if cfg, err = draft.Config(); err != nil {
			return err
		}
		if s.passes(check(cfg)) {
			if typed {
				return draft.Save()
			}
			if ask, err = s.Confirm(ctx, "Replace these credentials?", false); !ask {
				return err
			}
			continue
		}
		s.Say("  1  Enter them again\n  2  Check again, once you have made that change\n  3  Back")
		choice, err := s.Choose(ctx, []string{"Enter", "Check", "Back"})
		if err != nil {
			return err
		} else if choice == 2 {
			return errors.New("nothing was saved")
		}
		ask = choice == 0
	}
}

func (s *Setup) askTokens(ctx context.Context, draft *config.Draft, tokens []token) error {
	for _, t := range tokens {
		if variable := draft.Variable(t.key); variable != "" {
			question := fmt.Sprintf("%s comes from ${%s}, in the environment or .env. Write the token in its place?", t.key, variable)
			if yes, err := s.Confirm(ctx, question, false); err != nil {
				return err
			} else if !yes {
				continue
			}
		}
		value, err := s.AskKey(ctx, t.name)
		if err != nil {
			return err
		}
		draft.Set(t.key, config.Literal(value), t.comment)
	}
	return nil
}

func (s *Setup) offerPairing(ctx context.Context, platform string) error {
	_, cfg, err := s.open()
	if err != nil {
		return err
	}
	if owners := ownersOn(cfg, platform); owners != "" {
		if yes, err := s.Confirm(ctx, "It is owned by "+owners+". Add another owner?", false); !yes {
			return err
		}
	}
	return s.pair(ctx, platform)
}

func (s *Setup) whatsApp(ctx context.Context) error {
	s.Say("\n%s", s.WhatsAppRisk)
	if yes, err := s.Confirm(ctx, "Link a number?", false); !yes {
		return err
	}
	phone, err := s.askPhone(ctx)
	if err != nil {
		return err
	}
	_, cfg, err := s.open()
	if err != nil {
		return err
	}
	number, err := s.Link(cfg, phone)
	if err != nil {
		return err
	}
	s.Say("\n%s is linked.", number)
	account, own := whatsapp.Platform+":"+number, true
	if !slices.Contains(cfg.Owners, account) {
		// Asked before the bridge first connects, since it decides whose messages are meant for paws.
		if own, err = s.Confirm(ctx, "Is that your own number, rather than a spare one for paws?", false); err != nil {
			return err
		}
	}
	draft, cfg, err := s.open()
	if err != nil {
		return err
	}
	addWhatsApp(draft, cfg)
	if err := draft.Save(); err != nil {
		return err
	}
	if !own {
		return s.offerPairing(ctx, whatsapp.Platform)
	}
	s.Say("Talk to paws in your chat with yourself.")
	return s.saveOwner(ctx, account)
}

func addWhatsApp(draft *config.Draft, cfg *config.Config) {
	if cfg.Bridges.WhatsApp == nil {
		draft.Section("bridges.whatsapp")
	}
}

func (s *Setup) askPhone(ctx context.Context) (string, error) {
	for {
		typed, err := s.Line(ctx, "Press Enter for a QR code, or type the number for a code to enter on the phone: ")
		if typed == "" || err != nil {
			return "", err
		}
		phone, err := config.WhatsAppID(typed)
		if err == nil {
			return phone, nil
		}
		s.Say("That did not work: %v.", err)
	}
}
