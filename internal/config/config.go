// Package config reads and checks the config file.
//
// Every error about the file's content is an *Error that names the file, the line
// and the key, and repeats no value that could be a secret. Variables are filled in
// after parsing, so that they cannot add keys, and the process's environment is
// never changed.
//
// To add a section, declare its type in a file of its own, with yaml tags, and give
// it a field in Config or Bridges. Any type in the tree may have these methods:
//
//	parse(text string) error // reads a single value
//	check(at place) error    // runs in Load, once the value has been read
//	ready(at place) error    // runs in Ready; required keys belong here
//
// at.key("name").errorf(...) locates an error. A value whose variable is unset is
// left at its default, and Ready reports the variable before it calls any ready.
package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

const maxConcurrency = 10_000

// Config is the whole config file, with defaults filled in.
type Config struct {
	// DataDir is an absolute path.
	DataDir string `yaml:"data_dir"`
	// DatabaseURL names a PostgreSQL database to use instead of SQLite.
	DatabaseURL Secret   `yaml:"database_url"`
	Timezone    Timezone `yaml:"timezone"`
	Concurrency int      `yaml:"concurrency"`
	// Owners are accounts, each written as platform:id.
	Owners    IDs                `yaml:"owners"`
	Profiles  map[string]Profile `yaml:"profiles"`
	Bridges   Bridges            `yaml:"bridges"`
	Roles     Roles              `yaml:"roles"`
	Chats     Chats              `yaml:"chats"`
	Limits    Limits             `yaml:"limits"`
	Budgets   Budgets            `yaml:"budgets"`
	Sandbox   Sandbox            `yaml:"sandbox"`
	Agent     Agent              `yaml:"agent"`
	Web       Web                `yaml:"web"`
	Tasks     Tasks              `yaml:"tasks"`
	HTTP      HTTP               `yaml:"http"`
	MCP       MCP                `yaml:"mcp"`
	Hooks     Hooks              `yaml:"hooks"`
	Browser   Browser            `yaml:"browser"`
	Retention Retention          `yaml:"retention"`
	Log       Log                `yaml:"log"`

	origin *origin
	unset  []*Error
}

// Bridges holds each platform's section. A platform that is not in the file is nil.
type Bridges struct {
	Slack    *Slack    `yaml:"slack"`
	Discord  *Discord  `yaml:"discord"`
	WhatsApp *WhatsApp `yaml:"whatsapp"`
}

// Path says which file to read: the flag's, else $PAWS_CONFIG, else config.yaml in
// the user's config folder. A file that the user named has to exist.
func Path(flag string) (path string, named bool, err error) {
	if flag == "" {
		flag = os.Getenv("PAWS_CONFIG")
	}
	if flag != "" {
		path, err = absolute(flag, ".")
		return path, true, err
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", false, fmt.Errorf("find the config folder: %w; name a file with --config", err)
	}
	return filepath.Join(dir, "paws", "config.yaml"), false, nil
}

// Default is the config of a user who has no file. It has no profile.
func Default() *Config {
	return &Config{
		DataDir:     defaultDataDir(),
		Timezone:    localTimezone(),
		Concurrency: 64,
		Profiles:    map[string]Profile{},
		Log:         Log{Format: "text"},
		origin:      &origin{file: "config"},
	}
}

// Load reads the file. If there is none, the error matches fs.ErrNotExist.
func Load(path string) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	return parse(path, text)
}

func parse(path, text string) (*Config, error) {
	c := Default()
	c.origin = &origin{file: path, lines: map[string]int{"": 1}}
	root, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	d := decoder{variables: newVariables(filepath.Dir(path))}
	if err := d.decode(root, reflect.ValueOf(c).Elem(), c.top()); err != nil {
		return nil, err
	}
	c.unset = d.unset
	for _, err := range c.unset {
		if err.Key == "data_dir" {
			return nil, err
		}
	}
	return c, nil
}

// Ready reports what a running agent needs and the config lacks. Commands that only
// read the data folder do without it.
func (c *Config) Ready() error {
	var errs []error
	for _, err := range c.unset {
		errs = append(errs, err)
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	walk(reflect.ValueOf(c), c.top(), func(value any, at place) {
		if section, ok := value.(interface{ ready(place) error }); ok {
			errs = append(errs, section.ready(at))
		}
	})
	return errors.Join(errs...)
}

// Errorf returns an error located at a key such as "profiles.default.provider" or
// "owners[2]". For a key that the file lacks, it gives the line of the section.
func (c *Config) Errorf(key, format string, args ...any) error {
	return place{c.origin, key}.errorf(format, args...)
}

// Files lists the config file and the .env beside it, which need not exist. The Default config has none.
func (c *Config) Files() []string {
	file, err := filepath.Abs(c.origin.file)
	if err != nil || c.origin.lines == nil {
		return nil
	}
	return []string{file, filepath.Join(filepath.Dir(file), ".env")}
}

// Folders lists where the owner's own files are looked for: the data folder, and then the config's.
func (c *Config) Folders() []string {
	if files := c.Files(); files != nil && filepath.Dir(files[0]) != c.DataDir {
		return []string{c.DataDir, filepath.Dir(files[0])}
	}
	return []string{c.DataDir}
}

func (c *Config) top() place { return place{origin: c.origin} }

func (c *Config) check(at place) (err error) {
	if c.Concurrency < 1 || c.Concurrency > maxConcurrency {
		return at.key("concurrency").errorf("must be between 1 and %d", maxConcurrency)
	}
	if c.DataDir == "" {
		return at.key("data_dir").errorf("is needed, because there is no home folder")
	}
	if c.DataDir, err = at.key("data_dir").file(c.DataDir); err != nil {
		return err
	}
	return c.Owners.tidy(at.key("owners"), AccountID)
}

func (c *Config) ready(at place) error {
	if c.DataDir == "" {
		return at.key("data_dir").errorf("is needed, because there is no home folder")
	}
	if _, ok := c.Profiles[DefaultProfile]; !ok && c.Roles.Agent == "" {
		return at.key("profiles").key(DefaultProfile).errorf("is missing; add a profile of that name to say which model answers")
	}
	return c.checkProfileNames(at)
}

func defaultDataDir() string {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "paws")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "share", "paws")
}

// absolute reads a leading ~ as the home folder, and a relative path as below base.
func absolute(path, base string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		if !strings.HasPrefix(rest, "/") {
			return "", errors.New("~ must be followed by a slash and a name, as in ~/paws")
		}
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("expand ~: %w", err)
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}
