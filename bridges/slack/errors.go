package slack

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	slackapi "github.com/slack-go/slack"

	"paws/bridges"
	"paws/bridges/uplink"
)

const (
	botTokenRemedy = "set bridges.slack.bot_token to the Bot User OAuth Token (xoxb-…) from OAuth & Permissions at https://api.slack.com/apps"
	appTokenRemedy = "set bridges.slack.app_token to an app-level token (xapp-…) with the scope connections:write, from Basic Information at https://api.slack.com/apps"
)

// errorCode returns the code with which Slack turned a call down, or "".
func errorCode(err error) string {
	refusal, _ := errors.AsType[slackapi.SlackErrorResponse](err)
	return refusal.Err
}

// httpStatus returns the status of a response other than 200, or 0.
func httpStatus(err error) int {
	status, _ := errors.AsType[slackapi.StatusCodeError](err)
	return status.Code
}

func isBadToken(err error) bool {
	switch errorCode(err) {
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		return true
	}
	return false
}

func botTokenError(err error) error {
	return fmt.Errorf("slack rejects the bot token (%w): %s", err, botTokenRemedy)
}

// rateLimit returns the pause that Slack asks for, or 0 if err is no rate limit.
func rateLimit(err error) time.Duration {
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
		return min(max(limited.RetryAfter, time.Second), time.Hour)
	}
	if code := errorCode(err); httpStatus(err) == http.StatusTooManyRequests || code == "ratelimited" || code == "rate_limited" {
		return time.Second
	}
	return 0
}

// classify says what a failed call that reached the network means for a message.
func (b *Bridge) classify(err error) *bridges.SendError {
	failure := &bridges.SendError{Outcome: bridges.MaybeSent, Err: fmt.Errorf("slack: %w", err)}
	code, status := errorCode(err), httpStatus(err)
	switch pause := rateLimit(err); {
	case pause > 0:
		failure.Outcome, failure.RetryAfter = bridges.Unavailable, pause
	case isBadToken(err):
		// The message is kept for when the owner has replaced the token.
		failure.Outcome, failure.RetryAfter, failure.Err = bridges.Unavailable, time.Minute, botTokenError(err)
		uplink.Offer(b.revoked, failure.Err)
	case code == "fatal_error", code == "internal_error", code == "service_unavailable", code == "request_timeout", status >= 500:
		// Slack documents that part of such a call may have succeeded.
	case code == "team_added_to_org", code == "org_login_required", code == "message_limit_exceeded":
		failure.Outcome, failure.RetryAfter = bridges.Unavailable, time.Minute
	case code != "":
		failure.Outcome, failure.Err = bridges.Refused, explain(err)
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge:
		failure.Outcome = bridges.Refused
	case status >= 300:
		// Slack gives its verdicts with status 200, so something on the way turned this back.
		failure.Outcome = bridges.Unavailable
	}
	return failure
}

// classifyUnsent is classify for a call that cannot have shown anything new.
func (b *Bridge) classifyUnsent(err error) *bridges.SendError {
	failure := b.classify(err)
	if failure.Outcome == bridges.MaybeSent {
		failure.Outcome = bridges.Unavailable
	}
	return failure
}

// explain adds the remedy to a refusal.
func explain(err error) error {
	refusal, _ := errors.AsType[slackapi.SlackErrorResponse](err)
	var remedy string
	switch refusal.Err {
	case "not_in_channel", "channel_not_found":
		remedy = "invite the bot to the channel"
	case "is_archived":
		remedy = "unarchive the channel"
	case "missing_scope":
		remedy = "add the scope " + cmp.Or(refusal.Needed, "that it needs") + " to the app and reinstall it"
	case "messages_tab_disabled":
		remedy = "turn on the Messages tab under App Home in the app's settings"
	case "restricted_action", "restricted_action_read_only_channel", "restricted_action_thread_locked":
		remedy = "ask a workspace admin to let the bot post there"
	default:
		return fmt.Errorf("slack refused: %w", err)
	}
	return fmt.Errorf("slack refused (%w): %s", err, remedy)
}
