package slack

import (
	"strings"
	"testing"

	"paws/bridges/uplink"
)

func FuzzMessage(f *testing.F) {
	f.Add(`{"user":"U1","ts":"1700000000.000100","thread_ts":"1.2","text":"<@UBOT>: <http://a|b> &amp;","files":[{"id":"F"}],"attachments":[{"is_share":true}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		var m message
		if uplink.Decode([]byte(data), &m) != nil {
			return
		}
		item := m.item("C1", "UBOT")
		if said := item.Message; said != nil && (said.Sender.Bot || said.Sender.ID == "UBOT" || item.Position <= 0) {
			t.Errorf("%s gave %+v", data, said)
		}
		if parseTS(formatTS(item.Position)) != item.Position {
			t.Errorf("%q does not survive as a position", m.TS)
		}
	})
}

func FuzzTypedText(f *testing.F) {
	f.Add("a <@UBOT> &lt; b")
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	f.Fuzz(func(t *testing.T, typed string) {
		if plain, mentioned := plainText(escape.Replace(typed), "UBOT"); plain != strings.TrimSpace(typed) || mentioned {
			t.Errorf("%q came out as %q, mentioned: %t", typed, plain, mentioned)
		}
	})
}
