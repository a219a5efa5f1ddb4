package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"paws/internal/config"
	"paws/internal/database"
	"paws/llm/providers"
	"paws/subscription"
)

// loginParts is what the App keeps for sign-ins.
type loginParts struct{ openLogins *Logins }

// logins is first called while Open runs, by whichever part needs it first.
func (a *App) logins() *Logins {
	if a.openLogins == nil {
		a.openLogins = newLogins(a.cfg, "your config",
			subscription.Options{Secret: a.secrets.AddExpiring, Ended: a.loginEnded}, subscription.Options{Secret: a.secrets.Add})
	}
	return a.openLogins
}

// openRouterKey returns the key that "paws login openrouter" has stored, if any.
func (a *App) openRouterKey() config.Secret {
	key, err := a.logins().OpenRouter.Key()
	if err != nil {
		a.log.Warn("cannot read the OpenRouter login", "error", err)
	}
	return config.Secret(key)
}

func (a *App) addLogins() error {
	// Reading the logins has their tokens masked before any tool could show the files.
	a.openRouterKey()
	a.secrets.Add(providers.KeysInEnvironment()...) // whether or not a profile uses them
	if _, err := a.logins().ChatGPT.Status(); err != nil {
		a.log.Warn("cannot read the ChatGPT login", "error", err)
	}
	chat := &loginChat{app: a, pending: map[string]*chatSignIn{}}
	chat.addCommands()
	a.closers = append(a.closers, chat.close, a.logins().ChatGPT.Close)
	return nil
}

func (a *App) loginEnded(id, notice string) {
	a.log.Warn("the ChatGPT login has ended")
	err := a.db.Write(context.Background(), func(tx *database.Tx) error { return a.coordinator.Alert(tx, "login "+id, notice) })
	if err != nil {
		a.log.Error("cannot tell the owners that the login has ended", "error", err)
	}
}

// planLimits words the plan's limits for the person with these accounts. It is empty
// unless they hold the login and the service has reported some.
func (a *App) planLimits(accounts []string) string {
	status, err := a.logins().ChatGPT.Status()
	if err != nil || !status.Is(accounts) || len(status.Limits) == 0 {
		return ""
	}
	return describeLimits(status.Limits, time.Now().In(cmp.Or(a.cfg.Timezone.Location, time.UTC)))
}

func describeLimits(limits []subscription.Limit, now time.Time) string {
	clock := func(t time.Time) string { return t.In(now.Location()).Format("Mon 2 Jan 15:04 MST") }
	lines := []string{"**Your ChatGPT plan**, as of " + clock(limits[0].Seen)}
	for _, limit := range limits {
		name := "Limit"
		switch minutes := int(limit.Window / time.Minute); {
		case minutes == 0:
		case minutes%(24*60) == 0:
			name = fmt.Sprintf("%d-day limit", minutes/(24*60))
		case minutes%60 == 0:
			name = fmt.Sprintf("%d-hour limit", minutes/60)
		default:
			name = fmt.Sprintf("%d-minute limit", minutes)
		}
		state := fmt.Sprintf("%.4g%% used", limit.UsedPercent)
		if limit.Resets.After(now) {
			state += ", resets " + clock(limit.Resets)
		} else if !limit.Resets.IsZero() {
			state = "has reset since"
		}
		lines = append(lines, "- "+name+": "+state)
	}
	return strings.Join(lines, "\n")
}
