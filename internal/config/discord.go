package config

import (
	"fmt"
	"strings"
)

// Discord is the section bridges.discord.
type Discord struct {
	Token Secret `yaml:"token"`
	// APIURL replaces Discord's own address if it is not empty.
	APIURL string `yaml:"api_url"`
	// Allow lists the members, by id and without the platform.
	Allow IDs `yaml:"allow"`
	// AllowRoles lists the server roles whose holders are members.
	AllowRoles IDs `yaml:"allow_roles"`
}

func (d *Discord) check(at place) error {
	d.Token = Secret(strings.TrimPrefix(strings.TrimSpace(string(d.Token)), "Bot "))
	if err := checkDiscordIDs(d.Allow, at.key("allow"), "User"); err != nil {
		return err
	}
	if err := checkDiscordIDs(d.AllowRoles, at.key("allow_roles"), "Role"); err != nil {
		return err
	}
	return at.key("api_url").url(d.APIURL)
}

func (d *Discord) ready(at place) error {
	if d.Token == "" {
		return at.key("token").errorf("needs the token from the page Bot at https://discord.com/developers/applications")
	}
	return nil
}

func checkDiscordIDs(ids IDs, at place, kind string) error {
	return ids.tidy(at, func(id string) (string, error) { return discordID(strings.TrimPrefix(id, "discord:"), kind) })
}

// discordID unwraps a pasted mention, and catches a name, which would silently match nobody.
func discordID(typed, kind string) (string, error) {
	if id := strings.Trim(typed, "<@!&#>"); allDigits(id) {
		return id, nil
	}
	return "", fmt.Errorf(`expected a Discord id, which is all digits; turn on Developer Mode, right-click, and choose "Copy %s ID"`, kind)
}
