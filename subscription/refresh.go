package subscription

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"paws/llm"
)

// early is how long before its end a token is replaced. OpenHands does the same.
const early = time.Minute

// renewal is one refresh, whose outcome all who wait for it share.
type renewal struct {
	done   chan struct{}
	login  login
	tokens tokens
	err    error
}

// Credential implements llm.Login. If ctx ends first, that is the error.
func (c *ChatGPT) Credential(ctx context.Context) (llm.Credential, error) {
	r, err := c.read()
	if err != nil {
		return llm.Credential{}, unreadable(r.Login, err)
	}
	l := r.Login
	t, failure := c.usable(l)
	if failure != nil {
		return llm.Credential{}, failure
	}
	if !c.goodFor(t, early) || c.isUnsaved(t) {
		renewal := c.beginRenewal(context.WithoutCancel(ctx))
		select {
		case <-ctx.Done():
			return llm.Credential{}, ctx.Err()
		case <-renewal.done:
		}
		if renewal.err != nil {
			return llm.Credential{}, renewal.err
		}
		l, t = renewal.login, renewal.tokens
	}
	c.hand(t.Access, l.Subject)
	credential := llm.Credential{Token: t.Access, Codex: l.device()}
	if l.device() {
		credential.Account = c.verifier.account(ctx, t.Access)
	}
	return credential, nil
}

func (c *ChatGPT) hand(token, subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if subject != c.subject {
		c.limits = nil
	}
	c.handed, c.subject = token, subject
}

// Rejected implements llm.Login.
func (c *ChatGPT) Rejected(token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if token == c.handed { // late news of an older token must not hide that of this one
		c.rejected = token
	}
}

func (c *ChatGPT) goodFor(t tokens, d time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return t.Access != c.rejected && c.options.Now().Add(d).Before(t.expires())
}

func (c *ChatGPT) isUnsaved(t tokens) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unsaved.over != "" && t == c.unsaved.tokens
}

// usable returns the login's tokens, which may have expired, or why it needs a person.
func (c *ChatGPT) usable(l login) (tokens, *llm.Error) {
	if !l.exists() {
		return tokens{}, needsLogin(l, "nobody is signed in to ChatGPT")
	}
	t, err := c.tokensOf(l)
	switch {
	case err != nil:
		return t, unreadable(l, err)
	case t.Access == "":
		return t, needsLogin(l, "the ChatGPT login has been removed from its file")
	case l.Refused == t.fingerprint():
		return t, ended(l)
	case l.device() && subjectOf(t.Access) != l.Subject:
		return t, needsLogin(l, "OpenHands has signed in to a different ChatGPT account")
	}
	return t, nil
}

func needsLogin(l login, reason string) *llm.Error {
	command, chat := "paws login chatgpt", "/login"
	if l.device() {
		command, chat = command+" --device", chat+" device"
	}
	return &llm.Error{Class: llm.Auth, Reason: reason, Unbilled: true,
		Remedy: "To sign in, run `" + command + "`, or send me `" + chat + "` in a direct chat."}
}

func ended(l login) *llm.Error { return needsLogin(l, "the ChatGPT login has ended") }

func unreadable(l login, err error) *llm.Error {
	failure := needsLogin(l, "the file with the ChatGPT login cannot be read")
	failure.Detail = err.Error()
	return failure
}

// beginRenewal starts a renewal, or joins the one that is under way.
func (c *ChatGPT) beginRenewal(ctx context.Context) *renewal {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.renewal != nil {
		return c.renewal
	}
	n := &renewal{done: make(chan struct{})}
	c.renewal = n
	c.renewals.Go(func() {
		err := c.withLogin(ctx, func(r record) (err error) {
			n.login = r.Login
			n.tokens, err = c.renew(ctx, r)
			return err
		})
		if err != nil {
			n.err = classify(n.login, err)
		}
		c.mu.Lock()
		c.renewal = nil
		c.mu.Unlock()
		close(n.done)
	})
	return n
}

// withLogin runs f on the present record, under the locks of the files that hold its
// login. OpenHands' file has its own lock, because several installations may share it.
func (c *ChatGPT) withLogin(ctx context.Context, f func(record) error) error {
	return locked(ctx, c.path(), func() error {
		r, err := c.read()
		if err != nil {
			return unreadable(r.Login, err)
		}
		if r.Login.device() {
			return locked(ctx, r.Login.SharedFile, func() error { return f(r) })
		}
		return f(r)
	})
}

