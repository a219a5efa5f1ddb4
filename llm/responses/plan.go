package responses

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"paws/llm"
	"paws/llm/wire"
)

const (
	codexURL = "https://chatgpt.com/backend-api/codex"
	// toolSpace holds the tools on the official route, which takes none at the top level.
	toolSpace = "paws"
	// codexInstructions is all that goes into instructions on the Codex route, which refuses long ones.
	codexInstructions = "You are a helpful assistant. Follow the developer's message."

	loginRemedy = `Sign in again with "paws login chatgpt".`
)

// postOnPlan makes a call under the rules of the route that the login's token is from.
func (c *Client) postOnPlan(ctx context.Context, request llm.Request, a *answer) error {
	login := c.options.Login
	// Calls that race on one stale token have all begun before its first refusal.
	renewed := c.refused.Load()
	credential, err := login.Credential(ctx)
	if err != nil {
		return err
	}
	endpoint, body := c.endpoint, c.encode(request)
	body.MaxOutput = 0
	if credential.Codex {
		endpoint, endpoint.Header = c.codex, codexHeader(credential, request.CacheKey)
		body.Instructions = codexInstructions
	} else {
		body.useToolSpace()
	}
	endpoint.Authorize("", credential.Token)
	status := 0
	endpoint.Observe = func(got int, header http.Header) {
		status = got
		login.Observe(header)
	}
	endpoint.Refine, a.login = explainPlan, login
	err = endpoint.Post(ctx, body, a)
	failure, failed := errors.AsType[*llm.Error](err)
	switch {
	case failed && (status == http.StatusUnauthorized || failure.Reason == tokenRefused):
		login.Rejected(credential.Token)
		c.refused.Store(true)
		failure.Class, failure.Reason, failure.Remedy = llm.Retry, tokenRefused, loginRemedy
		if renewed {
			failure.Class = llm.Auth
		}
	case status != 0 && renewed:
		c.refused.Store(false)
	}
	return err
}

func codexHeader(credential llm.Credential, session string) http.Header {
	header := http.Header{"Openai-Beta": {"responses=experimental"}, "Originator": {"paws"}, "Accept": {"text/event-stream"}}
	if credential.Account != "" {
		header.Set("Chatgpt-Account-Id", credential.Account)
	}
	if session != "" {
		header.Set("Session-Id", session)
	}
	return header
}

func (b *requestBody) useToolSpace() {
	if len(b.Tools) == 0 {
		return
	}
	b.Tools = []tool{{Type: "namespace", Name: toolSpace, Description: "The assistant's tools.", Tools: b.Tools}}
	for i, entry := range b.Input {
		if call, ok := entry.(callItem); ok {
			call.Namespace = cmp.Or(call.Namespace, toolSpace)
			b.Input[i] = call
		}
	}
}

const tokenRefused = "ChatGPT does not accept the login"

// explainPlan puts a subscription's own errors into words.
func explainPlan(failure *llm.Error, body []byte) {
	type complaint struct {
		Code, Type string
		ResetsAt   int64 `json:"resets_at"`
	}
	var outer struct {
		complaint
		Error, Detail complaint
	}
	_ = json.Unmarshal(body, &outer) // a field of another type is skipped
	codes := fmt.Sprint(outer.complaint, outer.Error, outer.Detail)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(codes, part) })
	}
	explain := func(class llm.Class, reason, remedy string) {
		failure.Class, failure.Reason, failure.Remedy = class, reason, remedy
	}
	switch {
	case has("usage_limit_exceeded", "usage_limit_reached"):
		explain(llm.Quota, "the ChatGPT plan has reached its usage limit", "See https://chatgpt.com/settings/usage.")
		if reset := time.Unix(outer.Error.ResetsAt, 0); time.Until(reset) > 0 {
			failure.RetryAfter = time.Until(reset)
			failure.Remedy = "It resets on " + reset.UTC().Format("2 Jan at 15:04 MST") + ". " + failure.Remedy
		}
	case has("usage_not_included"):
		explain(llm.Quota, "the ChatGPT plan does not include this use", "Use a Plus or Pro account, or a profile with an API key.")
	case has("subscription_sharing_usage_unavailable", "subscription_sharing_user_unavailable"):
		explain(llm.Retry, "ChatGPT cannot check the plan just now", "")
	case has("subscription_sharing_user_not_eligible", "subscription_sharing_route_not_supported", "chatpass_v2_"):
		explain(llm.Auth, "the ChatGPT account may not be used this way", "Use a Plus or Pro account, or a profile with an API key.")
	case has("subscription_sharing_unsupported_capability"):
		explain(llm.Fatal, "the ChatGPT plan does not offer something that the request needs", "Try another model, or a profile with an API key.")
	case has("subscription_sharing_invalid_user"):
		explain(llm.Retry, tokenRefused, loginRemedy)
	case failure.Class == llm.Auth:
		failure.Remedy = loginRemedy
	}
}

// limitHeader restates a codex.rate_limits event as the headers that carry the same figures.
func limitHeader(data []byte) http.Header {
	var event struct {
		Limits map[string]map[string]wire.Amount `json:"rate_limits"`
	}
	_ = json.Unmarshal(data, &event) // it also has fields that are no windows
	header := http.Header{}
	for _, window := range []string{"primary", "secondary"} {
		for _, figure := range []string{"used_percent", "window_minutes", "reset_at"} {
			if value := event.Limits[window][figure]; value != "" {
				header.Set("x-codex-"+window+"-"+strings.ReplaceAll(figure, "_", "-"), string(value))
			}
		}
	}
	return header
}

// Models lists the models that the login's plan offers.
func (c *Client) Models(ctx context.Context) ([]string, error) { return c.options.Login.Models(ctx) }
