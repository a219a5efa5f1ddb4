package coordinator

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"paws/accounting"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/llm"
)

// How long a profile that has failed is tried only after its fallbacks.
const (
	shortCooldown = time.Minute
	longCooldown  = 10 * time.Minute // for a key or a balance, which someone must mend
)

// Models are the profiles, and what each is used for. All names are of Profiles.
type Models struct {
	// Profiles has first the one that answers by default.
	Profiles []llm.Profile
	// Rooms gives a room's profile, until /model chooses another.
	Rooms map[string]string
	// These name the profiles for summaries, for pictures that the usual one cannot
	// see, and for voice notes. Each may be empty.
	Condenser, Vision, Transcription string
}

func (m Models) named(name string) (llm.Profile, bool) {
	i := slices.IndexFunc(m.Profiles, func(p llm.Profile) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return llm.Profile{}, false
	}
	return m.Profiles[i], true
}

// chosen returns a room's profile. A choice that the config no longer has is passed over.
func (m Models) chosen(room string, settings chats.Settings) llm.Profile {
	for _, name := range []string{settings[chats.Profile], m.Rooms[room]} {
		if p, ok := m.named(name); ok {
			return p
		}
	}
	return m.Profiles[0]
}

// forChat lists the profiles that can hold a conversation.
func (m Models) forChat() []llm.Profile {
	return slices.DeleteFunc(slices.Clone(m.Profiles), func(p llm.Profile) bool {
		return p.Name == m.Transcription && p.Name != m.Profiles[0].Name
	})
}

// chain returns the named profiles and then their fallbacks, each once.
func (m Models) chain(names ...string) (chain []llm.Profile) {
	for ; len(names) > 0; names = names[1:] {
		p, ok := m.named(names[0])
		if ok && !slices.ContainsFunc(chain, func(have llm.Profile) bool { return have.Name == p.Name }) {
			chain, names = append(chain, p), append(names, p.Fallbacks...)
		}
	}
	return chain
}

// need describes a model call, as far as that decides who should take it.
type need struct {
	purpose accounting.Purpose
	images  bool  // the turn has pictures
	tokens  int64 // an estimate of the input
}

// route lists the profiles that may take a call, best first. Its error is a refusal.
func (m Models) route(chosen llm.Profile, n need, o Origin) ([]llm.Profile, error) {
	route := m.chain(chosen.Name)
	switch {
	case n.purpose == accounting.PurposeTranscription:
		route = slices.DeleteFunc(m.chain(m.Transcription), func(p llm.Profile) bool { return p.Transcriber == nil })
	case n.purpose == accounting.PurposeSummary && m.Condenser != "":
		route = m.chain(m.Condenser, chosen.Name)
	case n.images:
		// Pictures go only where the config sends this chat's calls, never to just any model that can see.
		seeing := m.chain(chosen.Name, m.Vision)
		if seeing = slices.DeleteFunc(seeing, func(p llm.Profile) bool { return !p.Vision }); len(seeing) > 0 {
			route = slices.Concat(seeing, slices.DeleteFunc(route, func(p llm.Profile) bool { return p.Vision }))
		}
	}
	var denied error
	route = slices.DeleteFunc(route, func(p llm.Profile) bool {
		err := permit(p, o)
		denied = cmp.Or(denied, err)
		return err != nil
	})
	if len(route) > 0 {
		return route, nil
	}
	for _, p := range m.forChat() {
		if denied != nil && p.Plan == nil && p.Provider != "echo" && n.purpose != accounting.PurposeTranscription {
			return slices.DeleteFunc(m.chain(p.Name), func(p llm.Profile) bool { return permit(p, o) != nil }), nil
		}
	}
	return nil, cmp.Or(denied, errors.New("no profile is set up for that"))
}

// permit applies a subscription's terms. A webhook is nobody's own turn.
func permit(p llm.Profile, o Origin) error {
	switch {
	case p.Plan == nil:
		return nil
	case o.Unattended && o.Task == "":
		return p.Plan.Permit(nil, false)
	}
	return p.Plan.Permit(o.Person.Accounts, o.Task != "")
}

// cooldowns remembers which profiles have failed lately.
type cooldowns struct {
	mu    sync.Mutex
	until map[string]time.Time
}

const cooldownTopic = "cooldown"

// startCooldown tells every process, this one too, that a profile has failed.
func startCooldown(tx *database.Tx, profile string, failure *llm.Error) {
	pause := longCooldown
	if failure.Class == llm.Retry {
		pause = shortCooldown
	}
	tx.Publish(cooldownTopic, min(max(pause, failure.RetryAfter), time.Hour).String()+" "+profile)
}

func (c *cooldowns) hear(payload string) {
	length, profile, _ := strings.Cut(payload, " ")
	pause, err := time.ParseDuration(length)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.until == nil {
		c.until = map[string]time.Time{}
	}
	c.until[profile] = time.Now().Add(pause)
}

// demote moves the profiles that are cooling down to the end of a route.
func (c *cooldowns) demote(route []llm.Profile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	rank := func(p llm.Profile) int {
		if c.until[p.Name].After(now) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(route, func(a, b llm.Profile) int { return rank(a) - rank(b) })
}
