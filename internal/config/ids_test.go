package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// chatPlaces is a config with one chat at each key that takes one.
const chatPlaces = `profiles: {default: {provider: echo}}
chats: {%[1]q: {open: true}}
budgets: [{per: chat, id: %[1]q, period: day, usd: 1}]
web: {guests: [%[1]q]}
mcp: {notes: {command: notes, chats: [%[1]q]}}
sandbox: {terminal: {chats: [%[1]q]}, secrets: {KEY: {value: long-enough, chats: [%[1]q]}}}
http: {listen: 8790, api_key: 0123456789abcdef, webhooks: {builds: {chat: %[1]q}}}
`

func TestAChatIsReadAlikeAtEveryKey(t *testing.T) {
	for typed, want := range map[string]string{
		"whatsapp:120363041234567890@g.us":     "whatsapp:120363041234567890@g.us",
		"whatsapp:15550100001-1612345678@g.us": "whatsapp:15550100001-1612345678@g.us",
		"WhatsApp: +49 151 12345678":           "whatsapp:+4915112345678",
		"slack:c012ab3cd":                      "slack:C012AB3CD",
		"discord:<#81384788765712384>":         "discord:81384788765712384",
		"terminal:main":                        "terminal:main",
	} {
		c := load(t, write(t, fmt.Sprintf(chatPlaces, typed)))
		equal(t, c.Ready(), nil)
		got := slices.Concat(slices.Collect(maps.Keys(c.Chats)), c.Web.Guests, c.MCP["notes"].Chats, c.Sandbox.Terminal.Chats,
			c.Sandbox.Secrets["KEY"].Chats, []string{c.Budgets[0].ID, c.HTTP.Webhooks["builds"].Chat})
		if !slices.Equal(got, slices.Repeat([]string{want}, 7)) {
			t.Errorf("%s gave %q", typed, got)
		}
	}
}

func TestANameThatWouldMatchNobodyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`owners: ["slack:alice"]`:                                        "owners[0]: expected one Slack id",
		`owners: ["whatsapp:120363041234567890@g.us"]`:                   "owners[0]: expected one phone number",
		`bridges: {slack: {allow: [alice]}}`:                             "allow[0]: expected one Slack id",
		`chats: {"slack:general": {}}`:                                   "chats.slack:general: expected one Slack id",
		`chats: {"discord:general": {}}`:                                 "Copy Channel ID",
		`chats: {"slack:C012AB3CD": {}, "Slack:C012AB3CD": {}}`:          "the same chat",
		`budgets: [{per: person, id: "whatsapp:0151 12345678"}]`:         "budgets[0].id: the number must start with +",
		`budgets: [{per: chat, id: "slack:#general"}]`:                   "budgets[0].id: expected one Slack id",
		`http: {webhooks: {a: {chat: "slack:C1", person: "discord:x"}}}`: "webhooks.a.person: expected a Discord id",
	} {
		if _, err := Load(write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
