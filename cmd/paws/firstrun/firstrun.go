// Package firstrun finds a model for a user who has no config file.
//
// It says which model it took and why, never takes echo unless asked to, sends a key
// only to the address that goes with it, and writes a file only after a yes.
package firstrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"paws/internal/config"
	"paws/llm/providers"
)

const (
	// modelVariable overrides the model that would be chosen.
	modelVariable = "PAWS_MODEL"
	// planModel is the model for a ChatGPT subscription.
	planModel = "gpt-5.5"
)

// vendor is a service, whose name is also its provider's, and an inexpensive model that calls tools.
type vendor struct{ name, model string }

// vendors are in order of preference.
func vendors() []vendor {
	return []vendor{
		{"OpenAI", "gpt-5-mini"},
		{"Anthropic", "claude-haiku-4-5"},
		{"Gemini", "gemini-flash-latest"},
		{"OpenRouter", "openai/gpt-5-mini"},
		{"DeepSeek", "deepseek-v4-flash"},
		{"xAI", "grok-4-fast-reasoning"},
		{"Groq", "openai/gpt-oss-120b"},
		{"Mistral", "mistral-small-latest"},
	}
}

// UsualModel returns the model to use with a provider unless one is named, or "".
func UsualModel(provider string) string {
	for _, v := range append(vendors(), vendor{providers.ChatGPT, planModel}) {
		if strings.EqualFold(v.name, provider) {
			return v.model
		}
	}
	return ""
}

func (v vendor) variable() string {
	preset, _ := providers.Find(v.name)
	return preset.KeyVariable
}

func (v vendor) profile(key, model string) config.Profile {
	return config.Profile{Provider: strings.ToLower(v.name), Model: cmp.Or(model, v.model), APIKey: config.Secret(key)}
}

// Profile takes a model from the environment or a local Ollama, and says so on out.
// Failing that it asks, if interactive, and offers to save the answer where
// config.Path("") points. It reads no further into in than its last answer.
func Profile(ctx context.Context, getenv func(string) string, in io.Reader, out io.Writer, interactive bool) (config.Profile, error) {
	d := NewDialogue(getenv, in, out, interactive)
	profile, source, err := d.Detect(ctx)
	if err != nil {
		return config.Profile{}, err
	}
	if source != "" {
		d.Say("Using %s %s. Set %s to use another model.", profile.Model, source, modelVariable)
		return profile, nil
	}
	if !interactive {
		var names []string
		for _, v := range vendors() {
			names = append(names, v.variable())
		}
		return config.Profile{}, fmt.Errorf(`no model is set up: set one of %s; or set OPENAI_BASE_URL, start Ollama, or run "paws setup" in a terminal to choose`,
			strings.Join(names, ", "))
	}
	if profile, err = d.AskModel(ctx, false); err != nil {
		return config.Profile{}, err
	}
	return profile, d.offerToSave(ctx, profile)
}

// Detect looks in the environment and for a local Ollama. The source is empty if it finds no model.
func (d Dialogue) Detect(ctx context.Context) (profile config.Profile, source string, err error) {
	if address := d.env("OPENAI_BASE_URL"); address != "" {
		profile, err = d.fromBaseURL(ctx, address)
		return profile, "at " + profile.BaseURL + ", from OPENAI_BASE_URL", err
	}
	for _, v := range vendors() {
		if key := d.env(v.variable()); key != "" {
			return v.profile(key, d.env(modelVariable)), "from " + v.name + ", with the key in " + v.variable(), nil
		}
	}
	address, err := ollamaAddress(d.env("OLLAMA_HOST"))
	if err != nil {
		return profile, "", fmt.Errorf("OLLAMA_HOST: %w", err)
	}
	model, err := ollamaModel(ctx, address)
	switch {
	case errors.Is(err, errNoToolModel) && d.env(modelVariable) == "":
		d.Say(`Ollama runs at %s, but has no local model that can use tools; "ollama pull qwen3" gets one.`, address)
		return profile, "", nil
	case err != nil && !errors.Is(err, errNoToolModel):
		return profile, "", ctx.Err()
	}
	return config.Profile{Provider: providers.Ollama, BaseURL: address + "/v1", Model: cmp.Or(d.env(modelVariable), model)}, "from Ollama at " + address, nil
}

// fromBaseURL asks the server for its models, which need not be OpenAI's.
func (d Dialogue) fromBaseURL(ctx context.Context, address string) (config.Profile, error) {
	if err := config.CheckURL(address); err != nil {
		return config.Profile{}, fmt.Errorf("OPENAI_BASE_URL: %w", err)
	}
	profile := config.Profile{Provider: providers.Compatible, BaseURL: strings.TrimRight(address, "/"),
		APIKey: config.Secret(d.env("OPENAI_API_KEY")), Model: cmp.Or(d.env(modelVariable), d.env("OPENAI_MODEL"))}
	if profile.Model != "" {
		return profile, nil
	}
	models, err := listModels(ctx, profile)
	switch usual := vendors()[0].model; {
	case err != nil:
		err = fmt.Errorf("OPENAI_BASE_URL: %w; check it and OPENAI_API_KEY, or name the model in %s", err, modelVariable)
	case slices.Contains(models, usual):
		profile.Model = usual
	case len(models) == 1 || d.interactive:
		profile.Model, err = d.pickModel(ctx, models)
	default:
		err = fmt.Errorf("OPENAI_BASE_URL offers %d models, such as %s; name one in %s", len(models), models[0], modelVariable)
	}
	return profile, err
}
