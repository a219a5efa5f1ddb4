package firstrun

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"paws/internal/config"
	"paws/llm"
	"paws/llm/providers"
)

// maxListed bounds the models that are printed. Any other can be typed by name.
const maxListed = 30

// AskModel lets the user choose a model. With signIn, the caller goes on to sign in where that is
// needed: for ChatGPT, and for OpenRouter if the profile has no key.
func (d Dialogue) AskModel(ctx context.Context, signIn bool) (config.Profile, error) {
	d.Say("Which model should paws use?")
	var choices []string
	for _, v := range vendors() {
		choices = append(choices, v.name)
		d.Say("%3d  %s, with an API key", len(choices), v.name)
	}
	choices = append(choices, "ChatGPT", "URL", "echo")
	d.Say("%3d  Continue with ChatGPT, on your Plus or Pro plan", len(choices)-2)
	d.Say("%3d  URL of an OpenAI-compatible server, such as llama.cpp or LM Studio", len(choices)-1)
	d.Say("%3d  echo, which is no model: it repeats your message, to try paws for free", len(choices))
	i, err := d.Choose(ctx, choices)
	switch {
	case err != nil:
		return config.Profile{}, err
	case choices[i] == "echo":
		return config.Profile{Provider: "echo"}, nil
	case choices[i] == "ChatGPT":
		profile := config.Profile{Provider: providers.ChatGPT, Model: cmp.Or(d.env(modelVariable), planModel)}
		if !signIn {
			d.Say(`Using %s on your plan. If you have not signed in yet, save this, leave the chat and run "paws login chatgpt".`, profile.Model)
		}
		return profile, nil
	case choices[i] == "URL":
		return d.askServer(ctx)
	}
	v := vendors()[i]
	if signIn && strings.EqualFold(v.name, providers.OpenRouter) {
		if yes, err := d.Confirm(ctx, "Sign in with your browser, instead of pasting a key?", true); yes || err != nil {
			return v.profile("", d.env(modelVariable)), err
		}
	}
	key, err := d.AskKey(ctx, v.name+" API key")
	if err != nil {
		return config.Profile{}, err
	}
	profile := v.profile(key, d.env(modelVariable))
	d.Say("Using %s from %s.", profile.Model, v.name)
	return profile, nil
}

// Choose asks until it gets a choice's number, counted from 1, or its name.
func (d Dialogue) Choose(ctx context.Context, choices []string) (int, error) {
	for {
		answer, err := d.Line(ctx, "Number or name: ")
		if err != nil {
			return 0, err
		}
		if n, err := strconv.Atoi(strings.TrimRight(answer, ".)")); err == nil && 1 <= n && n <= len(choices) {
			return n - 1, nil
		}
		if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, answer) }); i >= 0 {
			return i, nil
		}
		d.Say("Type a number from 1 to %d.", len(choices))
	}
}

// AskKey asks for a secret, which does not show on the screen.
func (d Dialogue) AskKey(ctx context.Context, what string) (string, error) {
	for {
		key, err := d.unseen(ctx, what+" (not shown as you type): ")
		key = strings.Trim(key, `"'“”‘’`)
		if err != nil || key != "" && !strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
			return key, err
		}
		d.Say("That is no key: a key is one word of letters, digits and signs.")
	}
}

func (d Dialogue) askServer(ctx context.Context) (config.Profile, error) {
	for {
		address, err := d.Line(ctx, "Address, such as http://127.0.0.1:8080/v1: ")
		if err != nil {
			return config.Profile{}, err
		}
		if !strings.Contains(address, "://") {
			// Guessing http for another machine could send a key in the clear.
			if host, _, _ := strings.Cut(address, ":"); host == "localhost" || host == "127.0.0.1" {
				address = "http://" + address
			}
		}
		profile := config.Profile{Provider: providers.Compatible, BaseURL: strings.TrimSuffix(strings.TrimRight(address, "/"), "/chat/completions")}
		models, err := probe(ctx, &profile)
		if errors.Is(err, errNeedsKey) {
			key, keyErr := d.AskKey(ctx, "Its API key")
			if keyErr != nil {
				return config.Profile{}, keyErr
			}
			profile.APIKey = config.Secret(key)
			models, err = probe(ctx, &profile)
		}
		if err != nil {
			d.Say("That did not work: %v.", err)
			if !ListsNoModels(err) {
				continue
			}
			if err := d.askUnlisted(ctx, &profile); err != nil {
				return config.Profile{}, err
			} else if profile.Model == "" {
				continue
			}
			models = []string{profile.Model}
		}
		if profile.Model, err = d.pickModel(ctx, models); err == nil {
			d.Say("Using %s at %s.", profile.Model, profile.BaseURL)
		}
		return profile, err
	}
}

// askUnlisted asks for what a list of models would have told. The model stays empty if the address was wrong.
func (d Dialogue) askUnlisted(ctx context.Context, profile *config.Profile) (err error) {
	profile.Model, err = d.Line(ctx, "If the address is right, type the model's name. Enter tries another address: ")
	if err != nil || profile.Model == "" || profile.APIKey != "" {
		return err
	}
	if yes, err := d.Confirm(ctx, "Does it need an API key?", false); !yes {
		return err
	}
	key, err := d.AskKey(ctx, "Its API key")
	profile.APIKey = config.Secret(key)
	return err
}

// ListsNoModels reports whether a server answered that it has no list of models. It may chat all the same.
func ListsNoModels(err error) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	return ok && (strings.Contains(failure.Reason, "HTTP 404") || strings.Contains(failure.Reason, "HTTP 405"))
}

// probe lists the server's models, and adds the /v1 that people leave out if that makes it work.
func probe(ctx context.Context, profile *config.Profile) ([]string, error) {
	if err := config.CheckURL(profile.BaseURL); err != nil {
		return nil, err
	}
	if !strings.HasSuffix(profile.BaseURL, "/v1") {
		longer := *profile
		longer.BaseURL += "/v1"
		if models, err := listModels(ctx, longer); err == nil {
			*profile = longer
			return models, nil
		} else if errors.Is(err, errNeedsKey) && profile.APIKey == "" {
			return nil, err
		}
	}
	return listModels(ctx, *profile)
}

func (d Dialogue) pickModel(ctx context.Context, models []string) (string, error) {
	if len(models) == 1 {
		return models[0], nil
	}
	d.Say("Which model?")
	for i, model := range models[:min(len(models), maxListed)] {
		d.Say("%3d  %s", i+1, model)
	}
	if len(models) > maxListed {
		d.Say("     and %d more, which you can type by name", len(models)-maxListed)
	}
	i, err := d.Choose(ctx, models)
	return models[i], err
}
