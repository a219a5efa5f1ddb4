package subscription

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// record is our file. It outlives its login, since the issuer wants to see the same ids again.
type record struct {
	HostID   string `json:"host_id,omitempty"`
	ClientID string `json:"client_id,omitempty"`
	// Logouts counts them, so that one voids the sign-ins that any process began before it.
	Logouts int   `json:"logouts,omitempty"`
	Login   login `json:"login,omitzero"`
}

type login struct {
	Holder
	Subject string `json:"subject"`
	Email   string `json:"email,omitempty"`
	// SharedFile is set for the device route, whose tokens are in that file and not here.
	SharedFile string `json:"shared_file,omitempty"`
	// Adopted says that OpenHands made the login, so a logout leaves its file.
	Adopted bool   `json:"adopted,omitempty"`
	Tokens  tokens `json:"tokens,omitzero"`
	// Refused is the fingerprint of a refresh token that the issuer will never take again.
	Refused string `json:"refused,omitempty"`
}

func (l login) exists() bool { return len(l.Accounts) > 0 }
func (l login) device() bool { return l.SharedFile != "" }

// Holder is the one person whom a login serves.
type Holder struct {
	// Accounts are that person's, each written as platform:id.
	Accounts []string `json:"accounts"`
	// Tasks is their consent that scheduled tasks use the plan.
	Tasks bool `json:"tasks,omitempty"`
}

// Is reports whether the holder is the person with these accounts.
func (h Holder) Is(accounts []string) bool {
	return slices.ContainsFunc(accounts, func(account string) bool { return slices.Contains(h.Accounts, account) })
}

type tokens struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	ExpiresAt int64  `json:"expires_at"` // Unix milliseconds
}

func (t tokens) expires() time.Time { return time.UnixMilli(t.ExpiresAt) }

func (t tokens) fingerprint() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(t.Refresh))) }

// sharedFile is OpenHands' format. OpenHands deletes a file that it cannot parse.
type sharedFile struct {
	Type   string `json:"type"`
	Vendor string `json:"vendor"`
	tokens
}

func readShared(path string) (tokens, error) {
	var file sharedFile
	err := readJSON(path, &file)
	return file.tokens, err
}

func writeShared(path string, t tokens) error {
	return writeJSON(path, sharedFile{"oauth", "openai", t})
}

func (c *ChatGPT) path() string { return filepath.Join(c.options.Dir, "chatgpt.json") }

func (c *ChatGPT) read() (r record, err error) {
	if err := readJSON(c.path(), &r); err != nil {
		return record{}, err
	}
	return r, nil
}

// update changes the record under its lock. Signing in or out is the way to repair a
// damaged record, so that counts as an empty one.
func (c *ChatGPT) update(ctx context.Context, change func(*record) error) error {
	return locked(ctx, c.path(), func() error {
		r, err := c.read()
		if err != nil && !errors.Is(err, errDamaged) {
			return err
		}
		if err := change(&r); err != nil {
			return err
		}
		return writeJSON(c.path(), r)
	})
}

// replace makes l the login, unless there was a logout since its sign-in began.
func (r *record) replace(l login, logouts int) error {
	if r.Logouts != logouts {
		return ErrExpired
	}
	if !l.exists() {
		return errors.New("a login needs the account of its holder")
	}
	if old := r.Login; old.Subject == l.Subject && old.Is(l.Accounts) {
		l.Tasks = l.Tasks || old.Tasks // consent is asked once, not at each renewal
	}
	r.Login = l
	return nil
}

// tokensOf returns a login's newest tokens, wherever they are.
func (c *ChatGPT) tokensOf(l login) (t tokens, err error) {
	if t = l.Tokens; l.device() {
		if t, err = readShared(l.SharedFile); err != nil {
			return tokens{}, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unsaved.over != "" && c.unsaved.over == t.Refresh {
		return c.unsaved.tokens, nil
	}
	if t != c.shown {
		c.options.Secret(t.Access, t.Refresh)
		c.shown = t
	}
	return t, nil
}
