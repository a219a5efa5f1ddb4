package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"paws/cmd/paws/service"
	"paws/internal/config"
)

func (c *cli) service() *cobra.Command {
	var options service.Options
	var show bool
	install := serviceCommand("install", "Keep paws running, with systemd or launchd", func(cmd *cobra.Command, host service.Host, kind service.Kind) error {
		path, _, err := config.Path(c.configFlag)
		if err == nil && !show && !options.Force {
			err = host.CheckPackage(kind)
		}
		if err != nil {
			return err
		}
		spec, err := host.Describe(kind, path)
		if err != nil {
			return err
		}
		if !show {
			return host.Install(cmd.Context(), kind, spec, options)
		}
		text, err := service.Render(kind, spec)
		if err == nil {
			_, err = fmt.Print(text)
		}
		return err
	})
	install.Flags().BoolVar(&show, "print", false, "show the file, and change nothing")
	uninstall := serviceCommand("uninstall", "Stop the service and remove it, keeping the config and the data", func(cmd *cobra.Command, host service.Host, kind service.Kind) error {
		return host.Uninstall(cmd.Context(), kind, options)
	})

	cmd := group("service", "Install or remove the service", install, uninstall)
	cmd.PersistentFlags().BoolVar(&options.Force, "force", false, "replace or remove a file that differs")
	cmd.PersistentFlags().BoolVar(&options.FileOnly, "file-only", false, "write or remove the file, and start or stop nothing")
	return cmd
}

func serviceCommand(name, short string, run func(*cobra.Command, service.Host, service.Kind) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " [KIND]", Short: short, ValidArgs: service.Kinds(), Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		Long: short + ".\n\nKIND is one of " + strings.Join(service.Kinds(), ", ") + ".\n" +
			"The default is your own service, or with sudo one of the system's that runs as the config's owner.",
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := service.ThisHost(os.Stderr)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return run(cmd, host, host.DefaultKind())
			}
			return run(cmd, host, service.Kind(args[0]))
		},
	}
}
