package config

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in the config.
type Error struct {
	File string
	Line int    // 0 if the config came from no file
	Key  string // empty if the mistake precedes every key
	Err  error
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += ":" + strconv.Itoa(e.Line)
	}
	if e.Key != "" {
		where += ": " + e.Key
	}
	return where + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// origin is a file, and the line on which each of its keys stands.
type origin struct {
	file  string
	lines map[string]int
}

// place is one key of a file, whether or not the file has it.
type place struct {
	origin *origin
	path   string
}

func (p place) key(name string) place {
	if p.path != "" {
		name = p.path + "." + name
	}
	return place{p.origin, name}
}

func (p place) index(i int) place {
	return place{p.origin, p.path + "[" + strconv.Itoa(i) + "]"}
}

func (p place) errorf(format string, args ...any) error {
	return p.errorAt(p.line(), fmt.Errorf(format, args...))
}

func (p place) errorAt(line int, err error) *Error {
	e := &Error{File: "config", Line: line, Key: p.path, Err: err}
	if p.origin != nil {
		e.File = p.origin.file
	}
	return e
}

// line is where the key stands, or else the nearest section around it.
func (p place) line() int {
	if p.origin == nil {
		return 0
	}
	for path := p.path; ; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		if line, ok := p.origin.lines[path]; ok || path == "" {
			return line
		}
	}
}

// file makes a path absolute. A relative one starts at the config file's folder.
func (p place) file(path string) (string, error) {
	path, err := absolute(path, filepath.Dir(p.origin.file))
	if err != nil {
		return "", p.errorf("%w", err)
	}
	return path, nil
}

// Suggest helps someone who wrote word, which is none of the choices: it asks whether
// they meant the nearest, or else lists them all. It never repeats the word.
func Suggest(word string, choices []string) string {
	if near := nearest(word, choices); near != "" {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}

func nearest(word string, choices []string) (best string) {
	if len(word) > maxKeyLength {
		return ""
	}
	word = strings.ToLower(word)
	limit := 2 + utf8.RuneCountInString(word)/4
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, choice)
		if len(word) >= 3 && (strings.Contains(choice, word) || strings.HasPrefix(word, choice)) {
			distance = min(distance, 1)
		}
		if distance < limit {
			best, limit = choice, distance
		}
	}
	return best
}

const maxKeyLength = 24

// looksLikeKey tells a misspelt key, which an error may repeat, from a value that
// slipped into a key's place and may be a secret.
func looksLikeKey(word string) bool {
	return word != "" && len(word) <= maxKeyLength && !strings.ContainsFunc(word, func(r rune) bool {
		return !isLetter(r) && r != '_' && r != '-' && r != ' '
	})
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
