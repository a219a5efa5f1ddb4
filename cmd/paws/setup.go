package main

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"paws/cmd/paws/firstrun"
	"paws/cmd/paws/setup"
	"paws/internal/config"
)

func (c *cli) setup() *cobra.Command {
	var f setup.Flags
	cmd := &cobra.Command{
		Use: "setup", Short: "Choose a model, add a platform and become its owner", Args: cobra.NoArgs, SuggestFor: []string{"init", "configure", "onboard"},
		Long: "Choose a model, add a platform and become its owner. Run it again to change any of them.\n\n" +
			"With any flag below it asks nothing. Secrets then come from the environment, or from .env beside the config,\nand the config names the variables.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, _, err := config.Path(c.configFlag)
			if err != nil {
				return err
			}
			s := setup.Setup{
				Dialogue: firstrun.NewDialogue(os.Getenv, os.Stdin, os.Stdout, true), Path: path, Out: os.Stdout, WhatsAppRisk: whatsAppRisk,
				SignIn: func(ctx context.Context, args ...string) error { return signInApart(ctx, path, args) },
				Link: func(cfg *config.Config, phone string) (string, error) {
					last, err := linkWhatsApp(cmd.Context(), cfg, phone)
					if err != nil {
						return "", err
					}
					return last.Account.Number, nil
				},
			}
			if !f.Empty() {
				return s.Unattended(cmd.Context(), f)
			}
			if !term.IsTerminal(int(os.Stdin.Fd())) {
				return errors.New(`set-up asks questions, so it needs a terminal; "paws setup --help" lists the flags for use without one`)
			}
			start, err := s.Guided(cmd.Context())
			if cmd.Context().Err() != nil {
				return errors.New(`stopped; what was saved stays, and "paws setup" goes on from there`)
			} else if !start || err != nil {
				return err
			}
			return c.runService(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Provider, "provider", "", "the model's `provider`, such as openai, anthropic, ollama or openai-compatible")
	flags.StringVar(&f.Model, "model", "", "the model's `name`")
	flags.StringVar(&f.BaseURL, "base-url", "", "the provider's `address`")
	flags.StringVar(&f.KeyVariable, "api-key-env", "", "the `variable` that holds the API key (default the provider's usual one)")
	flags.BoolVar(&f.Slack, "slack", false, "add Slack, with $SLACK_BOT_TOKEN and $SLACK_APP_TOKEN")
	flags.BoolVar(&f.Discord, "discord", false, "add Discord, with $DISCORD_TOKEN")
	flags.BoolVar(&f.WhatsApp, "whatsapp", false, `add WhatsApp, which "paws login whatsapp" then links`)
	flags.StringSliceVar(&f.Owners, "owner", nil, "add `accounts` to the owners, such as slack:U012AB3CD")
	flags.StringVar(&f.Pair, "pair", "", "print a code, and make its sender on this `platform` an owner")
	flags.BoolVar(&f.NoCheck, "no-check", false, "save without trying the credentials")
	return cmd
}

// signInApart runs "paws login" as a process of its own, whose read of the keyboard ends with it.
func signInApart(ctx context.Context, configPath string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	login := exec.CommandContext(ctx, self, append([]string{"--config", configPath, "login"}, args...)...)
	login.Stdin, login.Stdout, login.Stderr = os.Stdin, os.Stdout, os.Stderr
	return login.Run()
}
