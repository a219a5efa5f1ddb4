package firstrun

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"paws/internal/config"
	"paws/llm/providers"
)

// offerToSave fails only if ctx ends: a model that cannot be saved still serves this run.
func (d Dialogue) offerToSave(ctx context.Context, profile config.Profile) error {
	path, _, err := config.Path("")
	if err != nil {
		d.Say("This choice cannot be saved: %v.", err)
		return nil
	}
	// A saved echo would hide a key that the user sets later, so it takes a clear yes.
	if yes, _ := d.Confirm(ctx, fmt.Sprintf("Save this in %s?", path), profile.Provider != "echo"); !yes {
		return ctx.Err()
	}
	if err := save(path, profile); err != nil {
		d.Say("Not saved: %v.", err)
	}
	return nil
}

// save writes a config that only its owner can read. It leaves a file that is there.
func save(path string, profile config.Profile) error {
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	draft, err := config.Edit(path)
	if err != nil {
		return err
	}
	Write(draft, config.DefaultProfile, profile, config.Literal(string(profile.APIKey)))
	return draft.Save()
}

// Write puts a profile into a draft. The key is as the file is to spell it, so it may be a variable.
func Write(draft *config.Draft, name string, profile config.Profile, key string) {
	priceHint := ""
	if profile.Provider == providers.Compatible {
		priceHint = "for costs, add price: {input: 2.00, output: 10.00}, in US dollars a million tokens"
	}
	for _, field := range [][3]string{
		{"provider", config.Literal(profile.Provider), "the model that answers"}, {"base_url", config.Literal(profile.BaseURL)},
		{"model", config.Literal(profile.Model), priceHint}, {"api_key", key},
	} {
		if field[1] != "" {
			draft.Set("profiles."+name+"."+field[0], field[1], field[2])
		}
	}
}
