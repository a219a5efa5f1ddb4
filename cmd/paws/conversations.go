package main

import "github.com/spf13/cobra"

func (c *cli) conversations() *cobra.Command { return &cobra.Command{Use: "conversations"} }
