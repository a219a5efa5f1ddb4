// Command paws puts an AI agent into WhatsApp, Discord, Slack and the terminal.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"paws/agentcore/sandbox"
	"paws/bridges/terminal"
	"paws/cmd/paws/app"
	"paws/cmd/paws/control"
	"paws/coordinator/documents"
	"paws/internal/config"
)

func main() {
	sandbox.Main()
	documents.RunChild()
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	err := newCLI().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if !errors.Is(err, terminal.ErrTurnFailed) { // that one has been shown
		fmt.Fprintln(os.Stderr, "paws:", err)
	}
	return 1
}

// exitCode ends a command that has already said what is wrong.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// version is set by a release build, with -ldflags "-X main.version=1.2.3".
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// cli holds the flags that every command shares.
type cli struct{ configFlag string }

func newCLI() *cobra.Command {
	c := &cli{}
	root := c.chat()
	root.Use, root.Short = "paws", "An AI agent for WhatsApp, Discord, Slack and the terminal"
	root.Example = `  paws          chat in the terminal
  paws setup    add Slack, Discord or WhatsApp
  paws serve    answer there
  paws doctor   find out what is wrong`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version, root.Args, root.SuggestionsMinimumDistance = buildVersion(), noSuchCommand, 2
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if args := cmd.Flags().Args(); cmd == root && len(args) > 0 { // the flag may be right for the command that was meant
			return noSuchCommand(cmd, args)
		}
		return fmt.Errorf(`%w; "%s --help" lists the flags`, err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVar(&c.configFlag, "config", "", "the config `file` (default $PAWS_CONFIG, else paws/config.yaml in your config folder)")
	root.AddCommand(
		c.serve(), c.chat(), c.setup(), c.doctor(), c.status(), c.reload(), c.service(), c.login(), c.logout(), c.tasks(), c.queue(),
		c.conversations(), c.backup(), c.restore(), c.tidy(), c.forget(), c.importHome(), c.migrate(),
	)
	root.AddCommand(c.usageCommands()...)
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("paws version", root.Version) },
	})
	explainArguments(root)
	return root
}

// explainArguments replaces cobra's "accepts 1 arg(s)" with what each command below parent takes.
func explainArguments(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		explainArguments(cmd)
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				if check(cmd, args) == nil {
					return nil
				}
				if cmd.HasSubCommands() && len(args) > 0 && cmd.Use == cmd.Name() {
					return fmt.Errorf(`unknown command %q; "%s --help" lists the commands`, args[0], cmd.CommandPath())
				}
				if len(cmd.ValidArgs) > 0 {
					return fmt.Errorf(`"%s" takes one of: %s`, cmd.CommandPath(), strings.Join(cmd.ValidArgs, ", "))
				}
				return fmt.Errorf(`write it as "%s %s"; "%s --help" says more`, parent.CommandPath(), cmd.Use, cmd.CommandPath())
			}
		}
	}
}

func noSuchCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf(`unknown command %q; "paws --help" lists the commands, and "paws" alone starts a chat`, args[0])
}

// group makes a command that only holds others. Without Args and RunE, cobra would answer a mistyped one with the help and success.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// config reads the config. Only a file that the user named has to exist; found says whether one did.
func (c *cli) config() (cfg *config.Config, found bool, err error) {
	path, named, err := config.Path(c.configFlag)
	if err != nil {
		return nil, false, err
	}
	cfg, err = config.Load(path)
	if !named && errors.Is(err, fs.ErrNotExist) {
		return config.Default(), false, nil
	}
	return cfg, true, err
}

// call makes one control call: to the running process, or else on the data folder itself.
func call[Resp any](ctx context.Context, c *cli, name string, request any) (response Resp, err error) {
	cfg, _, err := c.config()
	if err != nil {
		return response, err
	}
	return callWith[Resp](ctx, cfg, name, request)
}

// callWith is call for a command that has read the config.
func callWith[Resp any](ctx context.Context, cfg *config.Config, name string, request any) (response Resp, err error) {
	client, done, err := app.Connect(ctx, cfg, app.Offline, io.Discard)
	if err != nil {
		return response, err
	}
	response, err = control.Call[Resp](ctx, client, name, request)
	return response, errors.Join(err, done())
}
