package main

import "github.com/spf13/cobra"

func (c *cli) taskCommands() []*cobra.Command { return nil }
