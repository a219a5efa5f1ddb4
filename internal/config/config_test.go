package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// write saves a config, and a .env if one is given, in a new folder.
func write(t testing.TB, text string, dotenv ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i, content := range append([]string{text}, dotenv...) {
		if err := os.WriteFile(filepath.Join(dir, []string{"config.yaml", ".env"}[i]), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "config.yaml")
}

func load(t testing.TB, path string) *Config {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExample(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	t.Setenv("MODEL_KEY", "sk-1")
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-1")
	t.Setenv("SLACK_APP_TOKEN", "xapp-1")
	c := load(t, "../../config.example.yaml")
	equal(t, c.Ready(), nil)
	equal(t, c.DataDir, "/home/ann/.local/share/paws")
	equal(t, c.Timezone.String(), "Europe/Berlin")
	equal(t, c.Profiles["default"].Price.CacheRead.String(), "0.2")
	equal(t, c.Profiles["echo"].Price.Input, nil)
	equal(t, c.Log.Level.Level(), slog.LevelInfo)
	for _, secret := range []string{"sk-1", "xoxb-1", "xapp-1"} {
		equal(t, slices.Contains(c.Secrets(), secret), true)
		data, _ := json.Marshal(c)
		if printed := fmt.Sprintf("%v %+v %#v %s", c, c.Bridges.Slack, c.Profiles, data); strings.Contains(printed, secret) {
			t.Errorf("a secret shows in %s", printed)
		}
	}
}

func TestExampleWithEverySettingSwitchedOn(t *testing.T) {
	example, err := os.ReadFile("../../config.example.yaml")
	equal(t, err, nil)
	for name, value := range map[string]string{
		"MODEL_KEY": "sk-1", "SLACK_BOT_TOKEN": "xoxb-1", "SLACK_APP_TOKEN": "xapp-1", "DISCORD_TOKEN": "d", "PAWS_API_KEY": "0123456789abcdef",
	} {
		t.Setenv(name, value)
	}
	path := filepath.Join(t.TempDir(), "config.yaml")
	equal(t, os.WriteFile(path, regexp.MustCompile(`(?m)^#(  |[a-z])`).ReplaceAll(example, []byte("$1")), 0o600), nil)
	c := load(t, path)
	equal(t, c.Ready(), nil)
	equal(t, len(c.Budgets), 2)
	equal(t, c.Bridges.WhatsApp.Allow[0], "+4915112345678")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `# Grüße
data_dir: data
owners:
  - whatsapp:+4915112345678
  - Discord: 012345678901234567890
  - " slack : U1 "
profiles:
  default: &base
    provider: Echo
    context_window: 128,000
    price: {input: 0.1000000000000000000001, output: $10}
  gpt-4.1: {<<: *base, model: 1.10, context_window: 8_192}
bridges:
  slack:
    allow: 0123, slack:U2
`
	utf16 := func(order unicode.Endianness) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		return encoded
	}
	for name, text := range map[string]string{
		"clean": clean, "bom": "\ufeff" + clean, "crlf": strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16le": utf16(unicode.LittleEndian), "utf-16be": utf16(unicode.BigEndian),
		"latin-1 comment": strings.Replace(clean, "üß", "\xfc\xdf", 1),
		"trailing blanks": strings.ReplaceAll(clean, "\n", " \t\n"),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"markers":         "---\n" + clean + "---\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, text)
			c := load(t, path)
			equal(t, c.DataDir, filepath.Join(filepath.Dir(path), "data"))
			equal(t, fmt.Sprint(c.Owners), "[whatsapp:+4915112345678 discord:012345678901234567890 slack:U1]")
			equal(t, fmt.Sprint(c.Bridges.Slack.Allow), "[0123 U2]")
			equal(t, c.Profiles["default"].ContextWindow, 128000)
			p := c.Profiles["gpt-4.1"]
			equal(t, fmt.Sprint(p.Provider, " ", p.Model, " ", p.ContextWindow, p.Price.Input, p.Price.Output), "echo 1.10 8192 0.1000000000000000000001 10")
		})
	}
}

