package main

import "github.com/spf13/cobra"

func (c *cli) loginCommands() []*cobra.Command {
	login := &cobra.Command{Use: "login", Short: "Sign in to a model provider, or link WhatsApp"}
	login.AddCommand(c.loginWhatsApp())
	return []*cobra.Command{login}
}
