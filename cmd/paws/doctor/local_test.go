package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"paws/internal/config"
)

func TestDiskLevels(t *testing.T) {
	for free, want := range map[uint64]Level{0: Fail, 63 << 20: Fail, 64 << 20: Warn, 1 << 30: OK} {
		if got := judgeDisk(free, "data"); got.Level != want || (got.Fix == "") != (want == OK) {
			t.Errorf("%d bytes gave %v", free, got)
		}
	}
}

func TestMissingMCPProgram(t *testing.T) {
	got := checkMCP(config.MCP{"here": {Command: "sh"}, "gone": {Command: "no-such-program"}, "remote": {URL: "https://example.com"}})
	if len(got) != 1 || got[0].Check != "mcp gone" {
		t.Errorf("found %v", got)
	}
}

func TestModes(t *testing.T) {
	for _, test := range []struct {
		config, data os.FileMode
		want         Level
	}{{0o600, 0o700, OK}, {0o640, 0o700, OK}, {0o644, 0o700, Warn}, {0o660, 0o700, Fail}, {0o600, 0o750, Fail}} {
		data := t.TempDir()
		path := filepath.Join(data, "config.yaml")
		if os.WriteFile(path, nil, 0o600) != nil || os.Chmod(path, test.config) != nil || os.Chmod(data, test.data) != nil {
			t.Fatal("cannot make the files")
		}
		if got := checkModes(path, data); len(got) != 1 || got[0].Level != test.want {
			t.Errorf("%v and %v gave %v", test.config, test.data, got)
		}
	}
}
