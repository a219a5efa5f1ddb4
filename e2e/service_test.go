package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestServiceInstall(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a systemd unit is installed only on Linux")
	}
	t.Parallel()
	paws := install(t)
	paws.env = append(paws.env, "USER=someone", "HTTPS_PROXY=http://me:"+paws.secret("proxy-password")+"@127.0.0.1:1", "MODEL_KEY="+paws.secret("sk-from-the-shell"))
	unit := filepath.Join(paws.home, ".config/systemd/user/paws.service")
	refused := func(want string, args ...string) {
		t.Helper()
		if r := paws.run("", append([]string{"service", "--file-only"}, args...)...); r.code == 0 || !strings.Contains(r.stderr, want) {
			t.Fatalf("%s: %+v", args, r)
		}
	}
	refused("paws setup", "install", "systemd-user")
	refused("takes one of: systemd", "install", "upstart")

	paws.set("profiles.default", `{provider: openai-compatible, base_url: "http://127.0.0.1:1/v1", model: m, api_key: "${MODEL_KEY}"}`)
	refused("MODEL_KEY", "install", "systemd-user") // the service would not have the shell's variables
	paws.write(filepath.Join(paws.home, ".env"), "MODEL_KEY=sk-from-the-shell\n")
	printed := paws.output("", "service", "install", "systemd-user", "--print")
	if _, err := os.Stat(unit); err == nil || !strings.Contains(printed, `Environment="PAWS_CONFIG=`+paws.home+`/config.yaml"`) {
		t.Fatalf("--print wrote the file, or printed:\n%s", printed)
	}

	paws.output("", "service", "install", "systemd-user", "--file-only")
	if !strings.HasPrefix(paws.read(unit), printed) {
		t.Errorf("installed:\n%s", paws.read(unit))
	}
	paws.write(unit, paws.read(unit)+"# mine\n")
	refused("--force", "install", "systemd-user")
	refused("--force", "uninstall", "systemd-user")
	paws.output("", "service", "uninstall", "systemd-user", "--file-only", "--force")
	if _, err := os.Stat(unit); err == nil {
		t.Error("the unit is still there")
	}
}
