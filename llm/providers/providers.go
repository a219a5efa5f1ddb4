// Package providers turns a provider's name and a profile's settings into a model that can be called.
//
// It is the one place that knows providers by name. Building a profile does no I/O. A key that the
// profile does not itself name goes only to its vendor's own address.
package providers

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"paws/llm"
	"paws/llm/anthropic"
	"paws/llm/chat"
	"paws/llm/echo"
	"paws/llm/gemini"
	"paws/llm/replay"
	"paws/llm/responses"
	"paws/llm/texttools"
	"paws/llm/transcribe"
	"paws/llm/wire"
)

// Settings are a profile's. A zero value leaves the matter to the provider and the model.
type Settings struct {
	Provider, BaseURL, Model, APIKey string
	ContextWindow, MaxOutput         int
	Vision, NativeTools              *bool
	// TryImages has a model of which nothing is known be taken as one that sees.
	TryImages bool
	Effort    string
	// UsualKey, if set, is asked for the key when there is no APIKey and the address is the vendor's own.
	UsualKey func(Preset) string
	// Login is needed by ChatGPT alone.
	Login llm.Login
}

// SettingError says which setting is wrong, by its name in the config.
type SettingError struct{ Key, Problem string }

func (e *SettingError) Error() string { return e.Key + ": " + e.Problem }

// New returns the profile, without its name, fallbacks and plan. A failure is a *SettingError.
func New(s Settings) (llm.Profile, error) {
	preset, err := s.resolve()
	switch {
	case err != nil:
		return llm.Profile{}, err
	case preset.protocol == echoProtocol:
		return llm.Profile{Provider: s.Provider, Model: s.Model, ContextWindow: s.ContextWindow, Vision: given(s.Vision, false), Client: echo.New()}, nil
	case s.Model == "":
		return llm.Profile{}, &SettingError{"model", "is missing; name the model to use"}
	}
	model := lookUp(s.Model)
	if s.TryImages && model == (capabilities{}) {
		model.traits |= sees
	}
	if preset.local {
		model.window = 0
	}
	profile := llm.Profile{
		Provider: s.Provider, Model: s.Model, ContextWindow: cmp.Or(s.ContextWindow, model.window), Vision: given(s.Vision, model.has(sees)),
		Client: s.client(preset, model),
	}
	if preset.Name == Ollama {
		profile.Client = newOllamaGuard(profile.Client, s)
	}
	profile.Client = &replay.Client{Inner: profile.Client, Owner: wire.Owner{Provider: s.Provider, Model: s.Model}, Bound: model.has(claude) && !model.has(budgeted)}
	if !given(s.NativeTools, !model.has(noTools)) {
		profile.Client = texttools.Client{Inner: profile.Client}
	}
	if preset.speech {
		server := chat.New(s.options(model), preset.dialect)
		profile.Transcriber = &transcribe.Client{Endpoint: server.Endpoint(transcribe.Route), Model: s.Model}
	}
	return profile, nil
}

func given(setting *bool, usual bool) bool { return *cmp.Or(setting, &usual) }

// ListModels returns the names of the models that the settings reach, in the provider's order.
// It needs no Model. A failure is a *SettingError, or one that a call could have.
func ListModels(ctx context.Context, s Settings) ([]string, error) {
	preset, err := s.resolve()
	if err != nil {
		return nil, err
	}
	var names []string
	switch {
	case preset.protocol == echoProtocol:
		return []string{"echo"}, nil
	case preset.protocol == responsesProtocol && s.Login == nil: // one list serves both of OpenAI's protocols
		preset.protocol = chatProtocol
	}
	if names, err = s.client(preset, capabilities{}).Models(ctx); err != nil {
		return nil, err
	}
	// The names are printed, so they may not steer a terminal.
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.ContainsFunc(name, unicode.IsControl) }), nil
}

// resolve fills in the provider's own name, its address and its key.
func (s *Settings) resolve() (Preset, error) {
	preset, known := Find(s.Provider)
	if !known {
		return preset, &SettingError{"provider", "unknown provider"}
	}
	overridden := s.BaseURL != ""
	s.Provider, s.BaseURL = preset.Name, wire.WithPath(cmp.Or(s.BaseURL, preset.BaseURL), preset.path)
	if preset.Name == ChatGPT {
		if !overridden {
			s.BaseURL = "" // it depends on the login's route
		}
		return preset, s.checkLogin()
	}
	s.Login = nil
	own := preset.serves(s.BaseURL)
	if s.APIKey == "" && own && s.UsualKey != nil {
		s.APIKey = s.UsualKey(preset)
	}
	switch {
	case preset.protocol == echoProtocol:
	case !overridden && preset.Name == "azure":
		return preset, &SettingError{"base_url", "is missing; give the resource's address, such as https://NAME.openai.azure.com"}
	case !overridden && preset.BaseURL == "":
		return preset, &SettingError{"base_url", "is missing; give the server's address, such as http://127.0.0.1:8080/v1"}
	case own && s.APIKey == "" && preset.Name == OpenRouter:
		return preset, &SettingError{"api_key", `is missing; give it, set ` + preset.KeyVariable + `, or run "paws login openrouter"`}
	case own && s.APIKey == "":
		return preset, &SettingError{"api_key", "is missing; give it, or set " + preset.KeyVariable}
	case preset.Name == Compatible:
		preset.dialect = dialectAt(s.BaseURL)
	}
	return preset, nil
}

func (s *Settings) checkLogin() error {
	switch {
	case s.APIKey != "":
		return &SettingError{"api_key", "is not for chatgpt, which signs in; use the provider openai with a key"}
	case s.BaseURL != "" && !onThisMachine(s.BaseURL):
		return &SettingError{"base_url", "must be on this machine for chatgpt, because it is sent the login's token"}
	case s.Login == nil:
		return &SettingError{"provider", "chatgpt needs a login"}
	default:
		return nil
	}
}

func onThisMachine(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	return ip.IsLoopback() || u.Hostname() == "localhost"
}

type protocolClient interface {
	llm.Client
	Models(context.Context) ([]string, error)
}

func (s *Settings) client(preset Preset, model capabilities) protocolClient {
	options := s.options(model)
	switch preset.protocol {
	case responsesProtocol:
		return responses.New(options)
	case anthropicProtocol:
		options.MaxOutput = cmp.Or(s.MaxOutput, model.output)
		return anthropic.New(options)
	case geminiProtocol:
		return gemini.New(options)
	}
	if preset.dialect.NestedEffort && model.has(claude) { // OpenRouter passes Anthropic's rules on
		preset.dialect.CacheMarks, preset.dialect.IDs = true, wire.WordID
	}
	return chat.New(options, preset.dialect)
}

func (s *Settings) options(model capabilities) wire.Options {
	return wire.Options{
		BaseURL: s.BaseURL, APIKey: s.APIKey, Login: s.Login, Model: s.Model, Provider: s.Provider,
		MaxOutput: s.MaxOutput, Effort: s.Effort, Budgeted: model.has(budgeted), NoReasoning: model.has(noReasoning),
	}
}
