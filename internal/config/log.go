package config

import (
	"errors"
	"log/slog"
	"strings"
)

// Log is the section log.
type Log struct {
	Level Level `yaml:"level"`
	// Format is "text" or "json".
	Format string `yaml:"format"`
}

func (l *Log) check(at place) error {
	if l.Format = strings.ToLower(l.Format); l.Format != "text" && l.Format != "json" {
		return at.key("format").errorf("use text or json")
	}
	return nil
}

// Level is the least severe level that is logged. It is a slog.Leveler, and its zero value is info.
type Level slog.Level

// Level returns the level as log/slog names it.
func (l Level) Level() slog.Level { return slog.Level(l) }

func (l *Level) parse(text string) error {
	if strings.EqualFold(text, "warning") {
		text = "warn"
	}
	if (*slog.Level)(l).UnmarshalText([]byte(text)) != nil {
		return errors.New("use debug, info, warn or error")
	}
	return nil
}
