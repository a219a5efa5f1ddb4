package firstrun

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/creack/pty"

	"paws/internal/config"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// modelServer lists the models to whoever has the key.
func modelServer(t *testing.T, key string, models ...string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v1/models":
			http.NotFound(w, r)
		case strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") != key:
			http.Error(w, "bad key "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		default:
			_, _ = io.WriteString(w, `{"data":[{"id":"`+strings.Join(models, `"},{"id":"`)+`"}]}`)
		}
	})
}

// environment never leaves OLLAMA_HOST at its default, and keeps the config in a new folder.
func environment(t *testing.T, pairs ...string) (getenv func(string) string, configPath string) {
	configPath = filepath.Join(t.TempDir(), "paws", "config.yaml")
	t.Setenv("PAWS_CONFIG", configPath)
	values := map[string]string{"OLLAMA_HOST": serve(t, http.NotFound)}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pairs[i+1]
	}
	return func(name string) string { return values[name] }, configPath
}

func TestModelFromTheEnvironment(t *testing.T) {
	one, many := modelServer(t, "", "only", "text-embedding")+"/v1", modelServer(t, "hunter2", "a", "gpt-5-mini")+"/v1"
	ollama := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var shown struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&shown)
		_, _ = io.WriteString(w, map[string]string{
			"GET /api/tags":       `{"models":[{"name":"cloud","remote_host":"elsewhere"},{"name":"plain"},{"name":"able"}]}`,
			"POST /api/showcloud": `{"capabilities":["tools"]}`,
			"POST /api/showplain": `{"capabilities":["completion"]}`,
			"POST /api/showable":  `{"capabilities":["completion","tools"]}`,
		}[r.Method+" "+r.URL.Path+shown.Model])
	})
	for _, test := range []struct {
		env                       []string
		provider, url, model, key string
	}{
		{[]string{"GROQ_API_KEY", "other", "ANTHROPIC_API_KEY", " hunter2\r"}, "anthropic", "", "claude-haiku-4-5", "hunter2"},
		{[]string{"OPENAI_API_KEY", "hunter2", "PAWS_MODEL", "mine"}, "openai", "", "mine", "hunter2"},
		{[]string{"OPENAI_BASE_URL", one + "/", "GROQ_API_KEY", "hunter2"}, "openai-compatible", one, "only", ""},
		{[]string{"OPENAI_BASE_URL", many, "OPENAI_API_KEY", "hunter2"}, "openai-compatible", many, "gpt-5-mini", "hunter2"},
		{[]string{"OLLAMA_HOST", strings.TrimPrefix(ollama, "http://")}, "ollama", ollama + "/v1", "able", ""},
	} {
		getenv, _ := environment(t, test.env...)
		var out strings.Builder
		got, err := Profile(t.Context(), getenv, nil, &out, false)
		if want := (config.Profile{Provider: test.provider, BaseURL: test.url, Model: test.model, APIKey: config.Secret(test.key)}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v gave %+v, %v", test.env, got, err)
		}
		if said := out.String(); strings.Count(said, "\n") != 1 || !strings.Contains(said, test.model) || strings.Contains(said, "hunter2") {
			t.Errorf("%v said %q", test.env, said)
		}
	}
}

