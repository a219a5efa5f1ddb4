package config

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// minKey is the length below which a key could be guessed.
const minKey = 16

// HTTP is the section http.
type HTTP struct {
	// Listen is host:port. No port is opened if it is empty.
	Listen string `yaml:"listen"`
	APIKey Secret `yaml:"api_key"`
	// Hosts are the names by which the port may be reached, besides localhost and addresses.
	Hosts []string `yaml:"hosts"`
	// Origins are the web pages that may call it, each as scheme://host[:port].
	Origins  []string           `yaml:"origins"`
	Webhooks map[string]Webhook `yaml:"webhooks"`
}

// Webhook is a chat that scripts may post into.
type Webhook struct {
	// Chat is written as platform:id.
	Chat string `yaml:"chat"`
	// Person is the account whose rights a prompt runs with. Without one, only plain text is taken.
	Person string `yaml:"person"`
	// Key opens this webhook and nothing else.
	Key Secret `yaml:"key"`
}

func (h *HTTP) check(at place) error {
	if h.Listen != "" {
		if _, err := strconv.ParseUint(h.Listen, 10, 16); err == nil {
			h.Listen = "127.0.0.1:" + h.Listen
		}
		_, port, _ := net.SplitHostPort(h.Listen)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return at.key("listen").errorf(`expected an address and a port, such as "127.0.0.1:8790"`)
		}
	}
	for i, host := range h.Hosts {
		if h.Hosts[i] = strings.ToLower(host); host == "" || strings.ContainsAny(host, ":/* ") {
			return at.key("hosts").index(i).errorf("expected one name without a port, such as paws.example.com")
		}
	}
	for i, origin := range h.Origins {
		h.Origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if u, err := url.Parse(h.Origins[i]); err != nil || u.Host == "" || h.Origins[i] != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
			return at.key("origins").index(i).errorf("expected one origin, such as https://app.example.com")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.Webhooks)) {
		if name == "" || strings.TrimFunc(name, func(r rune) bool { return r == '-' || inVariableName(r) }) != "" {
			return at.key("webhooks").key(name).errorf("a webhook's name may have only letters, digits, - and _")
		}
	}
	return nil
}

func (h *HTTP) ready(at place) error {
	if h.Listen == "" && len(h.Webhooks) > 0 {
		return at.key("listen").errorf(`is needed for webhooks; try "127.0.0.1:8790"`)
	}
	if h.Listen != "" && h.APIKey == "" {
		return at.key("api_key").errorf("is needed, because listen opens a port; make one with: openssl rand -hex 24")
	}
	return checkKey(h.APIKey, at.key("api_key"))
}

func (w *Webhook) check(at place) error {
	return cmp.Or(at.key("chat").tidy(&w.Chat, ChatID), at.key("person").tidy(&w.Person, AccountID))
}

func (w *Webhook) ready(at place) error {
	if w.Chat == "" {
		return at.key("chat").errorf("is needed, as platform:id; /whoami in the chat shows it")
	}
	return checkKey(w.Key, at.key("key"))
}

func checkKey(key Secret, at place) error {
	if key != "" && len(key) < minKey {
		return at.errorf("is too easy to guess: it needs %d characters or more; make one with: openssl rand -hex 24", minKey)
	}
	return nil
}
