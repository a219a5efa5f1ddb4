package config

import (
	"errors"
	"strings"
)

// Slack is the section bridges.slack.
type Slack struct {
	BotToken Secret `yaml:"bot_token"`
	AppToken Secret `yaml:"app_token"`
	// APIURL replaces Slack's own address if it is not empty.
	APIURL string `yaml:"api_url"`
	// Allow lists the members, by id and without the platform.
	Allow IDs `yaml:"allow"`
}

func (s *Slack) check(at place) error {
	if err := s.Allow.tidy(at.key("allow"), func(id string) (string, error) { return slackID(strings.TrimPrefix(id, "slack:")) }); err != nil {
		return err
	}
	return at.key("api_url").url(s.APIURL)
}

func (s *Slack) ready(at place) error {
	switch bot, app := string(s.BotToken), string(s.AppToken); {
	case bot == "" || strings.HasPrefix(bot, "xapp-") || strings.HasPrefix(bot, "xoxp-"):
		return at.key("bot_token").errorf("needs the token that starts with xoxb-, from the Slack app's page OAuth & Permissions")
	case app == "" || strings.HasPrefix(app, "xox"):
		return at.key("app_token").errorf("needs the app-level token that starts with xapp-, from the Slack app's page Basic Information")
	}
	return nil
}

// slackID catches a name or address, which would silently match nobody. In lower case, only a digit tells an id from a name.
func slackID(typed string) (string, error) {
	id := strings.ToUpper(typed)
	if strings.TrimLeftFunc(typed, inVariableName) != "" || id != typed && !strings.ContainsAny(id, "0123456789") {
		return "", errors.New(`expected one Slack id such as U012AB3CD; a profile's menu has "Copy member ID", and /whoami shows a chat's`)
	}
	return id, nil
}
