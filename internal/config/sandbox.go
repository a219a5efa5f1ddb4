package config

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Sandbox is the section sandbox. A zero value stands for the default.
type Sandbox struct {
	Mode string `yaml:"mode"`
	// Image is the container image of mode docker.
	Image    string            `yaml:"image"`
	Network  Network           `yaml:"network"`
	Mounts   []Mount           `yaml:"mounts"`
	Env      map[string]string `yaml:"env"`
	Limits   SandboxLimits     `yaml:"limits"`
	Terminal TerminalTool      `yaml:"terminal"`
	// Secrets are keyed by the name of their variable.
	Secrets map[string]NamedSecret `yaml:"secrets"`
}

// Network narrows or widens what commands and fetched links may reach.
type Network struct {
	// Offline cuts commands off. It leaves the web tools alone.
	Offline bool `yaml:"offline"`
	Allow   IDs  `yaml:"allow"`
	Deny    IDs  `yaml:"deny"`
	Only    IDs  `yaml:"only"`
}

// Mount shows a file or folder to every chat's commands.
type Mount struct {
	Path     string `yaml:"path"`
	At       string `yaml:"at"`
	Writable bool   `yaml:"writable"`
}

// SandboxLimits bound a command with all that it starts.
type SandboxLimits struct {
	Time      time.Duration `yaml:"time"`
	Memory    ByteSize      `yaml:"memory"`
	Processes int           `yaml:"processes"`
	Output    ByteSize      `yaml:"output"`
	FileSize  ByteSize      `yaml:"file_size"`
}

// TerminalTool says which members get the terminal, and how many shells there may be.
type TerminalTool struct {
	// Accounts, Roles and Chats are each written as platform:id.
	Accounts  IDs           `yaml:"accounts"`
	Roles     IDs           `yaml:"roles"`
	Chats     IDs           `yaml:"chats"`
	Idle      time.Duration `yaml:"idle"`
	MaxShells int           `yaml:"max_shells"`
}

// NamedSecret is a value that the commands of some chats may ask for.
type NamedSecret struct {
	Value Secret `yaml:"value"`
	Chats IDs    `yaml:"chats"`
	// Members gives it to the members who have the terminal there, and not to owners alone.
	Members bool `yaml:"members"`
}

// ByteSize is a number of bytes, written with a unit.
type ByteSize int64

func (s *ByteSize) parse(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1000 || n > 1<<60 || !strings.ContainsAny(strings.ToLower(text), "kmgt") {
		return errors.New("expected a size with a unit, such as 500MB or 2GiB")
	}
	*s = ByteSize(n)
	return nil
}

func (s *Sandbox) check(at place) error {
	modes := []string{"auto", "namespaces", "landlock", "seatbelt", "docker", "off"}
	if s.Mode = strings.ToLower(s.Mode); s.Mode != "" && !slices.Contains(modes, s.Mode) {
		return at.key("mode").errorf("unknown mode; %s", Suggest(s.Mode, modes))
	}
	if (s.Mode == "docker") != (s.Image != "") {
		return at.key("image").errorf("an image and mode docker go together; name one that has bash and has been pulled")
	}
	if s.Mode == "off" && (s.Network.Offline || len(s.Mounts) > 0) {
		return at.key("mode").errorf("with the sandbox off, nothing would enforce network.offline or mounts; remove them")
	}
	for section, names := range map[string][]string{"env": slices.Sorted(maps.Keys(s.Env)), "secrets": slices.Sorted(maps.Keys(s.Secrets))} {
		for _, name := range names {
			if name == "" || name[0] >= '0' && name[0] <= '9' || strings.TrimLeftFunc(name, inVariableName) != "" {
				return at.key(section).key(name).errorf("expected the name of a variable, such as GITHUB_TOKEN")
			}
		}
	}
	return nil
}

func (l *SandboxLimits) check(at place) error {
	if l.Memory != 0 && l.Memory < 32<<20 {
		return at.key("memory").errorf("must be at least 32MiB")
	}
	if l.Processes != 0 && l.Processes < 16 {
		return at.key("processes").errorf("must be at least 16, since threads count too")
	}
	return nil
}

func (m *Mount) check(at place) (err error) {
	if m.At != "" && !filepath.IsAbs(m.At) {
		return at.key("at").errorf("expected a path that starts with /")
	}
	if m.Path != "" {
		m.Path, err = at.key("path").file(m.Path)
	}
	return err
}

func (m *Mount) ready(at place) error {
	if _, err := os.Stat(m.Path); err != nil {
		return at.key("path").errorf("needs a file or folder that exists")
	}
	return nil
}

func (t *TerminalTool) check(at place) error {
	return errors.Join(t.Accounts.tidy(at.key("accounts"), AccountID), t.Roles.tidy(at.key("roles"), AccountID), t.Chats.tidy(at.key("chats"), ChatID))
}

func (s *NamedSecret) check(at place) error { return s.Chats.tidy(at.key("chats"), ChatID) }

func (s *NamedSecret) ready(at place) error {
	if len(s.Value) < 8 {
		return at.key("value").errorf("needs at least 8 characters, or it could not be masked; put a short value under sandbox.env")
	}
	if len(s.Chats) == 0 {
		return at.key("chats").errorf("needs the chats that may use it; /whoami in a chat shows its name")
	}
	return nil
}
