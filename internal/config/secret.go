package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// Secret is a key, token or password. Printing, logging or marshalling one hides it;
// string(s) gives its text.
type Secret string

func (Secret) String() string { return "[secret]" }

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the secret from JSON and from log/slog.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *Secret) parse(text string) error {
	if name, ok := strings.CutPrefix(text, "$"); ok && name == strings.ToUpper(name) && strings.TrimFunc(name, inVariableName) == "" {
		return errors.New("write a variable with braces, as ${NAME}")
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("holds a line break or a control character; copy it again")
	}
	*s = Secret(text)
	return nil
}

// Secrets lists every secret that the config holds now, each once, so that it can be masked.
func (c *Config) Secrets() []string {
	var secrets []string
	walk(reflect.ValueOf(c), c.top(), func(value any, _ place) {
		switch value := value.(type) {
		case *Secret:
			secrets = append(secrets, string(*value))
		case *MCPServer:
			secrets = append(secrets, value.Secrets()...)
		case *Hook:
			secrets = append(secrets, value.Env.Secrets()...)
		}
	})
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	slices.Sort(secrets)
	return slices.Compact(secrets)
}
