package config

import (
	"strings"
)

// Locate reads data_dir alone, so that a command can reach the running service while
// the rest of the file is wrong. All else in the result is at its default.
func Locate(path string) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(text) {
		if name, _, _ := strings.Cut(line, ":"); strings.Trim(strings.TrimRight(name, " "), `"'`) == "data_dir" {
			return parse(path, line)
		}
	}
	return parse(path, "")
}
