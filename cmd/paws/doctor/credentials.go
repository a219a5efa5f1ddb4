package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"paws/bridges"
	"paws/bridges/discord"
	"paws/bridges/slack"
	"paws/bridges/whatsapp"
	"paws/cmd/paws/app"
	"paws/cmd/paws/firstrun"
	"paws/internal/config"
	"paws/llm"
	"paws/llm/providers"
)

func credentialChecks(ctx context.Context, s Subject, status app.Status) (checks []func() []Finding) {
	cfg := s.Config
	add := func(check func() Finding) { checks = append(checks, func() []Finding { return []Finding{check()} }) }
	if cfg.Bridges.WhatsApp != nil {
		add(func() Finding { return checkWhatsApp(ctx, cfg, status) })
	}
	// With a variable unset, a request could go without its key, or take its key to the wrong address.
	if err := cfg.Ready(); s.Offline || err != nil {
		add(func() Finding {
			if s.Offline {
				return Finding{"credentials", Warn, "not checked", "Leave out --offline."}
			}
			return Finding{"credentials", Warn, "not checked", "Complete the config first."}
		})
		return checks
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		add(func() Finding { return Profile(ctx, cfg, name) })
	}
	if cfg.Bridges.Slack != nil {
		add(func() Finding { return Slack(ctx, cfg) })
	}
	if cfg.Bridges.Discord != nil {
		add(func() Finding { f, _ := Discord(ctx, cfg); return f })
	}
	return checks
}

// Profile checks a profile's address and credentials by asking for the list of models, which is free.
func Profile(ctx context.Context, cfg *config.Config, name string) Finding {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p, check := cfg.Profiles[name], "profile "+name
	preset, _ := providers.Find(p.Provider)
	models, err := app.ListModels(ctx, cfg, p)
	failure, _ := errors.AsType[*llm.Error](err)
	switch {
	case failure != nil && failure.Class == llm.Auth:
		return Finding{check, Fail, failure.Reason, cmp.Or(failure.Remedy, "Put a valid key in profiles."+name+".api_key.")}
	case firstrun.ListsNoModels(err):
		return Finding{check, Warn, "the server lists no models, so the key is unchecked", "Check base_url, which mostly ends in /v1. If a chat works, all is well."}
	case failure != nil:
		return Finding{check, Fail, failure.Reason, cmp.Or(failure.Remedy, "Check the profile's base_url and the account, or try again later.")}
	case err != nil:
		return Finding{check, Fail, err.Error(), "Check profiles." + name + " and the network."}
	case preset.Name == "echo":
		return Finding{Check: check, Level: OK, Detail: "echo, which needs no credentials"}
	case !slices.ContainsFunc(models, func(m string) bool { return strings.HasPrefix(strings.TrimPrefix(m, "models/"), p.Model) }):
		return Finding{check, Warn, fmt.Sprintf("%s answers, but does not list %s", p.Provider, p.Model),
			fmt.Sprintf("Unless that is an alias, correct profiles.%s.model. It lists: %s.", name, cmp.Or(strings.Join(models[:min(len(models), 5)], ", "), "nothing"))}
	case preset.Name == providers.OpenRouter:
		return Finding{check, Warn, "openrouter lists " + p.Model + ", but to anyone, so the key is unchecked", "If a chat works, all is well."}
	}
	return Finding{Check: check, Level: OK, Detail: fmt.Sprintf("%s answers, and lists %s", p.Provider, p.Model)}
}

// Slack checks both tokens and the scopes.
func Slack(ctx context.Context, cfg *config.Config) Finding {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := cfg.Bridges.Slack
	if err := slack.Check(ctx, slack.Options{BotToken: string(s.BotToken), AppToken: string(s.AppToken), APIURL: s.APIURL}); err != nil {
		return withRemedy(cfg, slack.Platform, err)
	}
	return Finding{Check: slack.Platform, Level: OK, Detail: "both tokens work, and Slack shows no scope lacking"}
}

// Discord checks the token and the intents. The address that invites the bot is empty unless the token works.
func Discord(ctx context.Context, cfg *config.Config) (_ Finding, invite string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	d := cfg.Bridges.Discord
	application, err := discord.Check(ctx, discord.Options{Token: string(d.Token), APIURL: d.APIURL})
	switch {
	case err != nil:
		return withRemedy(cfg, discord.Platform, err), application.Invite
	case application.Homeless:
		return Finding{discord.Platform, Warn, "the token works, but the bot is in no server, so nobody can write to it", "Open " + application.Invite}, application.Invite
	}
	return Finding{Check: discord.Platform, Level: OK, Detail: fmt.Sprintf("the token of %q works, with the Message Content intent", application.Name)}, application.Invite
}

// withRemedy splits a bridge's errors, each of which reads "cause: remedy".
func withRemedy(cfg *config.Config, check string, err error) Finding {
	var causes, remedies []string
	for problem := range strings.SplitSeq(err.Error(), "\n") {
		cause, remedy, _ := strings.Cut(problem, ": ")
		if at := strings.LastIndex(problem, "): "); at >= 0 { // the platform's own words are in brackets
			cause, remedy = problem[:at+1], problem[at+3:]
		}
		causes, remedies = append(causes, cause), append(remedies, remedy)
	}
	return mask(cfg, []Finding{{check, Fail, strings.Join(causes, "; "), strings.Join(remedies, "; ")}})[0]
}

// checkWhatsApp does not connect, because a second connection would throw the service's out.
func checkWhatsApp(ctx context.Context, cfg *config.Config, status app.Status) Finding {
	number, err := linkedNumber(ctx, cfg)
	if err != nil && cfg.DatabaseURL != "" {
		return Finding{whatsapp.Platform, Fail, "cannot read the link from PostgreSQL: " + err.Error(), "Check database_url, and that the server is running."}
	} else if err != nil {
		return Finding{whatsapp.Platform, Fail, "cannot read the link: " + err.Error(), `If whatsapp.db is damaged, delete it and run "paws login whatsapp".`}
	} else if number == "" {
		return Finding{whatsapp.Platform, Fail, "no account is linked", `Run "paws login whatsapp".`}
	}
	for _, b := range status.Bridges {
		if b.Platform == whatsapp.Platform && b.State == bridges.Connected {
			return Finding{Check: whatsapp.Platform, Level: OK, Detail: number + " is linked and connected"}
		}
	}
	return Finding{whatsapp.Platform, Warn, number + " was linked, but is not connected, so the link is unchecked", `"paws login whatsapp" checks it, and links again if need be.`}
}
