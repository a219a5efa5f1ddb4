package config

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// MCP is the section mcp, keyed by each server's name.
type MCP map[string]MCPServer

// MCPServer is a program or an address.
type MCPServer struct {
	// Description is the server's line in the prompt.
	Description string `yaml:"description"`
	// Type follows from Command or URL. It is read so that other clients' configs can be pasted.
	Type    string      `yaml:"type"`
	Command string      `yaml:"command"`
	Args    []string    `yaml:"args"`
	Env     Environment `yaml:"env"`
	// Dir is absolute, and the config's folder unless it is given.
	Dir     string            `yaml:"dir"`
	URL     string            `yaml:"url"`
	Headers map[string]Secret `yaml:"headers"`

	Timeout time.Duration `yaml:"timeout"`
	Idle    time.Duration `yaml:"idle"`
	// Tools, if given, are the only ones that may be called. Those in Confirm need approval.
	Tools   Matcher `yaml:"tools"`
	Confirm Matcher `yaml:"confirm"`

	// Owners always have the server. Roles holds "member", "guest" or platform:id; the others, platform:id.
	Roles    IDs `yaml:"roles"`
	Accounts IDs `yaml:"accounts"`
	Chats    IDs `yaml:"chats"`
}

// Environment is a program's variables.
type Environment map[string]string

// List returns them as NAME=value. It is never nil, which to os/exec would mean all of ours.
func (e Environment) List() []string {
	list := []string{}
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// Secrets returns every value but paths and the usual settings, whose masking would garble ordinary text.
func (e Environment) Secrets() (secrets []string) {
	usual := []string{"PATH", "HOME", "TMPDIR", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TZ", "NODE_ENV", "NO_PROXY"}
	for name, value := range e {
		if !slices.Contains(usual, name) && !isPath(value) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// isPath says whether text names something in a folder that exists.
func isPath(text string) bool {
	if !filepath.IsAbs(text) {
		return false
	}
	if folder := filepath.Dir(text); folder != "/" {
		text = folder
	}
	_, err := os.Stat(text)
	return err == nil
}

func (e *Environment) check(at place) error {
	for _, name := range slices.Sorted(maps.Keys(*e)) {
		if name == "" || strings.TrimLeftFunc(name, inVariableName) != "" {
			return at.key(name).errorf("expected the name of a variable, such as GITHUB_TOKEN")
		}
		if value, ok := strings.CutPrefix((*e)[name], "$"); ok && value != "" && strings.TrimLeftFunc(value, inVariableName) == "" {
			return at.key(name).errorf("write a variable with braces, as ${NAME}")
		}
	}
	return nil
}

// Secrets returns what must be masked beside the headers' whole values: variables, the token
// after a header's scheme, and the keys and passwords that show as such in arguments and addresses.
func (s *MCPServer) Secrets() []string {
	secrets := s.Env.Secrets()
	for _, value := range s.Headers {
		if scheme, token, _ := strings.Cut(string(value), " "); !strings.HasSuffix(scheme, ";") {
			secrets = append(secrets, strings.TrimSpace(token))
		}
	}
	add := func(name, value string) {
		name = strings.ToLower(name)
		if slices.ContainsFunc([]string{"key", "token", "secret", "password"}, func(word string) bool { return strings.HasSuffix(name, word) }) && !isPath(value) {
			secrets = append(secrets, value)
		}
	}
	before := ""
	for _, arg := range append([]string{s.URL}, s.Args...) {
		if name, value, _ := strings.Cut(arg, "="); !strings.Contains(name, "?") {
			add(name, value)
		}
		if strings.HasPrefix(before, "-") && !strings.Contains(before, "=") {
			add(before, arg)
		}
		if u, err := url.Parse(arg); err == nil {
			password, _ := u.User.Password()
			add("password", password)
			for name, values := range u.Query() {
				add(name, values[0])
			}
		}
		before = arg
	}
	return secrets
}

func (m *MCP) check(at place) error {
	for _, name := range slices.Sorted(maps.Keys(*m)) {
		plain := strings.TrimLeftFunc(name, func(r rune) bool { return inVariableName(r) || r == '-' }) == ""
		if name == "" || !plain || len(name) > 40 || strings.Contains(name+"_", "__") {
			return at.key(name).errorf("a server's name has up to 40 letters, digits, hyphens and single underscores between them")
		}
	}
	return nil
}

func (s *MCPServer) check(at place) (err error) {
	types := []string{"stdio", "http", "streamable-http"}
	switch kind := strings.NewReplacer("_", "-", "streamablehttp", "http").Replace(strings.ToLower(s.Type)); {
	case kind == "sse":
		return at.key("type").errorf("the older SSE transport is not supported; use the server's streamable HTTP address, which often ends in /mcp")
	case kind != "" && !slices.Contains(types, kind):
		return at.key("type").errorf("unknown type; %s", Suggest(kind, types))
	case s.URL != "" && (s.Command != "" || len(s.Args)+len(s.Env) > 0 || s.Dir != ""):
		return at.key("url").errorf("goes with headers, and not with command, args, env or dir")
	case s.Command != "" && len(s.Headers) > 0:
		return at.key("headers").errorf("go with url; a command takes env")
	}
	if err := at.key("url").url(s.URL); err != nil {
		return err
	}
	for name := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return at.key("headers").errorf("expected names of headers with their values, such as Authorization: Bearer ${TOKEN}")
		}
	}
	if err := s.checkCommand(at); err != nil {
		return err
	}
	return s.checkGrant(at)
}

func (s *MCPServer) checkCommand(at place) (err error) {
	typed := s.Command
	if strings.Contains(typed, "/") {
		if s.Command, err = at.key("command").file(typed); err != nil {
			return err
		}
	}
	if _, err := os.Stat(s.Command); err != nil && strings.Contains(typed, " ") {
		return at.key("command").errorf("is the program alone; put its arguments under args, as in args: [-y, some-server]")
	}
	s.Dir, err = at.key("dir").file(s.Dir)
	return err
}

func (s *MCPServer) checkGrant(at place) error {
	return cmp.Or(s.Roles.tidy(at.key("roles"), roleID), s.Accounts.tidy(at.key("accounts"), AccountID), s.Chats.tidy(at.key("chats"), ChatID))
}

func roleID(typed string) (string, error) {
	if name := strings.TrimSuffix(strings.ToLower(typed), "s"); slices.Contains([]string{"owner", "member", "guest"}, name) {
		return name, nil
	}
	if id, err := AccountID(typed); err == nil {
		return id, nil
	}
	return "", errors.New("expected member, guest, or a platform's role such as discord:1234")
}

func (s *MCPServer) ready(at place) error {
	if s.Command == "" && s.URL == "" {
		return at.errorf("needs a command or a url")
	}
	return at.key("dir").folder(s.Dir)
}
