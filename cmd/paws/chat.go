package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"paws/bridges/terminal"
	"paws/cmd/paws/app"
	"paws/cmd/paws/control"
	"paws/cmd/paws/firstrun"
	"paws/internal/config"
)

func (c *cli) chat() *cobra.Command {
	options := terminal.Options{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	cmd := &cobra.Command{
		Use: "chat", Short: "Chat in the terminal, or answer each line of piped input", Args: cobra.NoArgs,
		Example: `  echo "What is 2 + 2?" | paws chat`,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.runChat(cmd.Context(), options) },
	}
	cmd.Flags().StringVar(&options.Name, "name", "main", "which of the terminal's chats to use")
	return cmd
}

func (c *cli) runChat(ctx context.Context, options terminal.Options) (err error) {
	cfg, found, err := c.config()
	if err != nil {
		return err
	}
	if _, running := control.Dial(cfg.DataDir); !found && running != nil {
		if err := chooseModel(ctx, cfg); err != nil {
			return err
		}
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr, `To add Slack, Discord or WhatsApp, run "paws setup".`)
		}
	}
	log := &logFile{path: filepath.Join(cfg.DataDir, "chat.log")}
	defer func() { err = errors.Join(err, log.Close()) }()
	client, done, err := app.Connect(ctx, cfg, app.Terminal, log)
	if err != nil {
		return err
	}
	conn, err := client.Stream(ctx, app.ChatStream)
	if err == nil {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr, "/help lists the commands, and /exit leaves.")
		}
		err = terminal.Chat(ctx, conn, options)
	}
	return errors.Join(err, done())
}

// chooseModel gives a model to a user who has no config file.
func chooseModel(ctx context.Context, cfg *config.Config) (err error) {
	cfg.Profiles[config.DefaultProfile], err = firstrun.Profile(ctx, os.Getenv, os.Stdin, os.Stderr, term.IsTerminal(int(os.Stdin.Fd())))
	return err
}

// logFile keeps the log off the chat's screen. It holds the latest run alone, and is
// left as it is by a chat that a running service answers. The logger orders its writes.
type logFile struct {
	path string
	file *os.File
}

func (l *logFile) Write(line []byte) (n int, err error) {
	if l.file == nil {
		if l.file, err = os.OpenFile(l.path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600); err != nil {
			return 0, err
		}
	}
	return l.file.Write(line)
}

func (l *logFile) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
