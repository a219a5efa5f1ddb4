package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync"

	"github.com/joho/godotenv"
)

// Braces end a value inside YAML's {...} and [...], so while the file is parsed,
// characters for private use stand in for those of ${NAME}.
const (
	hiddenOpen   = "\ue000"
	hiddenClose  = "\ue001"
	hiddenDollar = "\ue002"

	malformedVariable = "write a variable as ${NAME}, with letters, digits and _ only; write $${ for a literal ${"
)

// hideVariables leaves "${" only where it starts no well-formed variable.
func hideVariables(text string) string {
	text = strings.ReplaceAll(text, "$${", hiddenDollar+"{")
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name := after[:len(after)-len(strings.TrimLeftFunc(after, inVariableName))]
		if rest, closed := strings.CutPrefix(after[len(name):], "}"); closed && name != "" {
			out.WriteString(hiddenOpen + name + hiddenClose)
			text = rest
		} else {
			out.WriteString("${")
			text = after
		}
	}
}

func inVariableName(r rune) bool { return isLetter(r) || r == '_' || '0' <= r && r <= '9' }

// unsetError says why a variable has no value. It fails Ready, not Load.
type unsetError struct{ error }

// variables looks names up in the environment, then in .env, which it reads only if it must.
type variables struct {
	path string
	file func() (map[string]string, error)
}

func newVariables(dir string) variables {
	path := filepath.Join(dir, ".env")
	return variables{path, sync.OnceValues(func() (map[string]string, error) { return readDotenv(path) })}
}

// expand fills in the variables that hideVariables hid. Those in .env may refer to
// others, to the given depth.
func (v variables) expand(text string, depth int) (string, error) {
	if !strings.Contains(text, hiddenOpen) {
		return strings.ReplaceAll(text, hiddenDollar, "$"), nil
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, hiddenOpen)
		out.WriteString(strings.ReplaceAll(before, hiddenDollar, "$"))
		if !found {
			return out.String(), nil
		}
		name, rest, _ := strings.Cut(after, hiddenClose)
		value, err := v.lookup(name, depth)
		if err != nil {
			return "", err
		}
		if out.WriteString(value); out.Len() > maxFileSize {
			return "", errors.New("is larger than 1 MiB once its variables are filled in")
		}
		text = rest
	}
}

// lookup counts an empty variable as unset: it is nearly always a blank left in a template.
func (v variables) lookup(name string, depth int) (string, error) {
	if value := os.Getenv(name); strings.TrimSpace(value) != "" {
		return value, nil
	}
	file, err := v.file()
	switch {
	case err != nil:
		return "", unsetError{fmt.Errorf("${%s} is not in the environment, and .env cannot be read: %w", name, err)}
	case strings.TrimSpace(file[name]) == "":
		return "", unsetError{fmt.Errorf("${%s} has no value; set it in the environment or in %s", name, v.path)}
	case depth == 0:
		return "", unsetError{fmt.Errorf("${%s} in %s refers to itself, or through too many other variables", name, v.path)}
	}
	return v.expand(hideVariables(strings.ReplaceAll(file[name], hiddenDollar, "$")), depth-1)
}

func readDotenv(path string) (map[string]string, error) {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// godotenv would silently cut the $WORD out of a password.
	text = strings.ReplaceAll(text, "$", hiddenDollar)
	values, err := godotenv.Unmarshal(text + "\n")
	if err == nil {
		// In a template's "NAME= # your key", it takes the comment for the value.
		maps.DeleteFunc(values, func(_, value string) bool { return strings.HasPrefix(value, "# ") })
		return values, nil
	}
	// Its error quotes the file, so find the line instead.
	lines := strings.SplitAfter(text+"\n", "\n")
	line := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := godotenv.Unmarshal(strings.Join(lines[:i+1], ""))
		return err != nil
	})
	return nil, fmt.Errorf("%s:%d: expected NAME=value, with every quote closed", path, line)
}
