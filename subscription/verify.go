package subscription

import (
	"context"
	"crypto/rsa"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	keysLife  = time.Hour
	clockSkew = time.Minute
)

type claims struct {
	jwt.RegisteredClaims
	Nonce string `json:"nonce"`
	Email string `json:"email"`
	Auth  struct {
		Account string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
	Profile struct {
		Email string `json:"email"`
	} `json:"https://api.openai.com/profile"`
}

// verifier checks tokens against the issuer's published keys.
type verifier struct {
	issuer string
	now    func() time.Time

	mu      sync.Mutex
	keys    map[string]*rsa.PublicKey
	fetched time.Time
	// last is what account found for one token. A failure is forgotten at retry.
	last struct {
		token, account string
		retry          time.Time
	}
}

// verify checks the signature, the issuer, the times, and whatever else is asked.
func (v *verifier) verify(ctx context.Context, token string, checks ...jwt.ParserOption) (claims, error) {
	var c claims
	checks = append(checks, jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(v.issuer),
		jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithTimeFunc(v.now))
	_, err := jwt.ParseWithClaims(token, &c, func(t *jwt.Token) (any, error) {
		id, _ := t.Header["kid"].(string)
		return v.key(ctx, id)
	}, checks...)
	switch {
	case errors.Is(err, jwt.ErrTokenExpired) || errors.Is(err, jwt.ErrTokenNotValidYet):
		return claims{}, fmt.Errorf("the token from OpenAI is not valid now, so check this computer's clock: %w", err)
	case err != nil:
		return claims{}, fmt.Errorf("the token from OpenAI cannot be trusted: %w", err)
	case c.Subject == "":
		return claims{}, errors.New("the token from OpenAI names no user")
	}
	return c, nil
}

// key fetches the keys again when they are old, or when the issuer may have added one.
func (v *verifier) key(ctx context.Context, id string) (*rsa.PublicKey, error) {
	v.mu.Lock()
	key, fetched := v.keys[id], v.fetched
	v.mu.Unlock()
	if key != nil && v.now().Sub(fetched) < keysLife {
		return key, nil
	}
	var set struct {
		Keys []struct{ Kty, Kid, N, E string }
	}
	if err := get(ctx, v.issuer+"/.well-known/jwks.json", http.Header{}, &set); err != nil {
		return nil, fmt.Errorf("fetch the issuer's keys: %w", err)
	}
	keys := map[string]*rsa.PublicKey{}
	for _, k := range set.Keys {
		n, errN := base64.RawURLEncoding.DecodeString(k.N)
		e, errE := base64.RawURLEncoding.DecodeString(k.E)
		if k.Kty == "RSA" && errN == nil && errE == nil && len(e) <= 4 {
			keys[k.Kid] = &rsa.PublicKey{N: new(big.Int).SetBytes(n), E: int(new(big.Int).SetBytes(e).Int64())}
		}
	}
	v.mu.Lock()
	v.keys, v.fetched = keys, v.now()
	v.mu.Unlock()
	if keys[id] == nil {
		return nil, errors.New("its signature is by a key that the issuer does not publish")
	}
	return keys[id], nil
}

// account returns the ChatGPT account that an access token names, or "" if the token cannot be verified.
func (v *verifier) account(ctx context.Context, token string) string {
	v.mu.Lock()
	last := v.last
	v.mu.Unlock()
	if last.token == token && (last.account != "" || v.now().Before(last.retry)) {
		return last.account
	}
	c, _ := v.verify(ctx, token)
	if ctx.Err() == nil {
		v.mu.Lock()
		v.last.token, v.last.account, v.last.retry = token, c.Auth.Account, v.now().Add(time.Minute)
		v.mu.Unlock()
	}
	return c.Auth.Account
}

// subjectOf reads a token's user without a check. That is enough to notice that
// OpenHands' file has changed hands, since whoever can write it can write ours.
func subjectOf(token string) string {
	var c jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(token, &c)
	return c.Subject
}
