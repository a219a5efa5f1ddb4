package subscription

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"golang.org/x/oauth2"
)

const (
	browserTokenPath = "/api/accounts/oauth/token"
	resource         = "https://api.openai.com/v1"
	planScope        = "chatgpt.tokens.use.direct"
	// newClientID asks the issuer to register this installation, and to name its id in the callback.
	newClientID = "dynamic_agent_client"
)

// browserLogin is what one official sign-in has to remember until its callback.
type browserLogin struct {
	holder          Holder
	config          oauth2.Config
	verifier, nonce string
	logouts         int
}

// StartBrowser begins the official Sign in with ChatGPT. The present login serves until
// the new one is stored. Fresh registers paws anew, as a different ChatGPT account needs.
func (c *ChatGPT) StartBrowser(ctx context.Context, holder Holder, fresh bool) (*Attempt, error) {
	var known record
	err := c.update(ctx, func(r *record) error {
		r.HostID = cmp.Or(r.HostID, uuid.New().URN())
		known = *r
		return nil
	})
	if err != nil {
		return nil, err
	}
	attempt, err := newAttempt(ctx, c.options)
	if err != nil {
		return nil, err
	}
	b := browserLogin{holder: holder, verifier: oauth2.GenerateVerifier(), nonce: rand.Text(), logouts: known.Logouts, config: oauth2.Config{
		ClientID: known.ClientID, RedirectURL: attempt.redirect(),
		Endpoint: oauth2.Endpoint{AuthURL: c.issuer + "/api/accounts/authorize", TokenURL: c.issuer + browserTokenPath},
		Scopes:   []string{"openid", "profile", "email", "offline_access", "resource.invoke", planScope},
	}}
	parameters := []oauth2.AuthCodeOption{
		oauth2.S256ChallengeOption(b.verifier), oauth2.SetAuthURLParam("nonce", b.nonce),
		oauth2.SetAuthURLParam("resource", resource), oauth2.SetAuthURLParam("ext_agent_host_id", known.HostID),
	}
	if fresh || known.ClientID == "" {
		b.config.ClientID = newClientID
		parameters = append(parameters, oauth2.SetAuthURLParam("agent_name_hint", "paws"))
	}
	attempt.URL = b.config.AuthCodeURL(attempt.state, parameters...)
	attempt.finish = func(ctx context.Context, callback Callback) error { return c.finishBrowser(ctx, b, callback) }
	return attempt, nil
}

func (c *ChatGPT) finishBrowser(ctx context.Context, b browserLogin, callback Callback) error {
	switch issued := callback.clientID; {
	case b.config.ClientID != newClientID:
		if issued != "" && issued != b.config.ClientID {
			return errors.New("the address names a client other than this installation")
		}
	case issued == "" || issued == newClientID:
		return errors.New("the address has no client_id, so it may have been cut short")
	default:
		b.config.ClientID = issued
	}
	token, t, err := c.exchange(ctx, b.config, callback.Code, oauth2.VerifierOption(b.verifier), oauth2.SetAuthURLParam("resource", resource))
	if refused(err).code == "invalid_grant" {
		return fmt.Errorf("%w; either the code has expired, or the account has no Plus or Pro plan", err)
	} else if err != nil {
		return err
	}
	idToken, _ := token.Extra("id_token").(string)
	identity, err := c.verifier.verify(ctx, idToken, jwt.WithAudience(b.config.ClientID))
	if err != nil {
		return err
	}
	if identity.Nonce != b.nonce {
		return errors.New("the token from OpenAI has the nonce of another sign-in")
	}
	if granted, _ := token.Extra("scope").(string); !slices.Contains(strings.Fields(granted), planScope) {
		return errors.New("OpenAI did not grant the scope that lets paws use the plan; allow that on the consent page")
	}
	return c.update(ctx, func(r *record) error {
		r.ClientID = b.config.ClientID
		return r.replace(login{Holder: b.holder, Subject: identity.Subject, Email: identity.Email, Tokens: t}, b.logouts)
	})
}

// exchange trades a code for tokens. The errors of oauth2 quote the response, so they are not passed on.
func (c *ChatGPT) exchange(ctx context.Context, config oauth2.Config, code string, options ...oauth2.AuthCodeOption) (*oauth2.Token, tokens, error) {
	config.Endpoint.AuthStyle = oauth2.AuthStyleInParams // or a failed request is sent twice
	token, err := config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, newClient()), code, options...)
	if failure, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, tokens{}, fmt.Errorf("OpenAI refused the sign-in: %w", newRefusal(failure.Response.StatusCode, failure.Body))
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return nil, tokens{}, fmt.Errorf("reach OpenAI: %w", err)
	}
	if err != nil || token.RefreshToken == "" {
		return nil, tokens{}, errors.New("the answer from OpenAI lacks a token")
	}
	return token, c.issued(token.AccessToken, token.RefreshToken, token.ExpiresIn), nil
}
