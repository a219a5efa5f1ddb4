package firstrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"paws/internal/config"
	"paws/llm/providers"
)

// offerToSave fails only if ctx ends: a model that cannot be saved still serves this run.
func (d dialogue) offerToSave(ctx context.Context, profile config.Profile) error {
	path, _, err := config.Path("")
	if err != nil {
		d.say("This choice cannot be saved: %v.", err)
		return nil
	}
	// A saved echo would hide a key that the user sets later, so it takes a clear yes.
	usual, hint := "y", "[Y/n]"
	if profile.Provider == "echo" {
		usual, hint = "n", "[y/N]"
	}
	answer, err := d.line(ctx, fmt.Sprintf("Save this in %s? %s ", path, hint))
	if err != nil || !strings.HasPrefix(strings.ToLower(answer+usual), "y") {
		return ctx.Err()
	}
	if err := save(path, profile); err != nil {
		d.say("Not saved: %v.", err)
	}
	return nil
}

// save writes a config that only its owner can read. It never replaces a file.
func save(path string, profile config.Profile) error {
	var text strings.Builder
	text.WriteString("# The config of paws. docs/configuration.md describes every key.\n" +
		"# It may hold keys, so keep it private, or write ${NAME} to read one from the environment.\n" +
		"profiles:\n  default: # the model that answers\n")
	for _, field := range [][2]string{
		{"provider", profile.Provider}, {"base_url", profile.BaseURL}, {"model", profile.Model}, {"api_key", string(profile.APIKey)},
	} {
		if field[1] != "" {
			fmt.Fprintf(&text, "    %s: %q\n", field[0], strings.ReplaceAll(field[1], "${", "$${"))
		}
	}
	if profile.Provider == providers.Compatible {
		text.WriteString("    # For costs in /usage, give this model's prices in US dollars for a million tokens:\n" +
			"    # price: {input: 2.00, cache_read: 0.20, output: 10.00}\n")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
