package app

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"paws/agentcore"
	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/netguard"
	"paws/agentcore/security"
	"paws/agentcore/skills"
	"paws/agentcore/tools/terminal"
	"paws/internal/config"
	"paws/subscription"
)

// sandboxParts is what the App keeps for the sandbox.
type sandboxParts struct {
	// guard is for every connection whose address the model chose.
	guard   *netguard.Guard
	sandbox *sandbox.Sandbox
	shells  *terminal.Shells
	// makeWay ends members' programs before an owner's tool replaces an instruction file.
	makeWay []func(env agentcore.Env, text string)
}

func (a *App) addSandbox() (err error) {
	if a.guard, err = newGuard(a.cfg); err != nil {
		return err
	}
	options, err := a.sandboxOptions()
	if err != nil {
		return err
	}
	a.sandbox = sandbox.New(options)
	a.shells = terminal.New(terminal.Options{
		Sandbox: a.sandbox, Secrets: a.namedSecrets, Mask: a.secrets,
		Idle: a.cfg.Sandbox.Terminal.Idle, MaxShells: a.cfg.Sandbox.Terminal.MaxShells,
	})
	a.makeWay = append(a.makeWay, a.shells.MakeWay)
	a.offer(a.mayRunCommands, func() []agentcore.Tool {
		return []agentcore.Tool{security.Shell(a.makingWay(a.shells.Tool()), a.secretNames)}
	})
	a.coordinator.OnStop(a.shells.Stop)
	a.coordinator.AddStatus(a.sandboxStatus)
	a.closers = append(a.closers, a.shells.Close)
	a.jobs = append(a.jobs, func(ctx context.Context) {
		select { // the probe starts processes, which would slow the bridges' start; a turn that needs it sooner runs it
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return
		}
		if tier, err := a.sandbox.Tier(); err != nil || tier == sandbox.Off || tier == sandbox.Landlock {
			a.log.Warn(a.sandboxStatus())
		}
	})
	return nil
}

func (a *App) sandboxStatus() string {
	status := "Sandbox: " + a.sandbox.Describe()
	if _, err := a.sandbox.Tier(); err != nil {
		status += ". The terminal is off; docs/security.md lists the remedies."
	}
	return status
}

func newGuard(cfg *config.Config) (*netguard.Guard, error) {
	guard, network := &netguard.Guard{Dial: netguard.Through(http.ProxyFromEnvironment)}, cfg.Sandbox.Network
	for _, list := range []struct {
		key   string
		texts []string
		rules *[]netguard.Rule
	}{{"allow", network.Allow, &guard.Allow}, {"deny", network.Deny, &guard.Deny}, {"only", network.Only, &guard.Only}} {
		for i, text := range list.texts {
			rule, err := netguard.ParseRule(text)
			if err != nil {
				return nil, cfg.Errorf(fmt.Sprintf("sandbox.network.%s[%d]", list.key, i), "%w", err)
			}
			*list.rules = append(*list.rules, rule)
		}
	}
	return guard, nil
}

func (a *App) sandboxOptions() (sandbox.Options, error) {
	section := a.cfg.Sandbox
	options := sandbox.Options{
		Folder: a.path("workspaces"), Hide: a.privatePaths(), Image: section.Image,
		Optional: []sandbox.Mount{{Path: a.path(skills.Folder), At: skillsPlace}},
		Limits: sandbox.Limits{
			Time: section.Limits.Time, Memory: int64(section.Limits.Memory), Processes: section.Limits.Processes,
			Output: int64(section.Limits.Output), FileSize: int64(section.Limits.FileSize),
		},
	}
	if section.Mode != "auto" {
		options.Tier = sandbox.Tier(section.Mode)
	}
	if !section.Network.Offline {
		options.Guard = a.guard
		trustCertificates(&options)
	}
	for i, m := range section.Mounts {
		key := fmt.Sprintf("sandbox.mounts[%d]", i)
		if a.holdsPrivate(m.Path) {
			return options, a.cfg.Errorf(key, "would show commands the config or the data folder, or the logins of OpenHands; mount a narrower folder")
		}
		if err := sandbox.Mount(m).Check(); err != nil {
			return options, a.cfg.Errorf(key, "%w", err)
		}
		options.Mounts = append(options.Mounts, sandbox.Mount(m))
	}
	if name := a.cfg.Timezone.String(); name != "Local" {
		options.Env = append(options.Env, "TZ="+name)
	}
	for name, value := range section.Env {
		options.Env = append(options.Env, name+"="+value)
	}
	return options, nil
}

// trustCertificates has commands trust what paws trusts, as they must behind a proxy that inspects TLS.
func trustCertificates(options *sandbox.Options) {
	path, err := filepath.EvalSymlinks(os.Getenv("SSL_CERT_FILE"))
	file := sandbox.Mount{Path: path}
	if err != nil || file.Check() != nil {
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		options.Mounts = append(options.Mounts, file)
		for _, name := range []string{"SSL_CERT_FILE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
			options.Env = append(options.Env, name+"="+path)
		}
	}
}

// privatePaths lists what no command may see. The folders in the data folder may be links to elsewhere.
func (a *App) privatePaths() []string {
	paths := append(a.cfg.Files(), a.cfg.DataDir, a.path("credentials"), a.path("workspaces"))
	if folder, err := subscription.OpenHandsFolder(); err == nil { // without a home there is none
		paths = append(paths, folder)
	}
	return paths
}

// holdsPrivate reports whether mounting a path would show any of the privatePaths.
func (a *App) holdsPrivate(path string) bool {
	return slices.ContainsFunc(a.privatePaths(), func(private string) bool { return sandbox.Overlap(path, private) })
}

func (a *App) namedSecrets(_ context.Context, env agentcore.Env) map[string]string {
	secrets := map[string]string{}
	for name, secret := range a.cfg.Sandbox.Secrets {
		if slices.Contains(secret.Chats, env.Chat) && (env.Owner || secret.Members) {
			secrets[name] = string(secret.Value)
		}
	}
	return secrets
}

func (a *App) secretNames(env agentcore.Env) []string {
	return slices.Collect(maps.Keys(a.namedSecrets(context.Background(), env)))
}

// makingWay wraps a tool that changes files: the editor, the terminal or Python. It sees to it
// that no member's command runs while an owner replaces an instruction file.
func (a *App) makingWay(tool agentcore.Tool) agentcore.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, env agentcore.Env, arguments json.RawMessage) (agentcore.Output, error) {
		var call struct{ Command, Path, Code string }
		if json.Unmarshal(arguments, &call) == nil && call.Command != "view" {
			for _, makeWay := range a.makeWay {
				makeWay(env, call.Command+"\n"+call.Path+"\n"+call.Code)
			}
		}
		return run(ctx, env, arguments)
	}
	return tool
}
