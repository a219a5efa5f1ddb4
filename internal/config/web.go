package config

import "strings"

// Web is the section web.
type Web struct {
	// Search is nil if there is to be no search.
	Search *WebSearch `yaml:"search"`
	// Guests are the chats, each written as platform:id, whose guests get the web tools too.
	Guests IDs `yaml:"guests"`
}

// WebSearch names a search service.
type WebSearch struct {
	// Provider is "brave" or "searxng".
	Provider string `yaml:"provider"`
	APIKey   Secret `yaml:"api_key"`
	URL      string `yaml:"url"`
}

func (w *Web) check(at place) error { return w.Guests.tidy(at.key("guests"), ChatID) }

func (s *WebSearch) check(at place) error {
	if s.Provider = strings.ToLower(s.Provider); s.Provider != "" && s.Provider != "brave" && s.Provider != "searxng" {
		return at.key("provider").errorf("must be brave or searxng")
	}
	if strings.ContainsAny(s.URL, "?#") {
		return at.key("url").errorf("must end before the ? or #")
	}
	return at.key("url").url(s.URL)
}

func (s *WebSearch) ready(at place) error {
	switch {
	case s.Provider == "":
		return at.key("provider").errorf("is needed: brave or searxng")
	case s.Provider == "brave" && s.APIKey == "":
		return at.key("api_key").errorf("is needed for brave")
	case s.Provider == "searxng" && s.URL == "":
		return at.key("url").errorf("is needed for searxng: the address of your instance")
	case s.Provider == "searxng" && s.APIKey != "":
		return at.key("api_key").errorf("is not used by searxng; remove it")
	}
	return nil
}
