package subscription

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"paws/llm"
)

// ChatGPT is the installation's one ChatGPT login. It implements llm.Login and llm.Plan,
// and may be used side by side.
type ChatGPT struct {
	options  Options
	issuer   string
	verifier verifier
	renewals sync.WaitGroup

	mu       sync.Mutex
	renewal  *renewal
	shown    tokens // last given to Options.Secret
	rejected string
	// unsaved holds tokens that could not be written, and the refresh token that the file still has.
	unsaved struct {
		tokens
		over string
	}
	// handed is the last token that Credential returned, and subject the user it is for.
	handed, subject string
	limits          []Limit
	devices         []*pendingDevice
}

// NewChatGPT does no I/O.
func NewChatGPT(options Options) *ChatGPT {
	options = options.withDefaults()
	issuer := options.origin("https://auth.openai.com")
	return &ChatGPT{options: options, issuer: issuer, verifier: verifier{issuer: issuer, now: options.Now}}
}

// Close waits for a refresh that is under way, whose tokens would otherwise be lost.
// No other call may be running.
func (c *ChatGPT) Close() error {
	c.renewals.Wait()
	if c.unsaved.over == "" {
		return nil
	}
	return c.withLogin(context.Background(), func(r record) error {
		t, err := c.tokensOf(r.Login)
		if err != nil || t != c.unsaved.tokens {
			return err
		}
		return c.save(r, t, c.unsaved.over)
	})
}

// Status describes the login.
type Status struct {
	// Holder has no accounts if there is no login.
	Holder
	// Connected is false if there is no login, or if it has ended.
	Connected bool
	// Problem says why a login that exists cannot be used, and what to do.
	Problem string
	Email   string
	// Expires is when the access token does. It is refreshed when next needed.
	Expires time.Time
	// SharedFile is OpenHands' file, if the login is of the device route.
	SharedFile string
	// Adopted says that OpenHands made that file, so a logout leaves it.
	Adopted bool
	// Limits are those that the service last reported to this process.
	Limits []Limit
}

// Status asks no service.
func (c *ChatGPT) Status() (Status, error) {
	r, err := c.read()
	if err != nil || !r.Login.exists() {
		return Status{}, err
	}
	l := r.Login
	status := Status{Holder: l.Holder, Email: l.Email, SharedFile: l.SharedFile, Adopted: l.Adopted, Limits: c.limitsOf(l.Subject)}
	if t, failure := c.usable(l); failure != nil {
		status.Problem = failure.Reason + ". " + failure.Remedy
	} else {
		status.Connected, status.Expires = true, t.expires()
	}
	return status, nil
}

// Permit implements llm.Plan.
func (c *ChatGPT) Permit(accounts []string, scheduled bool) error {
	r, err := c.read()
	switch l := r.Login; {
	case err != nil:
		return errors.New("the ChatGPT login cannot be read; `paws login status` says why")
	case !l.exists():
		return errors.New("nobody is signed in to ChatGPT; an owner can run `paws login chatgpt`, or send me `/login` in a direct chat")
	case !l.Is(accounts):
		return errors.New("the ChatGPT plan covers only the person who signed in to it")
	case scheduled && !l.Tasks:
		return errors.New("scheduled tasks may use your ChatGPT plan only with your consent; send me `/login allow-tasks` in a direct chat")
	}
	return nil
}

// AllowTasks gives or withdraws the consent of the person with these accounts, who must be the holder.
func (c *ChatGPT) AllowTasks(ctx context.Context, accounts []string, allow bool) error {
	return c.update(ctx, func(r *record) error {
		if !r.Login.exists() {
			return errors.New("nobody is signed in to ChatGPT")
		}
		if !r.Login.Is(accounts) {
			return ErrNotHolder
		}
		r.Login.Tasks = allow
		return nil
	})
}

// ErrNotRevoked means that a logout removed the tokens, but could not tell the issuer.
var ErrNotRevoked = errors.New("OpenAI could not be told, so disconnect paws in ChatGPT's settings too")

// Logout forgets the login and voids the sign-ins that are under way. It removes
// OpenHands' file only if the login in it was made here.
func (c *ChatGPT) Logout(ctx context.Context) error {
	var revoke url.Values
	err := c.update(ctx, func(r *record) error {
		l := r.Login
		r.Login, r.Logouts = login{}, r.Logouts+1
		if !l.exists() || l.Adopted {
			return nil
		}
		if l.device() {
			return locked(ctx, l.SharedFile, func() error {
				if t, _ := c.tokensOf(l); t.Access != "" && subjectOf(t.Access) != l.Subject {
					return nil // OpenHands has signed in as someone else
				}
				return remove(l.SharedFile)
			})
		}
		t, err := c.tokensOf(l)
		if l.Refused != t.fingerprint() {
			revoke = url.Values{"token": {t.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {r.ClientID}}
		}
		return err
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.devices = nil
	c.mu.Unlock()
	if revoke != nil {
		if err := postForm(ctx, c.issuer+"/api/accounts/oauth/revoke", revoke, nil); err != nil {
			return fmt.Errorf("%w (%w)", ErrNotRevoked, err)
		}
	}
	return nil
}

// Models lists the models that the plan offers, in the service's order.
func (c *ChatGPT) Models(ctx context.Context) ([]string, error) {
	credential, err := c.Credential(ctx)
	if err != nil {
		return nil, err
	}
	models, err := c.models(ctx, credential)
	if refused(err).status == http.StatusUnauthorized {
		c.Rejected(credential.Token)
		if credential, err = c.Credential(ctx); err != nil {
			return nil, err
		}
		models, err = c.models(ctx, credential)
	}
	if err != nil {
		return nil, fmt.Errorf("list the plan's models: %w", err)
	}
	return models, nil
}

func (c *ChatGPT) models(ctx context.Context, credential llm.Credential) (slugs []string, err error) {
	address := c.options.origin("https://api.openai.com") + "/v1/models"
	header := http.Header{"Authorization": {"Bearer " + credential.Token}}
	if credential.Codex {
		// The service hides the models that are newer than the stated version.
		address = c.options.origin("https://chatgpt.com") + "/backend-api/codex/models?client_version=999.0.0"
		header.Set("Originator", "paws")
		if credential.Account != "" {
			header.Set("Chatgpt-Account-Id", credential.Account)
		}
	}
	var list struct {
		Models []struct{ Slug, Visibility string }
	}
	err = get(ctx, address, header, &list)
	for _, model := range list.Models {
		if model.Visibility == "list" {
			slugs = append(slugs, model.Slug)
		}
	}
	return slugs, err
}
