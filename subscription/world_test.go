package subscription_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"paws/internal/fake/fakeissuer"
	"paws/llm"
	"paws/subscription"
)

var holder = subscription.Holder{Accounts: []string{"slack:U1"}}

// world is an installation, its issuer, and a clock that a test can move.
type world struct {
	*subscription.ChatGPT
	t       *testing.T
	issuer  *fakeissuer.Server
	options subscription.Options
	ahead   atomic.Int64

	mu              sync.Mutex
	masked, notices []string
}

func newWorld(t *testing.T) *world {
	home := t.TempDir()
	w := &world{t: t, issuer: fakeissuer.New(t)}
	note := func(list *[]string, values ...string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		*list = append(*list, values...)
	}
	w.options = subscription.Options{
		Dir: filepath.Join(home, "credentials"), OpenHandsFile: filepath.Join(home, "auth", "openai_oauth.json"), Origin: w.issuer.URL,
		Secret: func(values ...string) { note(&w.masked, values...) },
		Ended:  func(_, notice string) { note(&w.notices, notice) },
		Now:    func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) },
	}
	w.ChatGPT = w.another()
	return w
}

// another shares nothing but the files, as a second process would.
func (w *world) another() *subscription.ChatGPT {
	c := subscription.NewChatGPT(w.options)
	w.t.Cleanup(func() { w.must(c.Close()) })
	return c
}

// onBothRoutes runs a test on a world that is signed in.
func onBothRoutes(t *testing.T, test func(t *testing.T, w *world)) {
	for name, signIn := range map[string]func(*world) error{"browser": (*world).browser, "device": (*world).device} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.must(signIn(w))
			test(t, w)
		})
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) pass(d time.Duration) { w.ahead.Add(int64(d)) }

func (w *world) start() *subscription.Attempt {
	w.t.Helper()
	attempt, err := w.StartBrowser(w.t.Context(), holder, false)
	w.must(err)
	return attempt
}

func (w *world) paste(attempt *subscription.Attempt, text string) error {
	w.t.Helper()
	callback, ok := subscription.FindCallback(text)
	if !ok {
		w.t.Fatalf("no callback in %q", text)
	}
	if err := attempt.Accept(callback); err != nil {
		return err
	}
	return attempt.Wait(w.t.Context())
}

func (w *world) browser() error {
	attempt := w.start()
	return w.paste(attempt, w.issuer.Consent(attempt.URL))
}

func (w *world) device() error {
	d, err := w.StartDevice(w.t.Context(), holder)
	if err != nil {
		return err
	}
	w.issuer.EnterCode()
	return w.AwaitDevice(w.t.Context(), d)
}

func (w *world) credential() llm.Credential {
	w.t.Helper()
	credential, err := w.Credential(w.t.Context())
	w.must(err)
	return credential
}

func (w *world) status() subscription.Status {
	w.t.Helper()
	status, err := w.Status()
	w.must(err)
	return status
}

// failure requires Credential to fail with a class, and no secret.
func (w *world) failure(class llm.Class) llm.Error {
	w.t.Helper()
	_, err := w.Credential(w.t.Context())
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Class != class || !failure.Unbilled {
		w.t.Fatalf("got %#v, want an unbilled failure of class %s", err, class)
	}
	w.noSecretIn(failure.Reason + failure.Remedy + failure.Detail)
	return *failure
}

// fails requires an error that names its cause, and no secret.
func (w *world) fails(err error, cause string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		w.t.Fatalf("got %v, want an error about %q", err, cause)
	}
	w.noSecretIn(err.Error())
}

func (w *world) noSecretIn(text string) {
	w.t.Helper()
	if slices.ContainsFunc(w.issuer.Secrets(), func(secret string) bool { return strings.Contains(text, secret) }) {
		w.t.Errorf("a secret is in %q", text)
	}
}

func (w *world) ownFile() string { return filepath.Join(w.options.Dir, "chatgpt.json") }

func (w *world) read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return string(data)
}

func (w *world) shared() (file map[string]any) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.read(w.options.OpenHandsFile)), &file))
	return file
}

// openHandsWrites is safe in any goroutine.
func (w *world) openHandsWrites(access, refresh string, life time.Duration) {
	data, _ := json.Marshal(map[string]any{
		"type": "oauth", "vendor": "openai", "access_token": access, "refresh_token": refresh, "expires_at": w.options.Now().Add(life).UnixMilli(),
	})
	path := w.options.OpenHandsFile
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o644)); err != nil {
		w.t.Error(err)
	}
}

func (w *world) private(path string) {
	w.t.Helper()
	for path, want := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			w.t.Errorf("%s: %v, %v; want mode %o", path, info, err, want)
		}
	}
}
