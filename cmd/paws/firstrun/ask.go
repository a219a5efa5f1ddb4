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
	"paws/llm/providers"
)

// maxListed bounds the models that are printed. Any other can be typed by name.
const maxListed = 30

func (d dialogue) ask(ctx context.Context) (config.Profile, error) {
	d.say("paws has no model yet. Which should it use?")
	var choices []string
	for _, v := range vendors() {
		choices = append(choices, v.name)
		d.say("%3d  %s, with an API key", len(choices), v.name)
	}
	choices = append(choices, "ChatGPT", "URL", "echo")
	d.say("%3d  Continue with ChatGPT, on your Plus or Pro plan", len(choices)-2)
	d.say("%3d  URL of an OpenAI-compatible server, such as llama.cpp or LM Studio", len(choices)-1)
	d.say("%3d  echo, which is no model: it repeats your message, to try paws for free", len(choices))
	i, err := d.choose(ctx, choices)
	switch {
	case err != nil:
		return config.Profile{}, err
	case choices[i] == "echo":
		return config.Profile{Provider: "echo"}, nil
	case choices[i] == "ChatGPT":
		profile := config.Profile{Provider: providers.ChatGPT, Model: cmp.Or(d.env(modelVariable), planModel)}
		d.say(`Using %s on your plan. If you have not signed in yet, save this, leave the chat and run "paws login chatgpt".`, profile.Model)
		return profile, nil
	case choices[i] == "URL":
		return d.askServer(ctx)
	}
	v := vendors()[i]
	key, err := d.askKey(ctx, v.name+" API key")
	if err != nil {
		return config.Profile{}, err
	}
	profile := v.profile(key, d.env(modelVariable))
	d.say("Using %s from %s.", profile.Model, v.name)
	return profile, nil
}

// choose asks until it gets a choice's number, counted from 1, or its name.
func (d dialogue) choose(ctx context.Context, choices []string) (int, error) {
	for {
		answer, err := d.line(ctx, "Number or name: ")
		if err != nil {
			return 0, err
		}
		if n, err := strconv.Atoi(strings.TrimRight(answer, ".)")); err == nil && 1 <= n && n <= len(choices) {
			return n - 1, nil
		}
		if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, answer) }); i >= 0 {
			return i, nil
		}
		d.say("Type a number from 1 to %d.", len(choices))
	}
}

func (d dialogue) askKey(ctx context.Context, what string) (string, error) {
	for {
		key, err := d.unseen(ctx, what+" (not shown as you type): ")
		key = strings.Trim(key, `"'“”‘’`)
		if err != nil || key != "" && !strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
			return key, err
		}
		d.say("That is no key: a key is one word of letters, digits and signs.")
	}
}

func (d dialogue) askServer(ctx context.Context) (config.Profile, error) {
	for {
		address, err := d.line(ctx, "Address, such as http://127.0.0.1:8080/v1: ")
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
			key, keyErr := d.askKey(ctx, "Its API key")
			if keyErr != nil {
				return config.Profile{}, keyErr
			}
			profile.APIKey = config.Secret(key)
			models, err = probe(ctx, &profile)
		}
		if err != nil {
			d.say("That did not work: %v.", err)
			continue
		}
		if profile.Model, err = d.pickModel(ctx, models); err == nil {
			d.say("Using %s at %s.", profile.Model, profile.BaseURL)
		}
		return profile, err
	}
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

func (d dialogue) pickModel(ctx context.Context, models []string) (string, error) {
	if len(models) == 1 {
		return models[0], nil
	}
	d.say("Which model?")
	for i, model := range models[:min(len(models), maxListed)] {
		d.say("%3d  %s", i+1, model)
	}
	if len(models) > maxListed {
		d.say("     and %d more, which you can type by name", len(models)-maxListed)
	}
	i, err := d.choose(ctx, models)
	return models[i], err
}
