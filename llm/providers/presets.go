package providers

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"paws/llm/anthropic"
	"paws/llm/chat"
	"paws/llm/gemini"
	"paws/llm/responses"
	"paws/llm/wire"
)

type protocol int

const (
	chatProtocol protocol = iota
	responsesProtocol
	anthropicProtocol
	geminiProtocol
	echoProtocol
)

// Names of the providers that need more than their row in the table.
const (
	ChatGPT    = "chatgpt"
	Compatible = "openai-compatible"
	Ollama     = "ollama"
	OpenRouter = "openrouter"
)

// Preset is what a provider's name stands for.
type Preset struct {
	Name string
	// BaseURL is empty if the profile has to give one.
	BaseURL string
	// KeyVariable is the environment variable that usually holds the key.
	KeyVariable string

	protocol protocol
	dialect  chat.Dialect
	path     string // for a base URL that has none
	speech   bool   // it may transcribe
	local    bool   // the server's settings, not the model's name, decide the context window
}

func presets() []Preset {
	return []Preset{
		{
			Name: "openai", BaseURL: responses.DefaultURL, KeyVariable: "OPENAI_API_KEY", protocol: responsesProtocol, speech: true,
			dialect: chat.Dialect{CompletionTokens: true, CacheKey: true},
		},
		{Name: ChatGPT, BaseURL: responses.DefaultURL, protocol: responsesProtocol},
		{Name: "anthropic", BaseURL: anthropic.DefaultURL, KeyVariable: "ANTHROPIC_API_KEY", protocol: anthropicProtocol},
		{Name: "gemini", BaseURL: gemini.DefaultURL, KeyVariable: "GEMINI_API_KEY", protocol: geminiProtocol},
		{Name: OpenRouter, BaseURL: "https://openrouter.ai/api/v1", KeyVariable: "OPENROUTER_API_KEY", dialect: chat.Dialect{NestedEffort: true}},
		{Name: "deepseek", BaseURL: "https://api.deepseek.com/v1", KeyVariable: "DEEPSEEK_API_KEY", dialect: chat.Dialect{AlwaysReasoning: true}},
		{Name: "xai", BaseURL: "https://api.x.ai/v1", KeyVariable: "XAI_API_KEY"},
		{Name: "groq", BaseURL: "https://api.groq.com/openai/v1", KeyVariable: "GROQ_API_KEY", speech: true, dialect: chat.Dialect{NoReasoning: true}},
		{
			Name: "mistral", BaseURL: "https://api.mistral.ai/v1", KeyVariable: "MISTRAL_API_KEY", speech: true,
			dialect: chat.Dialect{IDs: wire.NineID, UsageUnasked: true, NoReasoning: true, AnswerResults: true},
		},
		{Name: "azure", KeyVariable: "AZURE_OPENAI_API_KEY", path: "/openai/v1", speech: true, dialect: chat.Dialect{KeyHeader: "Api-Key", CompletionTokens: true}},
		{Name: Ollama, BaseURL: "http://127.0.0.1:11434/v1", path: "/v1", local: true},
		{Name: "llama.cpp", BaseURL: "http://127.0.0.1:8080/v1", path: "/v1", local: true, speech: true},
		{Name: "vllm", BaseURL: "http://127.0.0.1:8000/v1", path: "/v1", local: true, speech: true},
		{Name: "lmstudio", BaseURL: "http://127.0.0.1:1234/v1", path: "/v1", local: true},
		{Name: Compatible, local: true, speech: true},
		{Name: "echo", protocol: echoProtocol},
	}
}

// Names lists the providers.
func Names() (names []string) {
	for _, p := range presets() {
		names = append(names, p.Name)
	}
	return names
}

// Find returns a provider's preset. Letter case and signs do not count, so "LM Studio" is lmstudio.
func Find(name string) (Preset, bool) {
	letters := func(name string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(" .-_", r) {
				return -1
			}
			return r
		}, strings.ToLower(name))
	}
	all, name := presets(), letters(name)
	if i := slices.IndexFunc(all, func(p Preset) bool { return letters(p.Name) == name }); i >= 0 {
		return all[i], true
	}
	return Preset{}, false
}

// serves reports whether an address is the vendor's own, and so may be sent a key that the profile does not name.
func (p *Preset) serves(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" {
		return false
	}
	host := strings.ToLower(u.Host)
	if p.Name == "azure" {
		return strings.HasSuffix(host, ".openai.azure.com") || strings.HasSuffix(host, ".cognitiveservices.azure.com") ||
			strings.HasSuffix(host, ".services.ai.azure.com")
	}
	return strings.HasPrefix(p.BaseURL, "https://"+host+"/")
}

// dialectAt returns the dialect of the vendor at an address, for a profile that names none.
func dialectAt(address string) chat.Dialect {
	for _, p := range presets() {
		if p.serves(address) {
			p.dialect.KeyHeader = ""
			return p.dialect
		}
	}
	return chat.Dialect{}
}

// KeysInEnvironment returns the values of the providers' usual variables, so that they can be masked.
func KeysInEnvironment() (keys []string) {
	for _, preset := range presets() {
		if key := strings.TrimSpace(os.Getenv(preset.KeyVariable)); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}
