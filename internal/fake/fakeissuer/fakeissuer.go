// Package fakeissuer is OpenAI's issuer, the two model services behind it, and OpenRouter's
// sign-in, on one loopback origin. A request that breaks their rules fails the test.
// Codes and refresh tokens work once.
package fakeissuer

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// What the issuer says of its user, and to them.
const (
	Email    = "holder@example.com"
	Account  = "account-7"
	UserCode = "WXYZ-1234"
	Model    = "plan-model"
)

// Behaviour is how the issuer departs from the usual. Its zero value does not.
type Behaviour struct {
	Subject string // the user who signs in
	// Claims replace those of the ID token, and of a device's access token.
	Claims   map[string]any
	WrongKey bool   // tokens are signed with a key that is not published
	NewKey   bool   // that key is published after all, under an id of its own
	NoKeys   bool   // the keys cannot be fetched
	Scope    string // is granted in place of what was asked
	// Lifetime is that of the access tokens from a sign-in, in seconds. Refreshed ones last an hour.
	Lifetime int
	NoDevice bool
	// A refresh is answered with RefreshStatus and RefreshBody, if set. A status of -1 drops the connection.
	RefreshStatus int
	RefreshBody   string
	// BeforeRefresh and AfterRefresh run around the spending of a token. If the former
	// returns false, the request is dropped with the token unspent.
	BeforeRefresh func(*http.Request) bool
	AfterRefresh  func(*http.Request)
}

// Counts says what has happened so far.
type Counts struct {
	Registered, Refreshed, RefreshRefused, Revoked, KeyFetches, Polls, Answers int
}

// Server is a running issuer.
type Server struct {
	URL string
	t   testing.TB

	mu        sync.Mutex
	behaviour Behaviour
	counts    Counts
	hosts     map[string]string // by issued client id
	codes     map[string]grant
	access    map[string]grant
	refresh   map[string]grant
	devices   map[string]bool // true once approved
	secrets   []string
}

// grant is what a code or token stands for.
type grant struct{ client, subject, redirect, challenge, nonce string }

type object = map[string]any

var keys = sync.OnceValue(func() (pair [2]*rsa.PrivateKey) {
	for i := range pair {
		var err error
		if pair[i], err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
			panic(err)
		}
	}
	return pair
})

// New starts an issuer, which stops with the test.
func New(t testing.TB) *Server {
	s := &Server{t: t, hosts: map[string]string{}, codes: map[string]grant{}, access: map[string]grant{}, refresh: map[string]grant{}, devices: map[string]bool{}}
	mux := http.NewServeMux()
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /.well-known/jwks.json": s.publishKeys, "GET /api/accounts/authorize": s.authorize, "POST /api/accounts/oauth/revoke": s.revoke,
		"POST /api/accounts/deviceauth/usercode": s.startDevice, "POST /api/accounts/deviceauth/token": s.pollDevice,
		"GET /v1/models": s.models, "GET /backend-api/codex/models": s.models,
		"POST /v1/responses": s.respond, "POST /backend-api/codex/responses": s.respond,
		"GET /auth": s.authorizeOpenRouter, "POST /api/v1/auth/keys": s.makeKey,
		"/": func(w http.ResponseWriter, r *http.Request) { s.broken(w, r, "no such route") },
	} {
		mux.HandleFunc(pattern, s.locked(handler))
	}
	mux.HandleFunc("POST /api/accounts/oauth/token", s.token)
	mux.HandleFunc("POST /oauth/token", s.token)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) locked(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		handler(w, r)
	}
}

// Behave replaces the behaviour.
func (s *Server) Behave(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// Counts returns the counts.
func (s *Server) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts
}

// Secrets returns every code, token and key that has been issued.
func (s *Server) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.secrets)
}

// ForgetAccess has every access token refused from now on.
func (s *Server) ForgetAccess() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
}

// Consent is a person who opens a sign-in's page and agrees. It returns where their browser is sent.
func (s *Server) Consent(page string) string {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodGet, page, nil)
	if "http://"+request.Host != s.URL {
		s.t.Fatalf("the page %s is not this issuer's", page)
	}
	response, err := http.DefaultTransport.RoundTrip(&http.Request{URL: request.URL, Header: http.Header{}})
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.Header.Get("Location")
}

func (s *Server) secret(prefix string) string {
	s.secrets = append(s.secrets, prefix+rand.Text())
	return s.secrets[len(s.secrets)-1]
}

func (s *Server) sign(claims jwt.MapClaims) string {
	claims["iss"], claims["exp"], claims["jti"] = s.URL, time.Now().Add(24*time.Hour).Unix(), rand.Text()
	for name, value := range s.behaviour.Claims {
		if claims[name] = value; value == nil {
			delete(claims, name)
		}
	}
	token, key := jwt.NewWithClaims(jwt.SigningMethodRS256, claims), keys()[0]
	token.Header["kid"] = "0"
	if s.behaviour.WrongKey || s.behaviour.NewKey {
		key = keys()[1]
	}
	if s.behaviour.NewKey {
		token.Header["kid"] = "1"
	}
	signed, err := token.SignedString(key)
	if err != nil {
		s.t.Error(err)
	}
	s.secrets = append(s.secrets, signed)
	return signed
}

func (s *Server) publishKeys(w http.ResponseWriter, _ *http.Request) {
	if s.counts.KeyFetches++; s.behaviour.NoKeys {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	list := []object{{"kty": "EC", "kid": "other", "crv": "P-256"}}
	for i, key := range keys() {
		if i == 0 || s.behaviour.NewKey {
			list = append(list, object{"kty": "RSA", "kid": fmt.Sprint(i), "n": base64.RawURLEncoding.EncodeToString(key.N.Bytes()), "e": "AQAB"})
		}
	}
	reply(w, http.StatusOK, object{"keys": list})
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// broken fails the test over a request that no correct client makes.
func (s *Server) broken(w http.ResponseWriter, r *http.Request, why string) {
	s.t.Errorf("fakeissuer: %s %s: %s", r.Method, r.URL.Path, why)
	reply(w, http.StatusBadRequest, object{"error": "invalid_request"})
}

// fields reads a JSON object of strings, or returns nil.
func fields(r *http.Request) (body map[string]string) {
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&body) != nil {
		return nil
	}
	return body
}
