// Package service has the host keep paws running, with the files of package deploy.
//
// Paths and values stay text in every format, or are refused. Unless forced, it replaces no
// file that differs, and removes none that it did not write or that was edited since.
// It never touches the config or the data.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// Kind is one of the files that can be installed.
type Kind string

// The kinds.
const (
	Systemd      Kind = "systemd"
	SystemdUser  Kind = "systemd-user"
	LaunchAgent  Kind = "launch-agent"
	LaunchDaemon Kind = "launch-daemon"
	AppArmor     Kind = "apparmor"
)

// Kinds names them all.
func Kinds() []string {
	return []string{string(Systemd), string(SystemdUser), string(LaunchAgent), string(LaunchDaemon), string(AppArmor)}
}

// Host is the machine, as the caller sees it.
type Host struct {
	OS      string // as runtime.GOOS
	Root    string // "/", or a folder that stands in for it
	Caller  Account
	Configs string // the caller's config folder
	Out     io.Writer
	// Await returns once paws runs on a data folder. A service manager reports only that the process began.
	Await func(ctx context.Context, dataDir string) error
}

// DefaultKind is the service that suits the host and the caller.
func (h Host) DefaultKind() Kind {
	switch root := h.Caller.UID == 0; {
	case h.OS == "darwin" && root:
		return LaunchDaemon
	case h.OS == "darwin":
		return LaunchAgent
	case root:
		return Systemd
	}
	return SystemdUser
}

// place is where a kind's file goes, and the commands that put it in and out of force.
type place struct {
	path, os          string
	system            bool
	start, stop, tidy [][]string
}

func (h Host) place(kind Kind) place {
	systemd := func(path string, systemctl ...string) place {
		with := func(args ...string) []string { return slices.Concat(systemctl, args) }
		return place{
			path: path, os: "linux", system: kind == Systemd,
			start: [][]string{with("daemon-reload"), with("enable", "paws.service"), with("restart", "paws.service")},
			stop:  [][]string{with("disable", "--now", "paws.service")}, tidy: [][]string{with("daemon-reload")},
		}
	}
	launchd := func(path, domain string) place {
		return place{
			path: path, os: "darwin", system: kind == LaunchDaemon,
			start: [][]string{{"launchctl", "enable", domain + "/paws"}, {"launchctl", "bootstrap", domain, path}},
			stop:  [][]string{{"launchctl", "bootout", domain + "/paws"}},
		}
	}
	switch kind {
	case Systemd:
		return systemd(filepath.Join(h.Root, "etc/systemd/system/paws.service"), "systemctl")
	case SystemdUser:
		return systemd(filepath.Join(h.Configs, "systemd/user/paws.service"), "systemctl", "--user")
	case LaunchDaemon:
		return launchd(filepath.Join(h.Root, "Library/LaunchDaemons/paws.plist"), "system")
	case LaunchAgent:
		return launchd(filepath.Join(h.Caller.Home, "Library/LaunchAgents/paws.plist"), fmt.Sprint("gui/", h.Caller.UID))
	}
	path := filepath.Join(h.Root, "etc/apparmor.d/paws")
	return place{
		path: path, os: "linux", system: true,
		start: [][]string{{"apparmor_parser", "--replace", path}}, stop: [][]string{{"apparmor_parser", "--remove", path}},
	}
}

func (h Host) usable(kind Kind) (place, error) {
	p := h.place(kind)
	if p.os != h.OS {
		return p, fmt.Errorf("%s is not for this system; --print shows its file", kind)
	} else if p.system && h.Caller.UID != 0 {
		return p, fmt.Errorf("%s belongs to root; run this with sudo", p.path)
	}
	return p, nil
}

// Options change what Install and Uninstall dare.
type Options struct {
	Force    bool // replace or remove a file that differs
	FileOnly bool // run no command of the service manager
}

// Install writes a kind's file and puts it in force.
func (h Host) Install(ctx context.Context, kind Kind, s Spec, o Options) error {
	p, err := h.usable(kind)
	if err != nil {
		return err
	}
	text, err := Render(kind, s)
	if err == nil {
		err = h.prepare(kind, s, o)
	}
	if err != nil {
		return err
	}
	existed, err := write(p.path, seal(text), o.Force)
	if err != nil {
		return err
	}
	h.say("Installed %s.", p.path)
	if o.FileOnly {
		return nil
	}
	if existed && p.os == "darwin" {
		_ = run(ctx, p.stop) // launchd reads a job only when it loads it; it may not be loaded
	}
	if err := run(ctx, p.start); err != nil {
		return fmt.Errorf("the file is in place but not in force: %w", err)
	}
	if kind == AppArmor {
		h.say("Loaded it. Restart paws, so that the sandbox tries again.")
		return nil
	}
	if err := h.Await(ctx, s.DataDir); err != nil {
		return fmt.Errorf("the service is installed, but %w; its log says why: %s", err, logOf(kind, s.Account))
	}
	h.advise(ctx, kind, s)
	return nil
}

// Uninstall takes a kind's file out of force and removes it.
func (h Host) Uninstall(ctx context.Context, kind Kind, o Options) error {
	p, err := h.usable(kind)
	if err != nil {
		return err
	}
	switch text, err := os.ReadFile(p.path); {
	case errors.Is(err, fs.ErrNotExist):
		h.say("Nothing to remove: there is no %s.", p.path)
		return nil
	case err != nil:
		return err
	case !sealed(string(text)) && !o.Force:
		return fmt.Errorf(`%s was edited, or not written by "paws service install"; --force removes it all the same`, p.path)
	}
	if o.FileOnly {
		p.stop, p.tidy = nil, nil
	}
	if err := run(ctx, p.stop); err != nil {
		return fmt.Errorf("%w; if it is not running, --file-only just removes the file", err)
	}
	if err := os.Remove(p.path); err != nil {
		return err
	}
	h.say("Removed %s. The config and the data are kept.", p.path)
	return run(ctx, p.tidy)
}

func write(path, text string, force bool) (existed bool, err error) {
	if _, err := os.Lstat(path); err == nil {
		existed = true
		if old, _ := os.ReadFile(path); string(old) == text {
			return true, nil
		} else if !force {
			return true, fmt.Errorf("%s exists and differs; compare it with what --print shows, and replace it with --force", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return existed, err
	}
	return existed, renameio.WriteFile(path, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
}

// seal ends a file with a comment by which an edit can be told.
func seal(text string) string {
	format, sum := "# %s %x\n", sha256.Sum256([]byte(text))
	if strings.HasPrefix(text, "<?xml") {
		format = "<!-- %s %x -->\n"
	}
	return text + fmt.Sprintf(format, `Written by "paws service install":`, sum[:8])
}

func sealed(text string) bool {
	return text == seal(text[:strings.LastIndex(strings.TrimSuffix(text, "\n"), "\n")+1])
}

func run(ctx context.Context, commands [][]string) error {
	for _, args := range commands {
		if output, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(strings.Join(args, " ")+": "+string(output)), err)
		}
	}
	return nil
}

func (h Host) say(format string, args ...any) { _, _ = fmt.Fprintf(h.Out, format+"\n", args...) }