func TestWithoutATerminalTheErrorSaysWhatToSet(t *testing.T) {
	for want, env := range map[string][]string{
		"set one of OPENAI_API_KEY, ANTHROPIC_API_KEY": nil,
		"name one in PAWS_MODEL":                       {"OPENAI_BASE_URL", modelServer(t, "", "a", "b") + "/v1"},
		"did not accept the API key":                   {"OPENAI_BASE_URL", modelServer(t, "k", "a") + "/v1", "OPENAI_API_KEY", "hunter2"},
		"OPENAI_BASE_URL: expected an address":         {"OPENAI_BASE_URL", "hunter2"},
	} {
		getenv, _ := environment(t, env...)
		_, err := Profile(t.Context(), getenv, strings.NewReader("echo\n"), io.Discard, false)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOllamaAddress(t *testing.T) {
	for host, want := range map[string]string{
		"": "http://127.0.0.1:11434", "0.0.0.0": "http://127.0.0.1:11434", ":80": "http://127.0.0.1:80", "::1": "http://[::1]:11434",
		"box": "http://box:11434", "https://box/ollama/": "https://box/ollama",
	} {
		if got, err := ollamaAddress(host); got != want || err != nil {
			t.Errorf("%q gave %q, %v", host, got, err)
		}
	}
}

func TestAskedServerIsSaved(t *testing.T) {
	const key = `a"b${C}#\`
	server := modelServer(t, key, "a", "b: c")
	getenv, path := environment(t)
	in := strings.NewReader("\n99\nurl\nnonsense\n" + server + "\r\n" + key + "\n2\n\nhello\n")
	got, err := Profile(t.Context(), getenv, in, io.Discard, true)
	want := config.Profile{Provider: "openai-compatible", BaseURL: server + "/v1", Model: "b: c", APIKey: key}
	if rest, _ := io.ReadAll(in); err != nil || !reflect.DeepEqual(got, want) || string(rest) != "hello\n" {
		t.Fatalf("got %+v, %v, and left %q", got, err, rest)
	}
	if err := save(path, config.Profile{Provider: "echo"}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("saving over the file: %v", err)
	}
	saved, err := config.Load(path)
	if err != nil || saved.Ready() != nil || !reflect.DeepEqual(saved.Profiles["default"], want) {
		t.Fatalf("saved %+v, %v", saved, err)
	}
	if info, _ := os.Stat(path); info.Mode() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestServerWithoutAListOfModelsCanBeChosen(t *testing.T) {
	wrong, server := serve(t, http.NotFound)+"/wrong", serve(t, http.NotFound)+"/v1"
	getenv, _ := environment(t)
	got, err := Profile(t.Context(), getenv, strings.NewReader("url\n"+wrong+"\n\n"+server+"\nmine\ny\nkey\nn\n"), io.Discard, true)
	if err != nil || got.BaseURL != server || got.Model != "mine" || got.APIKey != "key" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEchoOnlyWhenAskedFor(t *testing.T) {
	getenv, path := environment(t)
	if _, err := Profile(t.Context(), getenv, strings.NewReader("\n\n"), io.Discard, true); !errors.Is(err, errNoAnswer) {
		t.Errorf("with no answer: %v", err)
	}
	if got, err := Profile(t.Context(), getenv, strings.NewReader("Echo\n\n"), io.Discard, true); got.Provider != "echo" || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("echo was saved without a yes: %v", err)
	}
}

func TestInterruptEndsAQuestion(t *testing.T) {
	getenv, _ := environment(t)
	ctx, interrupt := context.WithCancel(t.Context())
	in, typing := io.Pipe()
	defer func() { _ = typing.Close() }()
	go func() {
		_, _ = io.WriteString(typing, "1")
		interrupt()
	}()
	if _, err := Profile(ctx, getenv, in, io.Discard, true); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestKeyIsTypedUnseen(t *testing.T) {
	keys, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = tty.Close(), keys.Close() }()
	seen := make(chan string, 1)
	go func() {
		screen, shown := bufio.NewReader(keys), ""
		for _, step := range [][2]string{{"name: ", "mistral\r"}, {"you type): ", "hunter2\r"}, {"[Y/n] ", "n\r"}} {
			for !strings.HasSuffix(shown, step[0]) {
				next, _, err := screen.ReadRune()
				if err != nil {
					return
				}
				shown += string(next)
			}
			_, _ = keys.WriteString(step[1])
		}
		seen <- shown
	}()
	getenv, _ := environment(t)
	got, err := Profile(t.Context(), getenv, tty, tty, true)
	if err != nil || got.APIKey != "hunter2" || got.Provider != "mistral" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if shown := <-seen; strings.Contains(shown, "hunter2") || !strings.Contains(shown, "name: mistral") {
		t.Errorf("the screen showed %q", shown)
	}
}

func TestChatGPTPointsToTheLogin(t *testing.T) {
	getenv, path := environment(t)
	var out strings.Builder
	if _, err := Profile(t.Context(), getenv, strings.NewReader("chatgpt\n\n"), &out, true); err != nil || !strings.Contains(out.String(), "paws login chatgpt") {
		t.Fatalf("said %q, %v", &out, err)
	}
	if saved, err := config.Load(path); err != nil || saved.Profiles["default"].Provider != "chatgpt" {
		t.Errorf("saved %+v, %v", saved, err)
	}
}
