package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"paws/cmd/paws/server"
	"paws/compat"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestManifestMatchesOurRoutes(t *testing.T) {
	m, err := compat.Pinned()
	must(t, err)
	port, err := server.Listen(server.Options{Listen: "127.0.0.1:0", Key: "unused"})
	must(t, err)
	defer port.Close()
	port.MountAPI(server.API{})
	var built []string
	for _, group := range m.Routes {
		if group.Disposition.Built() {
			built = append(built, group.Routes...)
		}
	}
	slices.Sort(built)
	if served := slices.Sorted(slices.Values(port.Patterns())); !slices.Equal(served, built) {
		t.Errorf("paws serves\n%s\nbut the manifest says\n%s", strings.Join(served, "\n"), strings.Join(built, "\n"))
	}
	if m.SDK.Version != server.UpstreamVersion {
		t.Errorf("the server claims %s, and the manifest %s", server.UpstreamVersion, m.SDK.Version)
	}
}

func TestManifestNamesRealPackages(t *testing.T) {
	m, err := compat.Pinned()
	must(t, err)
	for _, s := range m.Subsystems {
		if s.Disposition.Built() != (len(s.Packages) > 0) {
			t.Errorf("%s is %s, with the packages %v", s.Name, s.Disposition, s.Packages)
		}
		for _, pkg := range s.Packages {
			if files, _ := filepath.Glob(filepath.Join("..", pkg, "*.go")); len(files) == 0 {
				t.Errorf("%s names %s, which is no package", s.Name, pkg)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	pin := "sdk: {commit: " + strings.Repeat("a", 40) + "}\n"
	for text, want := range map[string]string{
		"sdk: {commit: 611629e69}": "full hash",
		pin + "routes: [{disposition: maybe, reason: r, routes: [GET /]}]":         "must be ported",
		pin + "routes: [{disposition: ported, routes: [GET /]}]":                   "needs a reason",
		pin + "routes: [{disposition: deferred, reason: r, routes: [GET /]}]":      "needs an until",
		pin + "routes: [{disposition: ported, reason: r, routes: [GET /, GET /]}]": "twice",
		pin + "rutes: []": "rutes",
	} {
		if _, err := compat.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestDrift(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		output, err := cmd.Output()
		must(t, err)
		return strings.TrimSpace(string(output))
	}
	commit := func(files map[string]string) string {
		for name, text := range files {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		git("add", "-A")
		git("commit", "-m", "change")
		return git("rev-parse", "HEAD")
	}
	const routers, router = "openhands-agent-server/openhands/agent_server/", "r = APIRouter(\n    prefix=\"/things\"\n)\n"
	git("init")
	pin := commit(map[string]string{
		routers + "api.py": "app.include_router(s)\n", routers + "s.py": "s = APIRouter()\n@s.websocket(\"/socket\")\n",
		routers + "r.py": router + "@r.get(\"\")\n", "sdk/llm/a.py": "1", "sdk/llm/auth/b.py": "1",
	})
	m, err := compat.Parse([]byte("sdk: {commit: \"" + pin + `"}
subsystems:
  - {name: models, disposition: deviation, reason: r, paths: [sdk/llm]}
  - {name: login, disposition: ported, reason: r, paths: [sdk/llm/auth]}
  - {name: server, disposition: ported, reason: r, paths: [openhands-agent-server]}
routes: [{disposition: ported, reason: r, routes: [GET /api/things, GET /socket]}]`))
	must(t, err)
	if d, err := m.Compare(compat.Checkout(dir), pin); err != nil || d.Undecided()+len(d.Changed) > 0 {
		t.Fatalf("the pin itself has drifted: %v\n%s", err, d)
	}

	next := commit(map[string]string{
		routers + "r.py": router + "ONE = \"/{id}\"\n@r.post(\n    ONE, status_code=201)\n", "sdk/llm/auth/b.py": "2", "sdk/llm2/new.py": "",
	})
	got, err := m.Compare(compat.Checkout(dir), "HEAD")
	must(t, err)
	want := compat.Drift{
		From: pin, To: next, Unclaimed: []string{"sdk/llm2/new.py"},
		Changed:   map[string][]string{"login (ported)": {"M sdk/llm/auth/b.py"}, "server (ported)": {"M " + routers + "r.py"}},
		NewRoutes: []string{"POST /api/things/{id}"}, GoneRoutes: []string{"GET /api/things"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if _, err := m.Compare(compat.Checkout(dir), "no-such"); err == nil || !strings.Contains(err.Error(), "no-such") {
		t.Errorf("an unknown commit gave %v", err)
	}
}
