package people

import (
	"testing"
	"time"
)

func FuzzAccount(f *testing.F) {
	for _, typed := range []string{"slack:u012ab3cd", "<@!80351110224678912>", "+49 (0)151 1234-5678", "@Ann (U012AB3CD)", "123@lid"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		for _, here := range []string{slack, discord, whatsApp} {
			account, err := ParseAccount(typed, here)
			if again, _ := ParseAccount(account, here); err == nil && again != account {
				t.Errorf("on %s, %q is %q, which is %q", here, typed, account, again)
			}
		}
	})
}

func FuzzZone(f *testing.F) {
	for _, typed := range []string{"new york", "UTC+2", "europe/berlin"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if zone, err := Zone(typed); err == nil {
			if _, err := time.LoadLocation(zone.String()); err != nil {
				t.Errorf("%q cannot be stored by its name: %v", typed, err)
			}
		}
	})
}
