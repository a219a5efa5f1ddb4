package app

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/sandboxtest"
)

func TestEverySecretIsMasked(t *testing.T) {
	const text = `
profiles: {default: {provider: openai, model: m, api_key: hush-profile}}
bridges:
  slack: {bot_token: xoxb-hush-bot, app_token: xapp-hush-app, allow: [UMEMBER1]}
  discord: {token: hush-discord.a.b, allow: ["80351110224678912"]}
http:
  listen: "127.0.0.1:0"
  api_key: hush-port-0123456789abcdef
  webhooks: {ci: {chat: "slack:C1", key: hush-webhook-0123456789abcdef}}
web: {search: {provider: brave, api_key: hush-search}}
sandbox: {secrets: {TOKEN: {value: hush-named, chats: ["slack:C1"]}}}
mcp:
  local: {command: "true", env: {A: hush-variable}, args: [--token, hush-argument]}
  far: {url: "https://mcp.example/?key=hush-query", headers: {Authorization: Bearer hush-header}}
hooks: {before_tool: [{command: "true", env: {A: hush-hook}}]}
`
	t.Setenv("GEMINI_API_KEY", "hush-unused-vendor")
	cfg := loadConfig(t, text)
	inFile := regexp.MustCompile(`(x\w+-)?hush-[\w.-]+`).FindAllString(text, -1)
	for _, secret := range inFile {
		if !slices.Contains(cfg.Secrets(), secret) { // which is all that doctor and a reload know
			t.Errorf("the config does not list %s", secret)
		}
	}
	a, err := Open(t.Context(), cfg, Offline, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	if left := a.secrets.Mask(strings.Join(inFile, " ") + " hush-unused-vendor"); strings.Contains(left, "hush") {
		t.Errorf("not masked: %s", left)
	}
}

func TestNoMountShowsWhatIsPrivate(t *testing.T) {
	home, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home, link); err != nil {
		t.Fatal(err)
	}
	cfg := loadConfig(t, "sandbox: {mounts: [{path: /usr}]}")
	t.Setenv("OH_PERSISTENCE_DIR", "")
	t.Setenv("HOME", link)
	keys := t.TempDir()
	if err := os.Symlink(keys, filepath.Join(cfg.DataDir, "credentials")); err != nil {
		t.Fatal(err)
	}
	for path, refused := range map[string]bool{
		cfg.DataDir: true, filepath.Join(cfg.DataDir, "media"): true, filepath.Dir(cfg.DataDir): true, keys: true,
		cfg.Files()[0]: true, cfg.Files()[1]: true, filepath.Dir(cfg.Files()[0]): true,
		home: true, link: true, filepath.Join(home, ".openhands", "auth"): true, // which a later login would fill
		filepath.Join(home, "notes"): false,
	} {
		cfg.Sandbox.Mounts[0].Path = path
		if _, err := newApp(cfg, Offline, io.Discard).sandboxOptions(); (err != nil) != refused {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

// A test may not write to the system's folders, so files that are there stand in for the private ones.
func TestCommandsSeeNothingPrivateInASystemFolder(t *testing.T) {
	const data, openHands, other = "/usr/bin/tac", "/usr/bin/nl", "/usr/bin/wc"
	for _, tier := range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(tier), func(t *testing.T) {
			cfg := loadConfig(t, "")
			cfg.DataDir = data
			t.Setenv("OH_PERSISTENCE_DIR", openHands)
			options, err := newApp(cfg, Offline, io.Discard).sandboxOptions()
			if err != nil || !slices.Contains(options.Hide, cfg.Files()[0]) || !slices.Contains(options.Hide, cfg.Files()[1]) {
				t.Fatalf("hides %v, %v", options.Hide, err)
			}
			options.Tier = tier
			var read strings.Builder
			script := fmt.Sprintf(`for f in %s %s %s; do head -c1 $f >/dev/null 2>&1 && echo $f; done`, data, openHands, other)
			err = sandboxtest.New(t, options).Run(t.Context(), sandbox.Cmd{Args: []string{"sh", "-c", script}, Workspace: t.TempDir(), Stdout: &read})
			if err != nil || read.String() != other+"\n" {
				t.Errorf("read %q, %v", read.String(), err)
			}
		})
	}
}

func TestAWatchGetsASecretOnlyAfterApproval(t *testing.T) {
	a := assemble(t, `
profiles: {default: {provider: echo}}
sandbox: {secrets: {TOKEN: {value: hush-named, chats: ["terminal:main"]}}}`)
	env := agentcore.Env{Workspace: t.TempDir(), Chat: "terminal:main", Owner: true, Private: true}
	writeFile(t, filepath.Join(env.Workspace, "show"), "echo $TOKEN")
	tools := place{account: terminalOwner, room: env.Chat}.agent(t, a).Tools
	watch := tools[slices.IndexFunc(tools, func(tool agentcore.Tool) bool { return tool.Spec.Name == "watch" })]
	for script, want := range map[string]bool{"sh show": false, "sh show $TOKENS": false, "echo $TOKEN": true, "sh show # TOKEN": true} {
		found, err := watch.Assess(env, fmt.Appendf(nil, `{"command":%q}`, script))
		if err != nil {
			t.Fatal(err)
		}
		output, _, err := watchScripts{a}.Run(t.Context(), env, script)
		if given, asks := strings.Contains(output, "hush"), found.Risk == agentcore.RiskHigh; err != nil || given != want || asks != want {
			t.Errorf("%s: given %t, asks %t, %v", script, given, asks, err)
		}
	}
}
