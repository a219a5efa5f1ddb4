package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"paws/cmd/paws/control"
)

func (h Host) has(path string) bool {
	_, err := os.Stat(filepath.Join(h.Root, path))
	return err == nil
}

// CheckPackage refuses a service that would hide the Debian package's, or run beside it on the same data.
func (h Host) CheckPackage(kind Kind) error {
	if (kind == Systemd || kind == SystemdUser && h.Caller.Name == "paws") && h.has("usr/lib/systemd/system/paws.service") {
		return errors.New(`the package has a service of its own: after "sudo -u paws paws setup", run "sudo systemctl enable --now paws"; --force installs this one instead`)
	}
	return nil
}

// prepare refuses what could not work, and makes the folders that a service cannot make itself.
func (h Host) prepare(kind Kind, s Spec, o Options) error {
	if strings.Contains(s.Program, "/go-build") {
		return errors.New(`this binary was made by "go run" and will not last; run "go install ./cmd/paws", and then that one`)
	}
	if !o.FileOnly && (kind == Systemd || kind == SystemdUser) && !h.has("run/systemd/system") {
		return errors.New(`systemd does not run here; have your supervisor run "paws serve", or write the unit with --file-only`)
	}
	if kind == AppArmor || s.Account.UID == 0 && h.place(kind).system {
		if err := onlyRootCanReplace(s.Program, h.Root); err != nil {
			return err
		}
	}
	switch kind {
	case Systemd:
		return checkSystemPaths(s, h.Root)
	case LaunchAgent:
		return os.MkdirAll(filepath.Dir(logFile(s.Account)), 0o700)
	}
	return nil
}

// onlyRootCanReplace keeps a user from putting a program of their own where it gets root's rights.
func onlyRootCanReplace(program, top string) error {
	for path := program; path != top && path != "/"; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if owner := ownerOf(info); owner.Uid != 0 || info.Mode()&0o002 != 0 || info.Mode()&0o020 != 0 && owner.Gid != 0 {
			return fmt.Errorf(`others than root can replace %s; "sudo install" paws in /usr/local/bin, and run that one`, path)
		}
	}
	return nil
}

func checkSystemPaths(s Spec, top string) error {
	paths := append([]string{s.Program}, s.Writable...)
	if i := slices.IndexFunc(s.Env, func(v string) bool { return strings.HasPrefix(v, configVariable) }); i >= 0 {
		paths = append(paths, strings.TrimPrefix(s.Env[i], configVariable))
	}
	for _, path := range paths {
		if within(path, filepath.Join(top, "tmp")) || within(path, filepath.Join(top, "var/tmp")) {
			return fmt.Errorf("the service has temporary folders of its own, and would not see %s; move it", path)
		}
	}
	for _, folder := range s.Writable {
		if _, err := os.Stat(folder); err != nil && !within(folder, s.Account.Home) {
			return fmt.Errorf("the service could not make %s; make it, with %s as its owner", folder, s.Account.Name)
		}
	}
	return nil
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

func await(ctx context.Context, dataDir string) error {
	const patience, pause = 30 * time.Second, 100 * time.Millisecond
	for range patience / pause {
		if _, err := control.Dial(dataDir); err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("paws has not come up in %v", patience)
}

func logOf(kind Kind, a Account) string {
	switch kind {
	case Systemd:
		return "journalctl -u paws"
	case SystemdUser:
		return "journalctl --user -u paws"
	}
	return logFile(a)
}

// advise finishes an installation, and says what is left for the user.
func (h Host) advise(ctx context.Context, kind Kind, s Spec) {
	h.say(`paws runs as %s; "paws status" says how it fares. The log: %s`, s.Account.Name, logOf(kind, s.Account))
	if kind == SystemdUser {
		if run(ctx, [][]string{{"loginctl", "--no-ask-password", "enable-linger", strconv.Itoa(s.Account.UID)}}) != nil {
			h.say(`It stops when you log out, until you run "sudo loginctl enable-linger %s".`, s.Account.Name)
		} else {
			h.say("Lingering is on for your account, so it runs from boot and after you log out.")
		}
	}
	if s.Account.UID == 0 {
		h.say("An account of its own would be safer than root: see docs/install.md.")
	}
	restricted, _ := os.ReadFile(filepath.Join(h.Root, "proc/sys/kernel/apparmor_restrict_unprivileged_userns"))
	if string(restricted) == "1\n" && !h.has("etc/apparmor.d/paws") {
		h.say(`AppArmor keeps the sandbox from its strongest tier here, until you run "sudo paws service install apparmor".`)
	}
}
