package fakeissuer

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"github.com/golang-jwt/jwt/v5"
)

const (
	codexClient = "app_EMoamEEZ73f0CkXaXp7hrann"
	resource    = "https://api.openai.com/v1"
	scope       = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct"
)

func matches(pattern, text string) bool {
	return regexp.MustCompile("^" + pattern + "$").MatchString(text)
}

func challenge(verifier string) string {
	sum := sha256.Sum256([]byte(verifier))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func (s *Server) subject() string { return cmp.Or(s.behaviour.Subject, "user-1") }

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	client, host := q.Get("client_id"), q.Get("ext_agent_host_id")
	registering := client == "dynamic_agent_client"
	switch {
	case q.Get("response_type") != "code" || q.Get("code_challenge_method") != "S256" || len(q.Get("code_challenge")) != 43:
		s.broken(w, r, "not a code flow with S256")
	case q.Get("state") == "" || q.Get("nonce") == "" || q.Get("resource") != resource || q.Get("scope") != scope:
		s.broken(w, r, "wrong state, nonce, resource or scope")
	case !matches(`http://127\.0\.0\.1:\d+/auth/callback`, q.Get("redirect_uri")):
		s.broken(w, r, "wrong redirect")
	case !matches(`urn:uuid:[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}`, host):
		s.broken(w, r, "wrong host id")
	case registering != (q.Get("agent_name_hint") == "paws") || !registering && s.hosts[client] != host:
		s.broken(w, r, "neither a registration, nor a client of this host")
	default:
		answer := url.Values{"code": {s.secret("ac_")}, "state": {q.Get("state")}, "scope": {scope}}
		if registering {
			s.counts.Registered++
			client = "oaiapp_" + rand.Text()
			s.hosts[client] = host
			answer.Set("client_id", client)
		}
		s.codes[answer.Get("code")] = grant{client, s.subject(), q.Get("redirect_uri"), q.Get("code_challenge"), q.Get("nonce")}
		http.Redirect(w, r, q.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	}
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // a body that is no form fails the checks below
	form, codex := r.PostForm, r.URL.Path == "/oauth/token"
	switch {
	case r.Header.Get("Authorization") != "" || form.Has("client_secret") || form.Has("scope"):
		s.broken(w, r, "has a secret or a scope")
	case codex != (form.Get("client_id") == codexClient) || codex && form.Has("resource") || !codex && form.Get("resource") != resource:
		s.broken(w, r, "has the client or resource of the other route")
	case form.Get("grant_type") == "authorization_code":
		s.locked(s.exchange)(w, r)
	case form.Get("grant_type") == "refresh_token":
		s.renew(w, r)
	default:
		s.broken(w, r, "unknown grant")
	}
}

func (s *Server) exchange(w http.ResponseWriter, r *http.Request) {
	form := r.PostForm
	g, ok := s.codes[form.Get("code")]
	delete(s.codes, form.Get("code"))
	switch {
	case !ok:
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "unknown code " + form.Get("code")})
	case g.client != form.Get("client_id") || g.redirect != form.Get("redirect_uri") || g.challenge != challenge(form.Get("code_verifier")):
		s.broken(w, r, "wrong client, redirect or verifier")
	default:
		answer := s.issue(g, cmp.Or(s.behaviour.Lifetime, 3600))
		answer["id_token"] = s.sign(jwt.MapClaims{"sub": g.subject, "aud": []string{g.client}, "nonce": g.nonce, "email": Email})
		reply(w, http.StatusOK, answer)
	}
}

func (s *Server) issue(g grant, lifetime int) object {
	access, refresh := s.secret("at_"), s.secret("rt_")
	if g.client == codexClient {
		access = s.sign(jwt.MapClaims{
			"sub": g.subject, "aud": []string{resource},
			"https://api.openai.com/auth": object{"chatgpt_account_id": Account}, "https://api.openai.com/profile": object{"email": Email},
		})
	}
	s.access[access], s.refresh[refresh] = g, g
	return object{"token_type": "Bearer", "access_token": access, "refresh_token": refresh, "expires_in": lifetime, "scope": cmp.Or(s.behaviour.Scope, scope)}
}

