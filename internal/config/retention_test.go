package config

import (
	"strings"
	"testing"
)

func TestRetention(t *testing.T) {
	r := Default().Retention
	equal(t, r, Retention{})
	equal(t, r.MediaAge(), Age(30*day))
	for text, want := range map[string]Age{"90d": Age(90 * day), "12 Weeks": Age(84 * day), "6 months": Age(186 * day), "1y": Age(366 * day), "48h": Age(2 * day), "forever": 0} {
		equal(t, load(t, write(t, "retention: {media: "+text+"}")).Retention.MediaAge(), want)
	}
	for _, text := range []string{"90", "0", "0d", "6m", "-1d", "2h", "1.5d", "never", "99999999999999999d"} {
		if _, err := Load(write(t, "retention: {conversations: "+text+"}")); err == nil || !strings.Contains(err.Error(), "retention.conversations") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
