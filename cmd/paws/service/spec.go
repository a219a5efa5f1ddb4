package service

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"paws/internal/config"
)

const configVariable = "PAWS_CONFIG="

// Account is a user of the host.
type Account struct {
	Name, Home string
	UID        int
}

// ThisHost describes the machine and the user that paws runs on and as.
func ThisHost(out io.Writer) (h Host, err error) {
	h = Host{OS: runtime.GOOS, Root: "/", Out: out, Await: await}
	me, err := user.Current() // it falls back on $USER, for accounts from a directory service
	if err != nil {
		return h, err
	}
	h.Caller = Account{Name: me.Username, UID: os.Getuid()}
	if h.Caller.Home, err = os.UserHomeDir(); err == nil {
		h.Configs, err = os.UserConfigDir()
	}
	return h, err
}

func ownerOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// Describe works out the service for a config file, and checks that it could start.
// To read the config as the service will, it gives this process the service's environment.
func (h Host) Describe(kind Kind, configPath string) (s Spec, err error) {
	if s.Program, err = program(); err != nil {
		return s, err
	}
	if kind == AppArmor {
		s.Program, err = filepath.EvalSymlinks(s.Program)
		return s, err
	}
	if s.Account, err = h.account(kind, configPath); err != nil {
		return s, err
	}
	s.Env = h.environment(s.Account, configPath)
	if err := adopt(s.Env); err != nil {
		return s, err
	}
	cfg, err := config.Load(configPath)
	if err == nil {
		err = cfg.Ready()
	}
	if err != nil {
		return s, fmt.Errorf("the service could not start: %w\nIt does not see this shell's variables; those belong in %s", err, filepath.Join(filepath.Dir(configPath), ".env"))
	}
	s.DataDir, s.Writable = cfg.DataDir, []string{cfg.DataDir}
	for _, mount := range cfg.Sandbox.Mounts {
		if mount.Writable {
			s.Writable = append(s.Writable, mount.Path)
		}
	}
	return s, nil
}

// program prefers the name on the PATH, since a package manager's link outlives the version that it leads to.
func program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if link, err := exec.LookPath("paws"); err == nil {
		if target, _ := filepath.EvalSymlinks(link); target == self {
			return link, nil
		}
	}
	return self, nil
}

// account is the caller's, or for a service of the system that of the config's owner.
func (h Host) account(kind Kind, configPath string) (Account, error) {
	info, err := os.Stat(configPath)
	if errors.Is(err, fs.ErrNotExist) {
		return Account{}, fmt.Errorf(`there is no %s; run "paws setup" first, or with sudo name your own file with --config`, configPath)
	} else if err != nil {
		return Account{}, err
	}
	uid := int(ownerOf(info).Uid)
	if uid == h.Caller.UID || !h.place(kind).system {
		return h.Caller, nil
	}
	owner, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return Account{}, fmt.Errorf("find the owner of %s: %w", configPath, err)
	}
	return Account{Name: owner.Username, Home: owner.HomeDir, UID: uid}, nil
}

// environment is what the service needs in order to behave as paws does in this shell.
func (h Host) environment(a Account, configPath string) []string {
	env := []string{configVariable + configPath, "HOME=" + a.Home}
	names := []string{"PATH", "TZ", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"}
	if a == h.Caller {
		names = append(names, "XDG_DATA_HOME")
	}
	for _, name := range names {
		value := os.Getenv(name)
		if name == "PATH" { // a relative entry would mean another folder there
			value = strings.Join(slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return !filepath.IsAbs(dir) }), ":")
		}
		if strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@") {
			h.say("%s holds a password, and all can read a service's file, so it is left out; see docs/install.md.", name)
		} else if value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// adopt keeps, of this process's variables, only those that lead to the service manager.
func adopt(env []string) error {
	for _, name := range []string{"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		if value, set := os.LookupEnv(name); set {
			env = append(slices.Clip(env), name+"="+value)
		}
	}
	os.Clearenv()
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
