package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ProxyPort is where a program in the tier Namespaces finds the proxy. It is on the namespace's own loopback, so it is always free.
const ProxyPort = 3128

// plan is all that a helper is told.
type plan struct {
	Tier         Tier
	Args, Env    []string // of a name that is given twice, the last counts
	Workspace    string
	Protect      []string
	System       []mount
	Mounts       []mount // the workspace comes first
	Network      bool
	Limits       Limits
	ExtraFiles   int
	Terminal     bool
	TerminalName string
	Root         bool     // what the program writes belongs to root
	Scratch      string   // a folder of the host's that stands in for /tmp, and that the helper removes
	Finally      []string // a command that the helper runs at the end
}

type mount struct {
	Mount
	Link string // if set, At is a symbolic link to this
	Tree int    // if set, the helper's descriptor that stands for Path
}

func (s *Sandbox) plan(m *method, cmd Cmd) (*plan, error) {
	switch {
	case len(cmd.Args) == 0 || cmd.Workspace == "":
		return nil, errors.New("a sandboxed program needs arguments and a workspace")
	case len(cmd.Protect) > 0 && !m.tier.CanProtect():
		return nil, fmt.Errorf("with the sandbox in mode %s, only owners can run commands", m.tier)
	}
	if err := os.MkdirAll(cmd.Workspace, 0o700); err != nil {
		return nil, err
	}
	workspace, err := realPath(cmd.Workspace)
	if err != nil {
		return nil, err
	}
	p := &plan{
		Tier: m.tier, Args: cmd.Args, Workspace: workspace, Protect: cmd.Protect, System: s.system(),
		Network: cmd.Network && s.options.Guard != nil && m.tier.proxied(), Limits: cmd.Limits,
		ExtraFiles: len(cmd.ExtraFiles), Terminal: cmd.Terminal, Root: os.Geteuid() == 0,
		Mounts: []mount{{Mount: Mount{workspace, m.tier.inside(workspace), true}}},
	}
	if !cmd.Apart {
		present := slices.DeleteFunc(slices.Clone(s.options.Optional), func(m Mount) bool {
			_, err := os.Stat(m.Path)
			return err != nil
		})
		cmd.Mounts = slices.Concat(s.options.Mounts, present, cmd.Mounts)
	}
	for _, given := range cmd.Mounts {
		if err := given.Check(); err != nil {
			return nil, err
		}
		given.At = given.place()
		if given.Path, err = realPath(given.Path); err != nil {
			return nil, fmt.Errorf("mount %s: %w", given.At, err)
		}
		p.Mounts = append(p.Mounts, mount{Mount: given})
	}
	// An outer mount would cover an inner one that came before it.
	slices.SortStableFunc(p.Mounts[1:], func(a, b mount) int { return len(a.At) - len(b.At) })
	p.Env = slices.Concat([]string{"PATH=" + searchPath, "HOME=/tmp", "TMPDIR=/tmp", "LANG=" + locale}, s.options.Env, cmd.Env)
	if p.Network && m.tier == Namespaces {
		p.useProxy(ProxyPort)
	}
	return p, nil
}

func (m Mount) place() string { return filepath.Clean(cmp.Or(m.At, m.Path)) }

// Check refuses a place in the workspace, where a program could have left a link to steer the mount.
func (m Mount) Check() error {
	if at := m.place(); !filepath.IsAbs(at) || at == "/" || Within(at, WorkspacePath) {
		return fmt.Errorf("cannot mount at %s: it needs an absolute place outside %s", at, WorkspacePath)
	}
	return nil
}

func (p *plan) useProxy(port int) {
	env := []string{"NODE_USE_ENV_PROXY=1"}
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	for _, setting := range [][2]string{{"http_proxy", address}, {"https_proxy", address}, {"no_proxy", "localhost,127.0.0.1,::1"}} {
		env = append(env, setting[0]+"="+setting[1], strings.ToUpper(setting[0])+"="+setting[1])
	}
	p.Env = append(env, p.Env...)
}

func (p *plan) makeScratch() (err error) {
	if p.Scratch, err = os.MkdirTemp("", "paws-sandbox-"); err != nil {
		return err
	}
	if resolved, err := realPath(p.Scratch); err == nil {
		p.Scratch = resolved
	}
	for i, setting := range p.Env {
		if setting == "HOME=/tmp" || setting == "TMPDIR=/tmp" {
			p.Env[i] = strings.TrimSuffix(setting, "/tmp") + p.Scratch
		}
	}
	p.Mounts = append(p.Mounts, mount{Mount: Mount{p.Scratch, p.Scratch, true}})
	return nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Within reports whether a clean path is the folder or lies below it.
func Within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// Overlap reports whether one path is, or lies in, the other, once links are followed. Neither need exist yet.
func Overlap(a, b string) bool {
	a, b = futurePath(a), futurePath(b)
	return Within(a, b) || Within(b, a)
}

// futurePath follows the links in as much of a path as exists.
func futurePath(path string) string {
	if resolved, err := realPath(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(futurePath(parent), filepath.Base(path))
	}
	return path
}

// systemMounts lists the system's folders that exist here, less what is hidden.
func systemMounts(hide []string) (mounts []mount) {
	hide = slices.Clone(hide)
	for _, path := range hide {
		hide = append(hide, futurePath(path))
	}
	for pattern := range strings.FieldsSeq(systemPaths) {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			if resolved, err := realPath(path); err == nil {
				mounts = appendVisible(mounts, Mount{Path: resolved, At: path}, hide)
			}
		}
	}
	return mounts
}

// appendVisible shows a folder that holds something hidden entry by entry, since Landlock knows no exceptions.
func appendVisible(mounts []mount, m Mount, hide []string) []mount {
	if slices.Contains(hide, m.Path) {
		return mounts
	}
	if !slices.ContainsFunc(hide, func(hidden string) bool { return Within(hidden, m.Path) }) {
		return append(mounts, mount{Mount: m})
	}
	entries, _ := os.ReadDir(m.Path) // what we cannot list stays unseen
	for _, entry := range entries {
		inner := Mount{Path: filepath.Join(m.Path, entry.Name()), At: filepath.Join(m.At, entry.Name())}
		if link, err := os.Readlink(inner.Path); err == nil {
			mounts = append(mounts, mount{Mount: inner, Link: link})
		} else {
			mounts = appendVisible(mounts, inner, hide)
		}
	}
	return mounts
}