func (s *Server) renew(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	b := s.behaviour
	s.mu.Unlock()
	if b.RefreshStatus < 0 || b.BeforeRefresh != nil && !b.BeforeRefresh(r) {
		panic(http.ErrAbortHandler)
	}
	if b.RefreshStatus != 0 {
		w.WriteHeader(b.RefreshStatus)
		_, _ = io.WriteString(w, b.RefreshBody)
		return
	}
	status, answer := s.spend(r.PostForm.Get("refresh_token"), r.PostForm.Get("client_id"))
	if b.AfterRefresh != nil {
		b.AfterRefresh(r)
	}
	reply(w, status, answer)
}

func (s *Server) spend(token, client string) (status int, answer object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, ok := s.refresh[token]
	if !ok || g.client != client {
		s.counts.RefreshRefused++
		return http.StatusUnauthorized, object{"error": object{"code": "refresh_token_reused", "message": "already used: " + token}}
	}
	delete(s.refresh, token)
	s.counts.Refreshed++
	return http.StatusOK, s.issue(g, 3600)
}

// Spend uses up a refresh token of the device route, as OpenHands would, and returns the new tokens.
func (s *Server) Spend(token string) (access, refresh string) {
	_, answer := s.spend(token, codexClient)
	access, _ = answer["access_token"].(string)
	refresh, _ = answer["refresh_token"].(string)
	return access, refresh
}

// DeviceTokens returns those of a sign-in that OpenHands has made.
func (s *Server) DeviceTokens() (access, refresh string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.issue(grant{client: codexClient, subject: s.subject()}, 3600)
	return answer["access_token"].(string), answer["refresh_token"].(string)
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request) {
	token := r.PostFormValue("token")
	if g, ok := s.refresh[token]; ok && g.client == r.PostFormValue("client_id") {
		delete(s.refresh, token)
		s.counts.Revoked++
	}
	w.WriteHeader(http.StatusOK)
}

func (s *Server) startDevice(w http.ResponseWriter, r *http.Request) {
	switch id := rand.Text(); {
	case fields(r)["client_id"] != codexClient:
		s.broken(w, r, "wrong client")
	case s.behaviour.NoDevice:
		http.NotFound(w, r)
	case len(s.devices)%2 == 0: // both spellings are in use
		s.devices[id] = false
		reply(w, http.StatusOK, object{"device_auth_id": id, "user_code": UserCode, "interval": "0.02"})
	default:
		s.devices[id] = false
		reply(w, http.StatusOK, object{"device_auth_id": id, "usercode": UserCode, "interval": 0.02})
	}
}

// EnterCode is a person who approves every device that waits.
func (s *Server) EnterCode() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.devices {
		s.devices[id] = true
	}
}

func (s *Server) pollDevice(w http.ResponseWriter, r *http.Request) {
	body := fields(r)
	approved, known := s.devices[body["device_auth_id"]]
	switch s.counts.Polls++; {
	case !known || body["user_code"] != UserCode:
		s.broken(w, r, "unknown or finished device")
	case !approved:
		w.WriteHeader([]int{http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway}[s.counts.Polls%3])
	default:
		delete(s.devices, body["device_auth_id"])
		code, verifier := s.secret("ac_"), s.secret("verifier_")
		s.codes[code] = grant{client: codexClient, subject: s.subject(), redirect: s.URL + "/deviceauth/callback", challenge: challenge(verifier)}
		reply(w, http.StatusOK, object{"authorization_code": code, "code_verifier": verifier})
	}
}

func (s *Server) authorizeOpenRouter(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if q.Get("code_challenge_method") != "S256" || !matches(`http://127\.0\.0\.1:\d+/[\w/]+`, q.Get("callback_url")) {
		s.broken(w, r, "wrong method or callback")
		return
	}
	code := s.secret("or-")
	s.codes[code] = grant{client: "openrouter", challenge: q.Get("code_challenge")}
	http.Redirect(w, r, q.Get("callback_url")+"?code="+code, http.StatusFound)
}

func (s *Server) makeKey(w http.ResponseWriter, r *http.Request) {
	body := fields(r)
	g := s.codes[body["code"]]
	delete(s.codes, body["code"])
	if g.client != "openrouter" || g.challenge != challenge(body["code_verifier"]) || body["code_challenge_method"] != "S256" {
		s.broken(w, r, "wrong code or verifier")
		return
	}
	reply(w, http.StatusOK, object{"key": s.secret("sk-or-")})
}
