package slack

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"
)

//go:embed manifest.yaml
var manifest string

// Manifest returns the YAML from which Slack creates an app for paws.
func Manifest() string { return manifest }

// Check asks Slack whether both tokens work and the app has every scope. It opens no
// socket, so it takes no messages from a running bridge. Each fault names its remedy.
func Check(ctx context.Context, o Options) error {
	b := New(o)
	defer b.http.client.CloseIdleConnections()
	if err := b.options.checkTokens(); err != nil {
		return err
	}
	who, botErr := b.api.AuthTestContext(ctx)
	if fatal := identityError(who, botErr); fatal != nil {
		botErr = fatal
	} else if botErr != nil {
		return fmt.Errorf("cannot reach Slack (%w): check the network and HTTPS_PROXY", botErr)
	} else if warning := checkScopes(who); warning != "" {
		botErr = errors.New(warning)
	}
	_, _, appErr := b.api.StartSocketModeContext(ctx)
	if fatal := appTokenError(appErr); fatal != nil {
		appErr = fatal
	} else if appErr != nil {
		appErr = fmt.Errorf("cannot check the Slack app-level token: %w", appErr)
	}
	return errors.Join(botErr, appErr)
}

// checkTokens catches tokens that are missing or swapped.
func (o *Options) checkTokens() error {
	switch {
	case o.BotToken == "" || strings.HasPrefix(o.BotToken, "xapp-"):
		return errors.New("slack needs a bot token: " + botTokenRemedy)
	case o.AppToken == "" || strings.HasPrefix(o.AppToken, "xox"):
		return errors.New("slack needs an app-level token: " + appTokenRemedy)
	}
	return nil
}

// identityError returns nil unless the outcome of auth.test is the bot token's fault.
func identityError(who *slackapi.AuthTestResponse, err error) error {
	switch {
	case isBadToken(err):
		return botTokenError(err)
	case err == nil && who.UserID != "" && who.BotID == "":
		return errors.New("the Slack token belongs to a person, not to a bot: " + botTokenRemedy)
	}
	return nil
}

// appTokenError returns nil unless a failure to connect is the app token's fault.
func appTokenError(err error) error {
	if !isBadToken(err) && errorCode(err) != "missing_scope" {
		return nil
	}
	return fmt.Errorf("slack rejects the app-level token (%w): %s", err, appTokenRemedy)
}

// checkScopes returns a warning if the granted scopes are stated and some of the manifest's are lacking.
func checkScopes(who *slackapi.AuthTestResponse) string {
	split := func(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
	_, needed, _ := strings.Cut(manifest, "bot: [")
	needed, _, _ = strings.Cut(needed, "]")
	have := split(who.Header.Get("X-OAuth-Scopes"))
	missing := slices.DeleteFunc(split(needed), func(scope string) bool { return slices.Contains(have, scope) })
	if len(have) == 0 || len(missing) == 0 {
		return ""
	}
	return "The Slack app lacks " + strings.Join(missing, ", ") + ": add what is lacking under OAuth & Permissions and reinstall the app."
}
