package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paws/internal/config"
)

func TestRateLimitsKeepTheirDefaultsAndRefuseZero(t *testing.T) {
	load := func(limits string) (*config.Config, error) {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte("data_dir: data\nlimits: "+limits), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Load(path)
	}
	c, err := load("{member: {unlimited: true}, guest: {messages: 3}}")
	if err != nil {
		t.Fatal(err)
	}
	if member, guest := c.Limits.MemberRate(), c.Limits.GuestRate(); member.Messages != 0 || guest != (config.MessageRate{Messages: 3, Per: 5 * time.Minute}) {
		t.Errorf("members get %v, guests %v", member, guest)
	}
	for limits, key := range map[string]string{"{guest: {messages: 0}}": "limits.guest.messages", "{member: {per: 0s}}": "limits.member.per"} {
		if _, err := load(limits); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", limits, err)
		}
	}
}
