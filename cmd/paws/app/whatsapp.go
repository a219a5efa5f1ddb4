package app

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"sync"

	"paws/bridges/whatsapp"
	"paws/cmd/paws/control"
)

// WhatsAppLoginStream names the control stream that links WhatsApp. It takes the phone
// number, or "", as a JSON string, and gives WhatsAppLoginSteps.
const WhatsAppLoginStream = "whatsapp.login"

// WhatsAppLoginStep is a prompt, or as the last step an account or an error.
type WhatsAppLoginStep struct {
	whatsapp.Prompt
	Account *whatsapp.Account `json:"account,omitempty"`
	// Serving says that the bridge is running, and so connects by itself.
	Serving bool   `json:"serving,omitempty"`
	Error   string `json:"error,omitempty"`
}

// whatsAppParts is what the App keeps for WhatsApp.
type whatsAppParts struct {
	makeWhatsApp sync.Once
	whatsApp     *whatsapp.Bridge
}

// whatsAppBridge also serves a login that comes before the config names WhatsApp.
func (a *App) whatsAppBridge() *whatsapp.Bridge {
	a.makeWhatsApp.Do(func() {
		people := a.ownersOn(whatsapp.Platform)
		if w := a.cfg.Bridges.WhatsApp; w != nil {
			people = slices.Concat(w.Allow, people)
		}
		a.whatsApp = whatsapp.New(whatsapp.Options{Path: a.path(whatsAppFile), Postgres: postgresPool(a.cfg), People: people, Log: a.log})
	})
	return a.whatsApp
}

func (a *App) addWhatsApp() error {
	a.control.HandleStream(WhatsAppLoginStream, a.loginWhatsApp)
	if a.db.Shared() && a.mode == Serve && a.cfg.Bridges.WhatsApp != nil {
		logins := a.db.Signals(whatsAppLoginTopic, 1)
		a.jobs = append(a.jobs, func(ctx context.Context) { each(ctx, logins, func(string) { a.whatsApp.Reconnect(ctx) }) })
	}
	return nil
}

// whatsAppLoginTopic tells the node that holds the bridge of a login, which may have been made on another.
const whatsAppLoginTopic = "whatsapp login"

func (a *App) loginWhatsApp(ctx context.Context, conn net.Conn) {
	var phone string
	if json.NewDecoder(io.LimitReader(conn, 1024)).Decode(&phone) != nil {
		return
	}
	ctx, tell := control.Feed[WhatsAppLoginStep](ctx, conn)
	account, err := a.whatsAppBridge().Login(ctx, phone, func(prompt whatsapp.Prompt) { tell(WhatsAppLoginStep{Prompt: prompt}) })
	if a.db.Shared() { // even one that failed may have displaced the holder's connection
		err = errors.Join(err, publish(context.WithoutCancel(ctx), a.db, whatsAppLoginTopic, "done"))
	}
	if err != nil {
		tell(WhatsAppLoginStep{Error: err.Error()})
		return
	}
	tell(WhatsAppLoginStep{Account: &account, Serving: a.mode == Serve && a.cfg.Bridges.WhatsApp != nil})
}
