package slack

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"paws/internal/fake/fakeslack"
)

func TestDocsShowTheManifest(t *testing.T) {
	docs, err := os.ReadFile("../../docs/slack.md")
	if err != nil || !strings.Contains(string(docs), "```yaml\n"+Manifest()+"```") {
		t.Errorf("docs/slack.md differs from manifest.yaml: %v", err)
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	const most = "chat:write,users:read,im:write,im:history,im:read,mpim:history,mpim:read,channels:history,channels:read,groups:history,groups:read,files:write,reactions:write"
	for _, c := range []struct {
		bot, app, scopes string
		want             []string
	}{
		{fakeslack.BotToken, fakeslack.AppToken, most + ",files:read,commands", nil},
		{fakeslack.BotToken, "xapp-wrong", most, []string{"lacks files:read, commands:", "app_token"}},
		{"xoxb-wrong", "xapp-wrong", "", []string{"bot_token", "app_token"}},
		{fakeslack.AppToken, fakeslack.BotToken, "", []string{"bot_token"}},
	} {
		s := fakeslack.New(t)
		s.SetScopes(c.scopes)
		err := Check(t.Context(), Options{BotToken: c.bot, AppToken: c.app, APIURL: s.URL()})
		if _, sockets := s.Sockets(); (err == nil) != (c.want == nil) || sockets > 0 {
			t.Errorf("%+v: %v, with %d sockets", c, err, sockets)
		}
		for _, want := range c.want {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%q is missing from: %v", want, err)
			}
		}
	}
}
