package server

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"mime"
	"net/http"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/people"
	"paws/internal/database"
)

// keepKeys is how long a webhook's idempotency key is recognised.
const keepKeys = 30 * 24 * time.Hour

// Webhook is a chat that scripts may post into.
type Webhook struct {
	Chat bridges.Chat
	// Person is the account whose rights a prompt runs with, or "" if prompts are refused.
	Person string
	// Key opens this webhook alone. The port's key opens them all.
	Key string
}

type webhooks struct {
	*coordinator.Coordinator
	byName map[string]Webhook
}

// posting is a webhook's request. Exactly one of Text and Prompt is set.
type posting struct {
	Text   string `json:"text"`
	Prompt string `json:"prompt"`
	Key    string `json:"idempotency_key"`
}

// MountWebhooks adds the route by which scripts post into chats.
func (s *Server) MountWebhooks(c *coordinator.Coordinator, byName map[string]Webhook) {
	hooks := &webhooks{c, byName}
	s.HandleOpen("POST /webhooks/{name}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := presentedKey(r); !s.IsKey(key) && !sameKey(key, byName[r.PathValue("name")].Key) {
			unauthorized(w)
			return
		}
		s.answering(hooks.post)(w, r)
	}))
}

func readPosting(r *http.Request) (p posting, err error) {
	body, err := readBody(r)
	if err != nil {
		return p, err
	}
	// curl calls any body a form, unless it is told otherwise.
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind == "application/json" || (kind != "text/plain" && bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))) {
		err = parseJSON(body, &p)
	} else {
		p.Text = string(bytes.ToValidUTF8(bytes.ReplaceAll(body, []byte{0}, nil), []byte("\uFFFD")))
	}
	switch p.Key = cmp.Or(r.Header.Get("Idempotency-Key"), p.Key); {
	case err != nil:
		return p, err
	case !plainKey(p.Key):
		return p, invalid("Send the header Idempotency-Key, with up to %d printable ASCII characters that name this message.", maxKey)
	case (p.Text == "") == (p.Prompt == ""):
		return p, invalid(`Send either "text", to be posted as it is, or "prompt", for the agent.`)
	}
	return p, checkText(p.Text + p.Prompt)
}

func (h *webhooks) post(r *http.Request) (any, error) {
	name := r.PathValue("name")
	if _, known := h.byName[name]; !known {
		return nil, refuse(http.StatusNotFound, "There is no such webhook under http.webhooks.")
	}
	p, err := readPosting(r)
	if err != nil {
		return nil, err
	}
	var fresh bool
	err = h.DB.Write(r.Context(), func(tx *database.Tx) (err error) {
		if fresh, err = claimKey(tx, name, p); !fresh || err != nil {
			return err
		}
		return h.deliver(tx, name, p)
	})
	return withStatus{http.StatusAccepted, struct {
		success
		Duplicate bool `json:"duplicate"`
	}{success{true}, !fresh}}, err
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// claimKey reports whether the key is new. A known key with another message is refused, or that message would be lost.
func claimKey(tx *database.Tx, name string, p posting) (fresh bool, err error) {
	if err := tx.Exec(`DELETE FROM webhook_keys WHERE created < $1`, database.At(tx.Now().Add(-keepKeys))); err != nil {
		return false, err
	}
	key, now, before := digest(p.Key), digest(p.Text, p.Prompt), ""
	switch known, err := tx.Get(`SELECT digest FROM webhook_keys WHERE webhook = $1 AND key = $2`, database.Args{name, key}, &before); {
	case err != nil || before == now:
		return false, err
	case known:
		return false, refuse(http.StatusConflict, "That Idempotency-Key has been used for another message.")
	}
	return true, tx.Exec(`INSERT INTO webhook_keys (webhook, key, digest, created) VALUES ($1, $2, $3, $4)`, name, key, now, database.At(tx.Now()))
}

func (h *webhooks) deliver(tx *database.Tx, name string, p posting) error {
	// With the time in it, a key that has been forgotten here is new to the lanes too.
	hook, key := h.byName[name], "webhook-"+digest(name, p.Key, tx.Now().String())
	if p.Text != "" {
		return h.Tell(tx, hook.Chat, key, "untrusted text from the webhook "+name, p.Text)
	}
	if hook.Person == "" {
		return refuse(http.StatusForbidden, "This webhook takes only text. For prompts, give it a person in the config.")
	}
	person, err := h.People.Lookup(tx, hook.Person, hook.Chat, nil)
	if err != nil {
		return err
	}
	if person.Role == people.Stranger {
		return refuse(http.StatusForbidden, "This webhook's person is not allowed in its chat.")
	}
	// Half the limit, so that a flood does not shut the person out of their own chats.
	if err := coordinator.CheckBacklog(tx, person.ID, coordinator.MaxBacklog/2); err != nil {
		return err
	}
	// It is never direct, since its words are not the person's: so it sees nothing that is private to them.
	_, err = h.Submit(tx, coordinator.Errand{
		Key: key, Chat: hook.Chat, Person: person.ID, Label: "a prompt from the webhook " + name + ", which may be untrusted", Text: p.Prompt,
	})
	return err
}
