package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"paws/cmd/paws/app"
	"paws/internal/config"
	"paws/subscription"
)

func (c *cli) login() *cobra.Command {
	return group("login", "Sign in to a model provider, or link WhatsApp", c.loginChatGPT(), c.loginWhatsApp(),
		c.withLogins(app.OpenRouter, "Sign in to OpenRouter, which makes an API key", func(ctx context.Context, l *app.Logins, _ []string) (string, error) {
			return signIn(ctx, l, app.SignIn{Provider: app.OpenRouter})
		}),
		c.withLogins("status", "Show who is signed in", func(_ context.Context, l *app.Logins, _ []string) (string, error) {
			return l.Status(), nil
		}),
		c.withLogins("models", "List the ChatGPT plan's models", func(ctx context.Context, l *app.Logins, _ []string) (string, error) {
			models, err := l.Models(ctx)
			return strings.Join(models, "\n"), err
		}),
	)
}

func (c *cli) logout() *cobra.Command {
	logout := c.withLogins("logout [chatgpt|openrouter]", "Sign out of a model provider", func(ctx context.Context, l *app.Logins, args []string) (string, error) {
		return l.Logout(ctx, strings.Join(args, ""))
	})
	logout.Args = cobra.MaximumNArgs(1)
	return logout
}

// withLogins makes a command that prints what run returns.
func (c *cli) withLogins(use, short string, run func(context.Context, *app.Logins, []string) (string, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, args []string) error {
		cfg, _, err := c.config()
		if err != nil {
			return err
		}
		path, _, err := config.Path(c.configFlag)
		if err != nil {
			return err
		}
		logins := app.NewLogins(cfg, path)
		text, err := run(cmd.Context(), logins, args)
		if err == nil {
			_, err = fmt.Println(text)
		} else if cmd.Context().Err() != nil {
			err = errors.New("cancelled")
		}
		return errors.Join(err, logins.ChatGPT.Close())
	}}
}

func (c *cli) loginChatGPT() *cobra.Command {
	s := app.SignIn{Provider: app.ChatGPT}
	var owners []string
	cmd := c.withLogins(app.ChatGPT, "Continue with ChatGPT, to use your Plus or Pro plan", func(ctx context.Context, l *app.Logins, _ []string) (_ string, err error) {
		if s.Holder.Accounts, err = l.TerminalAccounts(owners); err != nil {
			return "", err
		}
		return signIn(ctx, l, s)
	})
	flags := cmd.Flags()
	flags.BoolVar(&s.Device, "device", false, "sign in with a device code, and share the login with OpenHands")
	flags.BoolVar(&s.Fresh, "fresh", false, "reuse nothing from an earlier sign-in, as for a different account")
	flags.BoolVar(&s.Holder.Tasks, "allow-tasks", false, "let your scheduled tasks use the plan")
	flags.StringSliceVar(&owners, "owner", nil, "your own `accounts` among the config's owners, such as slack:U012AB3CD")
	return cmd
}

func signIn(ctx context.Context, l *app.Logins, s app.SignIn) (string, error) {
	s.Open = func(attempt *subscription.Attempt) {
		fmt.Printf("%s:\n\n%s\n\n", s.Label(), attempt.URL)
		interactive := term.IsTerminal(int(os.Stdin.Fd()))
		if interactive {
			fmt.Print("Press Enter to open that page here. ")
		}
		fmt.Print("If your browser is on another computer, it ends on a page that does not load. Paste that page's whole address here.\n\n")
		go readPastes(attempt, interactive) // a read of stdin cannot be interrupted; it ends with the process
	}
	s.EnterCode = func(d subscription.Device) {
		fmt.Printf("Open %s and enter %s within 15 minutes.\n\n", d.URL, d.UserCode)
	}
	return l.SignIn(ctx, s)
}

func readPastes(attempt *subscription.Attempt, interactive bool) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var err error
		if callback, ok := subscription.FindCallback(lines.Text()); ok {
			if err = attempt.Accept(callback); err == nil {
				return
			}
		} else if strings.TrimSpace(lines.Text()) != "" {
			err = errors.New("that is not the address, which starts with http://127.0.0.1: and holds a code")
		} else if interactive {
			err = browser.OpenURL(attempt.URL)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "Not signed in yet: %v.\n", err)
		}
	}
}
