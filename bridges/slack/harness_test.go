package slack

import (
	"paws/bridges"
	"paws/internal/fake/fakeslack"
)

func newBridge(s *fakeslack.Server) *Bridge {
	b := New(Options{BotToken: fakeslack.BotToken + "\n", AppToken: fakeslack.AppToken, APIURL: s.URL()})
	b.readLag = 0
	return b
}

func texts(messages []bridges.Message, key string) (out []string) {
	for _, m := range messages {
		if m.Chat.Key() == key {
			out = append(out, m.Text)
		}
	}
	return out
}
