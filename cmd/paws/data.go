package main

import "github.com/spf13/cobra"

func (c *cli) dataCommands() []*cobra.Command { return nil }
