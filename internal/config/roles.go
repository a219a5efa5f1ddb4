package config

import (
	"errors"
	"maps"
	"slices"
)

// Roles is the section roles. Each names the profile that does one kind of work.
type Roles struct {
	// Agent answers in chats that have chosen no profile. It is "default" if empty.
	Agent string `yaml:"agent"`
	// Condenser summarises long conversations. If empty, the chat's own profile does.
	Condenser string `yaml:"condenser"`
	// Vision takes the turns that have a picture which the chat's profile cannot see.
	Vision string `yaml:"vision"`
	// Transcription turns voice notes into text.
	Transcription string `yaml:"transcription"`
}

// checkProfileNames reports each use of a profile that does not exist.
func (c *Config) checkProfileNames(at place) error {
	var errs []error
	known := func(at place, name string) {
		if _, ok := c.Profiles[name]; name != "" && !ok {
			errs = append(errs, at.errorf("there is no such profile; %s", Suggest(name, slices.Sorted(maps.Keys(c.Profiles)))))
		}
	}
	known(at.key("roles").key("agent"), c.Roles.Agent)
	known(at.key("roles").key("condenser"), c.Roles.Condenser)
	known(at.key("roles").key("vision"), c.Roles.Vision)
	known(at.key("roles").key("transcription"), c.Roles.Transcription)
	for _, name := range slices.Sorted(maps.Keys(c.Chats)) {
		known(at.key("chats").key(name).key("profile"), c.Chats[name].Profile)
	}
	return errors.Join(errs...)
}
