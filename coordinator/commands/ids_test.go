package commands

import (
	"strings"
	"testing"
)

func TestAnIDEndsBeforeThePeriod(t *testing.T) {
	for typed, want := range map[string]string{
		"@Ann Lee (12) today":      "@Ann Lee (12)",
		"@U012AB3CD today":         "@U012AB3CD",
		"+49 (0)151 12345 2027-01": "+49 (0)151 12345",
		"slack:U012AB3CD 2027-01":  "slack:U012AB3CD",
		"this month":               "",
	} {
		if got := strings.Join(leadingID(splitWords(typed)), " "); got != want {
			t.Errorf("in %q it is %q", typed, got)
		}
	}
}