func TestErrorsAreLocatedAndKeepSecrets(t *testing.T) {
	const profile = "profiles:\n  default:\n    provider: echo\n"
	for text, want := range map[string]string{
		"\nconcurency: 3":                                  "2: concurency: unknown key; did you mean concurrency?",
		profile + "    apiKey: hunter2":                    "4: profiles.default.apiKey: unknown key; did you mean api_key?",
		profile + "    timezone: UTC":                      "4: profiles.default.timezone: belongs at the top level",
		profile + "    provider: hunter2":                  "4: profiles.default.provider: duplicate key; it is also on line 3",
		profile + "    hunter2: x":                         "4: profiles.default: unknown key; use one of provider,",
		profile + "    max_output: hunter2":                "4: profiles.default.max_output: expected a whole number",
		profile + "    max_output: 1.000":                  "4: profiles.default.max_output: expected a whole number",
		profile + "    api_key: “hunter2”":                 "4: profiles.default.api_key: has curly quotes",
		profile + "    api_key: *hunter2":                  "4: profiles.default.api_key: * refers to no anchor",
		profile + "    api_key: !hunter2":                  "4: profiles.default.api_key: YAML tags",
		profile + "    api_key: \"hunter2\nlog:\n":         "4: profiles.default.api_key: a quote is never closed",
		profile + "    api_key: [hunter2]":                 "4: profiles.default.api_key: expected a single value",
		profile + "    api_key: $KEY":                      "4: profiles.default.api_key: write a variable with braces",
		profile + "    api_key: ${K:-hunter2}":             "4: profiles.default.api_key: write a variable as ${NAME}",
		profile + "    model: caf\xe9":                     "4: profiles.default.model: is not valid text",
		profile + "\tapi_key: hunter2\nlog:":               "4: profiles.default.api_key: the line is indented with a tab",
		profile + "   api_key: hunter2\nlog:":              "4: profiles.default.api_key: not valid YAML",
		profile + "    base_url: http://a:hunter2@b":       "4: profiles.default.base_url: must not hold a name or password",
		profile + "    base_url: localhost:8080":           "4: profiles.default.base_url: expected an address",
		profile + "    price: {input: 2,50}":               "4: profiles.default.price: a value stands without its key",
		profile + "    price: {input: -1}":                 "4: profiles.default.price.input: expected an amount",
		profile + "    price: {input: 1e999999999}":        "4: profiles.default.price.input: expected an amount",
		profile + "---\nlog: {}":                           "5: log: a second document",
		"bridges: {slack: {bot_token:hunter2}}":            "1: bridges.slack.bot_token: needs a space after the colon",
		"bridges:\n slack:\n  allow:\n  - A,B\n  - '@ann'": "5: bridges.slack.allow[2]: expected one Slack id",
		"owners:\n- slack:U1\n- U2":                        "3: owners[1]: expected platform:id",
		"owners: slak:U1":                                  "1: owners[0]: unknown platform; did you mean slack?",
		"timezone: Berlin":                                 "1: timezone: unknown time zone",
		"```yaml\nlog:\n```":                               "1: remove the ``` lines",
		"concurrency: 0":                                   "1: concurrency: must be between",
		"data_dir: ~":                                      "1: data_dir: ~ must be followed",
		"data_dir: ${PAWS_TEST_UNSET}/x":                   "1: data_dir: ${PAWS_TEST_UNSET} has no value",
		"log: {level: loud}":                               "1: log.level: use debug",
		"log: &a {<<: *a}":                                 "1: log: << is nested",
		"hunter2":                                          `1: expected "key: value"`,
	} {
		path := write(t, text)
		_, err := Load(path)
		if _, located := errors.AsType[*Error](err); !located || !strings.HasPrefix(err.Error(), path+":"+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("PAWS_TEST_MODEL", "x, provider: evil}\nlog: ${PAWS_TEST_KEY}")
	t.Setenv("PAWS_TEST_WINDOW", "4096")
	c := load(t, write(t, `
profiles: {default: {provider: echo, model: ${PAWS_TEST_MODEL}, api_key: ${PAWS_TEST_KEY}, context_window: ${PAWS_TEST_WINDOW}},
  other: {provider: echo, model: "$${A}-${PAWS_TEST_WINDOW}"}}
owners: [${PAWS_TEST_OWNERS}, slack:U3] # ${PAWS_TEST_UNSET}
`, "\ufeffexport PAWS_TEST_KEY=pa$$W0RD\r\nPAWS_TEST_WINDOW=1\r\nU=U2\r\nPAWS_TEST_OWNERS=\"slack:U1, slack:${U}\""))
	equal(t, c.Ready(), nil)
	equal(t, reflect.DeepEqual(c.Profiles["default"], Profile{Provider: "echo", Model: os.Getenv("PAWS_TEST_MODEL"), APIKey: "pa$$W0RD", ContextWindow: 4096}), true)
	equal(t, c.Profiles["other"].Model, "${A}-4096")
	equal(t, fmt.Sprint(c.Owners), "[slack:U1 slack:U2 slack:U3]")
	equal(t, os.Getenv("PAWS_TEST_KEY"), "")
}

func TestReady(t *testing.T) {
	const echo = "profiles: {default: {provider: echo}}\n"
	for _, test := range []struct{ text, dotenv, want string }{
		{"", "", ":1: profiles.default: is missing"},
		{"\nprofiles:\n  default:\n    model: m", "", ":3: profiles.default.provider: is missing"},
		{echo + "timezone: ${PAWS_TEST_UNSET}", "", ":2: timezone: ${PAWS_TEST_UNSET} has no value"},
		{echo + "owners: ${PAWS_TEST_A}", "PAWS_TEST_A= # fill this in", "${PAWS_TEST_A} has no value"},
		{echo + "owners: ${PAWS_TEST_A}", "PAWS_TEST_A=${PAWS_TEST_A}", "refers to itself"},
		{echo + "owners: ${PAWS_TEST_A}", "A=1\nPAWS_TEST_A=\"hunter2\nB=2", ".env:2: expected NAME=value"},
		{echo + "bridges:\n  slack:", "", ":3: bridges.slack.bot_token: needs the token"},
		{echo + "bridges:\n  slack:\n    bot_token: xoxb-1\n    app_token: xoxb-hunter2", "", ":5: bridges.slack.app_token: needs the app-level token"},
	} {
		err := load(t, write(t, test.text, test.dotenv)).Ready()
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got %v\nwant %s", test.text, err, test.want)
		}
	}
}

func TestErrorf(t *testing.T) {
	path := write(t, "profiles:\n  default:\n    provider: x\n")
	equal(t, load(t, path).Errorf("profiles.default.provider", "no %d", 1).Error(), path+":3: profiles.default.provider: no 1")
	equal(t, load(t, path).Errorf("profiles.default.model", "no").Error(), path+":2: profiles.default.model: no")
	equal(t, Default().Errorf("profiles", "no").Error(), "config: profiles: no")
}

func TestLimits(t *testing.T) {
	bomb := "profiles:\n  p0: &p0 {provider: echo}\n"
	for i := 1; i < 14; i++ {
		bomb += fmt.Sprintf("  p%d: &p%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*p%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		bomb: "expands to more than",
		"owners: [&a " + strings.Repeat("x", 1e5) + strings.Repeat(", *a", 1e3) + "]": "expands to more than",
		strings.Repeat("#\n", maxFileSize):                                            "larger than 1 MiB",
		"log: " + strings.Repeat("[", 20_000):                                         "max depth",
	} {
		if _, err := Load(write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPath(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PAWS_CONFIG", "/etc/paws.yaml")
	equal(t, fmt.Sprint(Path("~/a.yaml")), fmt.Sprint("/home/ann/a.yaml", true, nil))
	equal(t, fmt.Sprint(Path("")), fmt.Sprint("/etc/paws.yaml", true, nil))
	t.Setenv("PAWS_CONFIG", "")
	dir, _ := os.UserConfigDir()
	equal(t, fmt.Sprint(Path("")), fmt.Sprint(dir+"/paws/config.yaml", false, nil))
	_, err := Load(filepath.Join(t.TempDir(), "none.yaml"))
	equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func FuzzLoad(f *testing.F) {
	example, err := os.ReadFile("../../config.example.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example), "MODEL_KEY=a")
	f.Add("profiles: {a: &a {model: ${X}}, b: {<<: *a}}\nowners: [slack: U1]", "export X=\"a\" # b\nY='${X}'")
	path := write(f, "")
	f.Fuzz(func(t *testing.T, text, dotenv string) {
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600),
			os.WriteFile(filepath.Join(filepath.Dir(path), ".env"), []byte(dotenv), 0o600)); err != nil {
			t.Fatal(err)
		}
		c, err := Load(path)
		if err == nil {
			err = c.Ready()
		}
		if located, ok := errors.AsType[*Error](err); err != nil && (!ok || located.Line < 1) {
			t.Errorf("the error has no line: %v", err)
		}
	})
}

func BenchmarkLoadLongAllowList(b *testing.B) {
	text := "bridges:\n  slack:\n    allow: ["
	for i := range 1000 {
		text += fmt.Sprintf(`"U%08d",`, i)
	}
	path := write(b, text+"]\n")
	for b.Loop() {
		load(b, path)
	}
}