// renew returns good tokens. Another process may have made them while this one waited for the locks.
func (c *ChatGPT) renew(ctx context.Context, r record) (tokens, error) {
	t, failure := c.usable(r.Login)
	if failure != nil {
		return t, failure
	}
	onDisk := t.Refresh
	if c.isUnsaved(t) {
		onDisk = c.unsaved.over // written only by renewals, of which there is one at a time
	}
	if !c.goodFor(t, early) {
		fresh, err := c.refresh(ctx, r, t)
		switch {
		case err == nil:
			t = fresh
		case terminal(err):
			return c.end(r, t)
		case c.goodFor(t, 0):
			return t, nil // it serves a little longer, and the next call tries again
		default:
			return t, err
		}
	} else if !c.isUnsaved(t) {
		return t, nil
	}
	// On a full disk the tokens live on in memory. Each call tries again to write them, and Close reports a failure.
	_ = c.save(r, t, onDisk)
	return t, nil
}

func (c *ChatGPT) save(r record, t tokens, over string) (err error) {
	if r.Login.device() {
		err = writeShared(r.Login.SharedFile, t)
	} else {
		r.Login.Tokens = t
		err = writeJSON(c.path(), r)
	}
	if err == nil {
		over = ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsaved.tokens, c.unsaved.over = t, over
	return err
}

// refresh spends the refresh token. oauth2's TokenSource cannot send the resource.
func (c *ChatGPT) refresh(ctx context.Context, r record, old tokens) (tokens, error) {
	address := c.issuer + browserTokenPath
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}, "client_id": {r.ClientID}, "resource": {resource}}
	if r.Login.device() {
		address = c.issuer + deviceTokenPath
		form.Set("client_id", codexClient)
		form.Del("resource")
	}
	var answer struct {
		Access    string  `json:"access_token"`
		Refresh   string  `json:"refresh_token"`
		ExpiresIn float64 `json:"expires_in"`
	}
	if err := postForm(ctx, address, form, &answer); err != nil {
		return tokens{}, err
	}
	if answer.Access == "" {
		return tokens{}, errors.New("the issuer sent no access token")
	}
	return c.issued(answer.Access, cmp.Or(answer.Refresh, old.Refresh), int64(answer.ExpiresIn)), nil
}

// issued takes in tokens that have just come from the issuer.
func (c *ChatGPT) issued(access, refresh string, seconds int64) tokens {
	c.options.Secret(access, refresh)
	return tokens{access, refresh, c.options.Now().UnixMilli() + 1000*cmp.Or(seconds, 3600)}
}

func terminal(err error) bool {
	r := refused(err)
	switch r.code {
	case "invalid_grant", "invalid_refresh_token", "token_expired", "refresh_token_expired", "refresh_token_reused", "refresh_token_invalidated":
		return r.status < http.StatusInternalServerError
	}
	return false
}

// end notes that the refresh token is dead, so that it is never sent again.
func (c *ChatGPT) end(r record, dead tokens) (tokens, error) {
	// OpenHands takes no lock, and may have spent the token a moment before us.
	if t, failure := c.usable(r.Login); failure == nil && t.Refresh != dead.Refresh {
		return t, nil
	}
	failure := ended(r.Login)
	r.Login.Refused = dead.fingerprint()
	c.options.Ended(r.Login.Refused, "The ChatGPT login has ended. "+failure.Remedy)
	if err := writeJSON(c.path(), r); err != nil {
		failure.Detail = err.Error()
	}
	return tokens{}, failure
}

// classify words a failed renewal that has left the login as it was.
func classify(l login, err error) *llm.Error {
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return failure
	}
	if r := refused(err); r.status == http.StatusBadRequest || r.status == http.StatusUnauthorized {
		return needsLogin(l, "OpenAI would not refresh the ChatGPT login ("+r.Error()+")")
	}
	return &llm.Error{Class: llm.Retry, Reason: "the ChatGPT login could not be refreshed just now", Detail: err.Error(), Unbilled: true}
}
