package config

import (
	"maps"
	"slices"
	"strings"
)

// Chats is the section chats. Its keys are written as platform:id, as /whoami shows them.
type Chats map[string]Chat

// Chat is the settings of one direct chat, group or channel.
type Chat struct {
	// Open admits anyone in the group as a guest.
	Open bool `yaml:"open"`
	// Activation is "mention", the default, or "always".
	Activation string `yaml:"activation"`
	// Profile answers here, until /model chooses another.
	Profile string `yaml:"profile"`
	// Trusted lets commands run in a group as they do in a direct chat.
	Trusted bool `yaml:"trusted"`
	// Instructions are added to the agent's system text.
	Instructions string `yaml:"instructions"`
}

func (c *Chats) check(at place) error {
	tidied := Chats{}
	for _, typed := range slices.Sorted(maps.Keys(*c)) {
		name, err := ChatID(typed)
		if err != nil {
			return at.key(typed).errorf("%w", err)
		}
		if _, twice := tidied[name]; twice {
			return at.key(typed).errorf("another key names the same chat; keep one")
		}
		tidied[name] = (*c)[typed]
	}
	*c = tidied
	return nil
}

func (c *Chat) check(at place) error {
	if c.Activation = strings.ToLower(c.Activation); !slices.Contains([]string{"", "mention", "always"}, c.Activation) {
		return at.key("activation").errorf("must be mention or always")
	}
	return nil
}
