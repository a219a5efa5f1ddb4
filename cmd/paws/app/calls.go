package app

import (
	"context"

	"paws/accounting"
	"paws/cmd/paws/control"
)

// The names of the control calls.
const (
	ChatStream = "chat"
	UsageCall  = "usage" // accounting.Filter to accounting.Totals
)

func (a *App) handleCalls() {
	a.control.HandleStream(ChatStream, a.terminal.Serve)
	control.Handle(a.control, UsageCall, func(_ context.Context, f accounting.Filter) (accounting.Totals, error) {
		return accounting.Sum(a.db, f)
	})
}
