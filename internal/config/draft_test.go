package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func draftOf(t *testing.T, text string) *Draft {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	d, err := Edit(path)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestDraftTouchesOnlyItsKey(t *testing.T) {
	token := func(d *Draft) { d.Set("bridges.slack.bot_token", "xoxb-1", "") }
	owner := func(d *Draft) { d.Append("owners", "slack:U2", "") }
	for _, test := range []struct {
		edit         func(*Draft)
		before, want string
	}{
		{token, "# mine\n\nlog:   {level: warn}  # quiet", "# mine\n\nlog:   {level: warn}  # quiet\nbridges:\n  slack:\n    bot_token: \"xoxb-1\"\n"},
		{token, "bridges:\r\n    discord:\r\n        token: ${T}\r\n\r\n# end\r\nlog:\r\n", "bridges:\r\n    discord:\r\n        token: ${T}\r\n    slack:\r\n      bot_token: \"xoxb-1\"\r\n\r\n# end\r\nlog:\r\n"},
		{token, "bridges:\n  slack:\n    # above\n    bot_token: old # beside\n    # below\n\nlog:\n", "bridges:\n  slack:\n    # above\n    bot_token: \"xoxb-1\" # beside\n    # below\n\nlog:\n"},
		{token, "bridges:\n  slack: {app_token: ${A}, allow: [U1]} # work\n", "bridges:\n  slack: {app_token: ${A}, allow: [U1], bot_token: \"xoxb-1\"} # work\n"},
		{token, "bridges: # later\nlog:\n", "bridges: # later\n  slack:\n    bot_token: \"xoxb-1\"\nlog:\n"},
		{owner, "owners:\n- slack:U1 # me\n# next\nlog:\n", "owners:\n  - slack:U1 # me\n  - \"slack:U2\"\n# next\nlog:\n"},
		{owner, "owners: [\n  \"slack:U1\"\n]\nlog:\n", "owners: [\"slack:U1\", \"slack:U2\"]\nlog:\n"},
		{owner, "owners: ${OWNERS} # us\n", "owners:\n  - ${OWNERS} # us\n  - \"slack:U2\"\n"},
		{
			func(d *Draft) { d.Section("profiles.default"); d.Set("profiles.default.provider", "echo", "free") },
			"profiles:\n  default:\n    provider: openai\n  b: {provider: echo}\n",
			"profiles:\n  # default:\n  #   provider: openai\n  default:\n    provider: \"echo\" # free\n  b: {provider: echo}\n",
		},
	} {
		d := draftOf(t, test.before)
		test.edit(d)
		err := d.Save()
		got, _ := os.ReadFile(d.path)
		if info, _ := os.Stat(d.path); err != nil || string(got) != test.want || info.Mode() != 0o600 {
			t.Errorf("%q became\n%q, not\n%q: %v, %v", test.before, got, test.want, err, info.Mode())
		}
	}
}

func TestDraftLeavesTheFileWhenInDoubt(t *testing.T) {
	const text = "bridges:\n  slack: &s\n    allow: [U1]\n"
	for want, edit := range map[string]func(*Draft){
		"anchor":            func(d *Draft) { d.Set("bridges.slack.bot_token", "x", "") },
		"all digits":        func(d *Draft) { d.Append("owners", "discord:alice", "") },
		"changed meanwhile": func(d *Draft) { d.before = "an earlier text"; d.Set("timezone", "UTC", "") },
	} {
		d := draftOf(t, text)
		edit(d)
		err := d.Save()
		if got, _ := os.ReadFile(d.path); err == nil || !strings.Contains(err.Error(), want) || string(got) != text {
			t.Errorf("want %s, got %v and %q", want, err, got)
		}
	}
}

func TestDraftKeepsOddSecretsAndTidiesOwners(t *testing.T) {
	const secret = `a"b${C}#\: $${`
	d := draftOf(t, "")
	d.Set("bridges.discord.token", Literal(secret), "")
	d.Set("bridges.slack.app_token", "${APP}", "")
	d.Append("owners", "discord:<@12>", "")
	c, err := d.Config()
	if err != nil || c.Bridges.Discord.Token != secret || !slices.Equal(c.Owners, IDs{"discord:12"}) {
		t.Fatalf("%v in\n%s", err, d.text)
	}
	if got := d.Variable("bridges.slack.app_token") + "," + d.Variable("bridges.discord.token") + "," + d.Variable("log.level"); got != "APP,," {
		t.Errorf("the variables are %s", got)
	}
}

func TestLocateReadsABrokenFile(t *testing.T) {
	d := draftOf(t, "owners: [\ndata_dir: here # mine\n\tlog")
	if c, err := Locate(d.path); err != nil || c.DataDir != filepath.Join(filepath.Dir(d.path), "here") {
		t.Errorf("got %+v, %v", c, err)
	}
}
