package agentcore

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"paws/agentcore/condense"
	"paws/llm"
)

// Setup is what an agent adds to a state to make a request, and the policy that it works under.
type Setup struct {
	System   string     `json:"system,omitempty"`
	Tools    []llm.Tool `json:"tools,omitempty"` // as they are sent
	OnDemand []llm.Tool `json:"on_demand,omitempty"`
	Policy   Policy     `json:"policy"`
	Hooks    []string   `json:"hooks,omitempty"` // their names
}

// Configured records that another Setup applies from the next step.
type Configured struct {
	Digest string `json:"digest"`
	// Screens says that hooks see each message before the model does.
	Screens bool `json:"screens,omitempty"`
	// Setup is set only in a draft. Many conversations share it, so a host keeps it apart, by its digest.
	Setup *Setup `json:"-"`
}

func (c Configured) apply(s *State) { s.Setup, s.screens = c.Digest, c.Screens }

// Request is what the model is sent for a state.
func (u Setup) Request(s *State, env Env) llm.Request {
	return llm.Request{
		System: u.System, Messages: s.Messages, Tools: u.Tools,
		CacheKey: "paws-" + strconv.FormatInt(env.Conversation, 10),
	}
}

// Request is what the model is sent for a state.
func (a *Agent) Request(s *State, env Env) llm.Request {
	return Setup{System: a.System, Tools: a.specs()}.Request(s, env)
}

// InputTokens estimates the size of the next request. One for a summary is smaller.
func (a *Agent) InputTokens(s *State) int64 {
	if s.counted {
		return s.Tokens
	}
	return s.Tokens + a.fixedTokens()
}

// fixedTokens estimates the system text and the tools.
func (a *Agent) fixedTokens() int64 {
	size := len(a.System)
	for _, tool := range a.Tools {
		if tool.OnDemand {
			size += len(tool.Spec.Name) + min(maxBrief, len(tool.Spec.Description))
		} else {
			size += len(tool.Spec.Description) + len(tool.Spec.Parameters)
		}
	}
	return int64(size / condense.BytesPerToken)
}

// digest names the agent's setup. It is worked out at every step, so it reads no compiled tool's texts.
func (a *Agent) digest() string {
	text := make([]byte, 0, 4<<10)
	text = appendFields(text, string(a.Policy.Confirm), strconv.FormatBool(a.Policy.AllAssessed), a.System, dispatcherText, dispatcherSchema, riskSchema)
	for i := range a.Tools {
		text = appendFields(text, a.Tools[i].digest())
	}
	for _, hook := range a.Hooks {
		text = appendFields(text, string(hook.Point), hook.Name)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func (t *Tool) digest() string {
	if t.compiled != nil {
		return t.compiled.digest
	}
	sum := sha256.Sum256(appendFields(nil,
		t.Spec.Name, strconv.FormatBool(t.OnDemand), strconv.FormatBool(t.Assess != nil), t.brief(), t.Spec.Description, string(t.Spec.Parameters)))
	return string(sum[:])
}

// appendFields adds their lengths too, so that no two lists give the same text.
func appendFields(text []byte, fields ...string) []byte {
	for _, field := range fields {
		text = append(binary.AppendUvarint(text, uint64(len(field))), field...)
	}
	return text
}

// configure records the agent's setup, if it is not the last one in the log.
func (a *Agent) configure(d *Draft) {
	digest := a.digest()
	if digest == d.Setup {
		return
	}
	setup := &Setup{System: a.Secrets.Mask(a.System), Tools: a.specs(), Policy: a.Policy}
	for _, hook := range a.Hooks {
		setup.Hooks = append(setup.Hooks, hook.Name)
	}
	for _, tool := range a.Tools {
		if tool.OnDemand {
			setup.OnDemand = append(setup.OnDemand, tool.offered())
		}
	}
	d.Add(Configured{Digest: digest, Screens: a.hooked(OnMessage, ""), Setup: setup})
}
