package config

import "strings"

// Locate reads data_dir and database_url alone, so that a command can reach the running service while
// the rest of the file is wrong. All else in the result is at its default.
func Locate(path string) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		name, _, _ := strings.Cut(line, ":")
		if name = strings.Trim(strings.TrimRight(name, " "), `"'`); name == "data_dir" || name == "database_url" {
			kept.WriteString(line)
		}
	}
	return parse(path, kept.String())
}
