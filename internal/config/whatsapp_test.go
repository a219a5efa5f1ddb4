package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paws/internal/config"
)

func TestWhatsAppID(t *testing.T) {
	for typed, want := range map[string]string{
		"+49 151 12345678":                   "+4915112345678",
		"0049-151-12345678":                  "+4915112345678",
		"+49 (0)151 / 1234 5678":             "+4915112345678",
		"\u202a+1 (555) 010\u20110001\u202c": "+15550100001",
		"(+1) 555.010.0001":                  "+15550100001",
		"+39 06 1234 5678":                   "+390612345678",
		"4915112345678@s.whatsapp.net":       "+4915112345678",
		"123456789012345@lid":                "123456789012345@lid",
	} {
		if got, err := config.WhatsAppID(typed); got != want {
			t.Errorf("%q gave %q, not %q: %v", typed, got, want, err)
		}
	}
	for typed, words := range map[string]string{
		"0151 12345678": "country code", "(555) 010-0001": "country code", "4915112345678": "country code", "+0151 1234567": "country code",
		"+49 0151 12345678": "leave out the 0", "+49": "7 to 15", "+49151123456784915112345679": "7 to 15",
		"": "one phone number", "Ann": "one phone number", "+15550100001 +15550100002": "one phone number", "@lid": "one phone number",
	} {
		if got, err := config.WhatsAppID(typed); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gave %q and %v, not an error with %q", typed, got, err, words)
		}
	}
}

func TestWhatsAppNumbersInTheFile(t *testing.T) {
	load := func(text string) (*config.Config, error) {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte("data_dir: data\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Load(path)
	}
	c, err := load("owners:\n  - whatsapp: +49 (0)151 12345678\nbridges:\n  whatsapp:\n    allow: [0015550100001, 'whatsapp:+1 555 010 0002']\n")
	if err != nil || c.Owners[0] != "whatsapp:+4915112345678" || !slices.Equal(c.Bridges.WhatsApp.Allow, config.IDs{"+15550100001", "+15550100002"}) {
		t.Errorf("got %+v, %v", c, err)
	}
	for _, text := range []string{"owners: ['whatsapp:0151 12345678']", "bridges: {whatsapp: {allow: [015112345678]}}"} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), "country code") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
