package main

import "github.com/spf13/cobra"

func (c *cli) loginWhatsApp() *cobra.Command { return &cobra.Command{Use: "whatsapp"} }
