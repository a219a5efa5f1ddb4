package config

import "time"

// Tasks is the section tasks. What is not given is 0, which stands for the default.
type Tasks struct {
	PerMember     int           `yaml:"per_member"`
	Failures      int           `yaml:"failures"`
	Grace         time.Duration `yaml:"grace"`
	Timeout       time.Duration `yaml:"timeout"`
	ScriptTimeout time.Duration `yaml:"script_timeout"`
}

func (t *Tasks) check(at place) error {
	for _, limit := range []struct {
		key   string
		value time.Duration
	}{{"grace", t.Grace}, {"timeout", t.Timeout}, {"script_timeout", t.ScriptTimeout}} {
		if limit.value != 0 && (limit.value < time.Second || limit.value > 7*24*time.Hour) {
			return at.key(limit.key).errorf("must be between 1s and 168h")
		}
	}
	return nil
}
