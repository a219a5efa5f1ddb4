package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"paws/agentcore/sandbox/netguard"
)

// Tier is a way of confining programs.
type Tier string

// The tiers.
const (
	Auto       Tier = ""           // the strongest that works here; never Docker or Off
	Namespaces Tier = "namespaces" // Linux: namespaces, Landlock and seccomp
	Landlock   Tier = "landlock"   // Linux without namespaces; offline
	Seatbelt   Tier = "seatbelt"   // macOS
	Docker     Tier = "docker"     // a container for each program; offline
	Off        Tier = "off"        // no confinement
)

// WorkspacePath is where the tiers that have a file system of their own show the workspace.
const WorkspacePath = "/workspace"

// ErrUnavailable marks the error of a machine on which no tier works.
var ErrUnavailable = errors.New("no sandbox works here")

// Mount shows a file or folder of the host. Only Namespaces and Docker can give it another name.
type Mount struct {
	Path     string
	At       string // Path if empty
	Writable bool
}

// Unlimited lifts the limit on time or output.
const Unlimited = -1

// Limits bound a program together with all that it starts. Zero stands for the default.
type Limits struct {
	Time      time.Duration
	Memory    int64 // bytes
	Processes int   // threads count too
	Output    int64 // bytes, of Stdout and Stderr together
	FileSize  int64 // bytes, of each file
}

func (l Limits) or(other Limits) Limits {
	return Limits{
		cmp.Or(l.Time, other.Time), cmp.Or(l.Memory, other.Memory), cmp.Or(l.Processes, other.Processes),
		cmp.Or(l.Output, other.Output), cmp.Or(l.FileSize, other.FileSize),
	}
}

// Options apply to every program.
type Options struct {
	Tier Tier
	// Folder is a folder on the workspaces' file system, in which the probe runs. It is made if need be.
	Folder string
	// Hide lists what must stay unseen even if it lies in a system folder.
	Hide   []string
	Mounts []Mount
	// Optional are mounts that are left out while their path does not exist.
	Optional []Mount
	Env      []string // NAME=value
	Limits   Limits
	// Guard judges the connections of programs that ask for the network. Without it all are offline.
	Guard *netguard.Guard
	Image string // for Docker
}

// Sandbox starts programs. It is safe for concurrent use, and holds nothing running while no program does.
type Sandbox struct {
	options      Options
	probe        func() (*method, error)
	system       func() []mount
	placeholders placeholders
}

// method is one way to realise a tier.
type method struct {
	tier Tier
	note string // what it enforces
	// idmap is set if we are root and programs run as nobody. It is the user namespace that relates the two.
	idmap *os.File
}

// New returns a sandbox. It does no work until it is first used.
func New(options Options) *Sandbox {
	options.Limits = options.Limits.or(Limits{Time: time.Hour, Memory: 2 << 30, Processes: 512, Output: 64 << 20, FileSize: 8 << 30})
	s := &Sandbox{options: options}
	s.probe = sync.OnceValues(s.choose)
	s.system = sync.OnceValue(func() []mount { return systemMounts(options.Hide) })
	return s
}

// Tier returns the tier in use, or an error that wraps ErrUnavailable. The first call finds it by running a program.
func (s *Sandbox) Tier() (Tier, error) {
	m, err := s.probe()
	if err != nil {
		return Auto, err
	}
	return m.tier, nil
}

// Describe says in a line what is enforced.
func (s *Sandbox) Describe() string {
	m, err := s.probe()
	switch {
	case err != nil:
		return err.Error()
	case !m.tier.proxied():
		return m.note
	case s.options.Guard == nil:
		return m.note + "; offline"
	}
	return m.note + "; internet through the guard"
}

// Shows reports whether a path of the host, free of links, lies in the system's folders that programs see.
func (s *Sandbox) Shows(path string) bool {
	return slices.ContainsFunc(s.system(), func(m mount) bool { return Within(path, m.Path) })
}

// Has reports whether programs find a command of the host's by its name. In Docker they find none.
func (s *Sandbox) Has(name string) bool {
	if tier, err := s.Tier(); err != nil || tier == Docker {
		return false
	}
	return slices.ContainsFunc(filepath.SplitList(searchPath), func(folder string) bool {
		path, err := realPath(filepath.Join(folder, name))
		return err == nil && s.Shows(path)
	})
}

// Limits returns the limits of a program that sets none.
func (s *Sandbox) Limits() Limits { return s.options.Limits }

// Inside returns the path under which programs see a workspace.
func (s *Sandbox) Inside(workspace string) string {
	tier, _ := s.Tier()
	return tier.inside(workspace)
}

func (t Tier) inside(workspace string) string {
	if t == Namespaces || t == Docker {
		return WorkspacePath
	}
	return workspace
}

// CanProtect reports whether the tier enforces Cmd.Protect.
func (t Tier) CanProtect() bool { return t == Namespaces || t == Seatbelt }

func (t Tier) proxied() bool { return t == Namespaces || t == Seatbelt }

func (s *Sandbox) choose() (*method, error) {
	var methods []*method
	switch s.options.Tier {
	case Docker:
		methods = []*method{{tier: Docker, note: "Docker, image " + s.options.Image + "; offline; owners only"}}
	case Off:
		methods = []*method{{tier: Off, note: "OFF: commands can do all that paws can, and read its keys; owners only"}}
	default:
		methods = nativeMethods(s.options.Tier)
	}
	var failures []string
	for _, m := range methods {
		err := s.try(m)
		if err == nil {
			if failures != nil && m.tier != methods[0].tier {
				m.note += " (" + failures[len(failures)-1] + ")"
			}
			return m, nil
		}
		if m.idmap != nil {
			_ = m.idmap.Close()
		}
		failures = append(failures, fmt.Sprintf("%s failed: %v", m.tier, err))
	}
	return nil, fmt.Errorf("%w: %s", ErrUnavailable, cmp.Or(strings.Join(failures, "; "), "this system has no tier "+string(s.options.Tier)))
}

// try runs a program through the whole set-up, since only that shows what a kernel or container allows.
func (s *Sandbox) try(m *method) error {
	var output strings.Builder
	p, err := s.start(context.Background(), m, Cmd{
		Args: []string{"sh", "-c", "test -w ."}, Workspace: s.options.Folder,
		Stdout: &output, Stderr: &output, Limits: Limits{Time: 30 * time.Second, Output: 4 << 10},
	})
	if err != nil {
		return err
	}
	if err = p.Wait(); err != nil && output.Len() > 0 {
		return fmt.Errorf("%w: %.300s", err, strings.Join(strings.Fields(output.String()), " "))
	}
	return err
}
