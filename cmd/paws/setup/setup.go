// Package setup takes a user from nothing to a working config, and changes one that is there.
//
// Each step checks its credentials before it saves, and saves before the next begins, so an
// interrupted set-up loses one step at most. It rewrites only the keys that a step concerns,
// and shows no secret.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"paws/cmd/paws/app"
	"paws/cmd/paws/control"
	"paws/cmd/paws/doctor"
	"paws/cmd/paws/firstrun"
	"paws/internal/config"
)

// Setup is one run of the set-up.
type Setup struct {
	firstrun.Dialogue
	Path string // of the config, which need not exist
	Out  io.Writer
	// SignIn runs "paws login" with these arguments, for the saved config.
	SignIn func(ctx context.Context, args ...string) error
	// Link links WhatsApp, by QR code or with a phone number, and returns the linked number.
	Link         func(cfg *config.Config, phone string) (string, error)
	WhatsAppRisk string
}

// Guided asks what it needs. It reports whether the user wants the service started now.
func (s *Setup) Guided(ctx context.Context) (start bool, err error) {
	_, cfg, err := s.open()
	if err != nil {
		return false, fmt.Errorf("%w\ncorrect that first, so that set-up can keep the rest of the file", err)
	}
	s.Say("Setting up %s. Each step is saved as it ends, and Ctrl-C leaves.\n", s.Path)
	if _, has := cfg.Profiles[answering(cfg)]; !has {
		if err := s.model(ctx); err != nil {
			return false, err
		}
	}
	steps := []func(context.Context) error{s.slack, s.discord, s.whatsApp, s.model}
	for {
		if _, cfg, err = s.open(); err != nil {
			return false, err
		}
		s.menu(cfg)
		choice, err := s.Choose(ctx, []string{"Slack", "Discord", "WhatsApp", "Model", "Done"})
		if err != nil {
			return false, err
		} else if choice == len(steps) {
			return s.finish(ctx, cfg)
		}
		if err := steps[choice](ctx); ctx.Err() != nil {
			return false, ctx.Err()
		} else if err != nil {
			s.Say("That step is not finished: %v", err)
		}
	}
}

func (s *Setup) menu(cfg *config.Config) {
	state := func(added bool, platform string) string {
		if owners := ownersOn(cfg, platform); added && owners != "" {
			return ": added, owned by " + owners
		} else if added {
			return ": added, but has no owner"
		}
		return ""
	}
	b, p := cfg.Bridges, cfg.Profiles[answering(cfg)]
	s.Say("\nWhat next?\n  1  Slack%s\n  2  Discord%s\n  3  WhatsApp%s\n  4  Model: %s\n  5  Done",
		state(b.Slack != nil, "slack"), state(b.Discord != nil, "discord"), state(b.WhatsApp != nil, "whatsapp"), strings.TrimSpace(p.Provider+" "+p.Model))
}

func (s *Setup) finish(ctx context.Context, cfg *config.Config) (start bool, err error) {
	if err := s.signInToPlan(ctx, cfg); err != nil {
		return false, err
	}
	if running, err := s.apply(ctx, cfg); running || err != nil {
		return false, err
	}
	if err := app.Check(ctx, cfg); err != nil {
		return false, fmt.Errorf("paws cannot start yet: %w", err)
	}
	if b := cfg.Bridges; b.Slack == nil && b.Discord == nil && b.WhatsApp == nil {
		s.Say(`Set up. "paws" starts a chat in the terminal.`)
		return false, nil
	}
	s.Say(`Set up. paws answers while "paws serve" runs; "paws service install" keeps it running.`)
	return s.Confirm(ctx, "Start it now, in this terminal?", true)
}

// open reads the file afresh, since the user may edit it between two steps.
func (s *Setup) open() (*config.Draft, *config.Config, error) {
	draft, err := config.Edit(s.Path)
	if err != nil {
		return nil, nil, err
	}
	cfg, err := draft.Config()
	return draft, cfg, err
}

// apply has a running service take up the saved config.
func (s *Setup) apply(ctx context.Context, cfg *config.Config) (running bool, err error) {
	if err = app.Reload(ctx, cfg.DataDir, s.Out); errors.Is(err, control.ErrNotRunning) {
		return false, nil
	} else if err == nil {
		s.Say("The running paws has taken up the config.")
	}
	return true, err
}

// passes shows a finding, and reports whether it is good enough to go on.
func (s *Setup) passes(f doctor.Finding) bool {
	s.Say("%s", f)
	return f.Level != doctor.Fail
}

func ownersOn(cfg *config.Config, platform string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(cfg.Owners), func(owner string) bool { return !strings.HasPrefix(owner, platform+":") }), ", ")
}

// addOwner adds an account unless, once the config has tidied it, it is there already.
func addOwner(draft *config.Draft, account string) error {
	trial := *draft
	trial.Append("owners", config.Literal(account), "may do everything; anyone who is not listed gets no answer")
	cfg, err := trial.Config()
	if err != nil {
		return err
	}
	if last := len(cfg.Owners) - 1; last >= 0 && slices.Index(cfg.Owners, cfg.Owners[last]) == last {
		*draft = trial
	}
	return nil
}

func (s *Setup) saveOwner(ctx context.Context, account string) error {
	draft, cfg, err := s.open()
	if err != nil {
		return err
	}
	if err := addOwner(draft, account); err != nil {
		return err
	}
	if err := draft.Save(); err != nil {
		return err
	}
	s.Say("%s is now an owner.", account)
	_, err = s.apply(ctx, cfg)
	return err
}

// pair makes an owner of whoever sends the code.
func (s *Setup) pair(ctx context.Context, platform string) error {
	_, cfg, err := s.open()
	if err != nil {
		return err
	}
	if _, err := s.apply(ctx, cfg); err != nil {
		return err
	}
	s.Say("Connecting to %s.", platform)
	return app.Pair(ctx, cfg, platform, func(step app.PairStep) {
		if step.Code == "" {
			s.Say("%s", step.Note)
			return
		}
		s.Say("\nTo become an owner, send the bot this code in a direct chat, within %.0f minutes:\n\n    %s\n\n"+
			"Whoever sends it first may do everything.\n"+
			"What a stranger writes before it gets no answer, then or later.", app.CodeLife.Minutes(), step.Code)
	}, func(account string) error { return s.saveOwner(ctx, account) })
}
