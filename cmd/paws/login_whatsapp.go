package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/skip2/go-qrcode"
	"github.com/spf13/cobra"

	"paws/cmd/paws/app"
	"paws/internal/config"
)

const whatsAppRisk = `paws links to WhatsApp as an unofficial client. That is against WhatsApp's terms, and WhatsApp
can ban the number, for a time or for good. A spare number is safer than your own.`

func (c *cli) loginWhatsApp() *cobra.Command {
	var phone string
	cmd := &cobra.Command{
		Use: "whatsapp", Short: "Link a WhatsApp account, by QR code or pairing code", Long: whatsAppRisk, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("phone") {
				if phone, err = config.WhatsAppID(phone); err != nil {
					return fmt.Errorf("--phone: %w", err)
				} else if phone[0] != '+' {
					return errors.New("--phone: expected a phone number, not a LID")
				}
			}
			cfg, _, err := c.config()
			if err != nil {
				return err
			}
			fmt.Println(whatsAppRisk)
			last, err := linkWhatsApp(cmd.Context(), cfg, phone)
			if err == nil {
				describeWhatsApp(last, cfg.Bridges.WhatsApp != nil)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&phone, "phone", "", "the `number` to link, to type a code into the phone instead of scanning one")
	return cmd
}

// linkWhatsApp shows each prompt, and returns the last step.
func linkWhatsApp(ctx context.Context, cfg *config.Config, phone string) (step app.WhatsAppLoginStep, err error) {
	client, done, err := app.Connect(ctx, cfg, app.Offline, io.Discard)
	if err != nil {
		return step, err
	}
	defer func() { err = errors.Join(err, done()) }()
	conn, err := client.Stream(ctx, app.WhatsAppLoginStream)
	if err != nil {
		return step, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(phone); err != nil {
		return step, err
	}
	for steps := json.NewDecoder(conn); ; {
		step = app.WhatsAppLoginStep{}
		switch err := steps.Decode(&step); {
		case err != nil:
			return step, errors.New("the login was interrupted")
		case step.Error != "":
			return step, errors.New(step.Error)
		case step.Account != nil:
			return step, nil
		case step.Code != "":
			fmt.Printf("\nOn the phone, open Linked devices, Link a device, Link with phone number instead, and type:\n\n    %s\n", step.Code)
		default:
			code, err := qrcode.New(step.QR, qrcode.Low)
			if err != nil {
				return step, fmt.Errorf("draw the QR code: %w; try --phone", err)
			}
			fmt.Print("\nOn the phone, open Linked devices, Link a device, and scan the newest code:\n\n")
			for line := range strings.SplitSeq(strings.TrimSuffix(code.ToSmallString(false), "\n"), "\n") {
				fmt.Printf("\x1b[97;40m%s\x1b[0m\n", line) // the same on a light and a dark terminal
			}
		}
	}
}

func describeWhatsApp(last app.WhatsAppLoginStep, configured bool) {
	number := last.Account.Number
	if last.Account.Existing {
		fmt.Printf("\n%s is linked already. To link another number, first remove this link under Linked devices on the phone.\n", number)
	} else {
		fmt.Printf("\nLinked %s.\n", number)
	}
	if last.Account.Shared {
		fmt.Println("paws shares this number with you: talk to it in your chat with yourself.")
	} else {
		fmt.Printf("paws takes this number as its own. If it is yours, add \"whatsapp:%s\" to owners in the config.\n", number)
	}
	switch {
	case last.Serving:
		fmt.Println("The running paws is connecting.")
	case configured:
		fmt.Println("Start `paws serve`, or restart it, to connect.")
	default:
		fmt.Println("Add `whatsapp: {}` under bridges in the config, then start `paws serve`, or restart it.")
	}
}
