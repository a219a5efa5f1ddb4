package config

import (
	"strings"
	"time"
)

// Browser is the section browser. A zero value stands for the default.
type Browser struct {
	Off bool `yaml:"off"`
	// Program is a path, or a name in PATH.
	Program string `yaml:"program"`
	// Members offers it to every member, and not only to those who have the terminal.
	Members bool          `yaml:"members"`
	Idle    time.Duration `yaml:"idle"`
	Timeout time.Duration `yaml:"timeout"`
	Max     int           `yaml:"max"`
}

func (b *Browser) check(at place) (err error) {
	if b.Timeout != 0 && b.Timeout < 5*time.Second {
		return at.key("timeout").errorf("must be at least 5s")
	}
	if strings.Contains(b.Program, "/") {
		b.Program, err = at.key("program").file(b.Program)
	}
	return err
}
