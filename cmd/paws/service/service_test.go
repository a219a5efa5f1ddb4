package service

import (
	"context"
	"encoding/xml"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// awkward has what each format gives a meaning to.
const awkward = `my 100%h $HOME ${X} <a&b> [é]*,@{x};#`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// scratchHost has a root of its own, and service managers that only note their arguments, or fail if $FAIL is set.
func scratchHost(t *testing.T, system string, uid int) (h Host, s Spec, calls func() string) {
	root := t.TempDir()
	me := Account{Name: "ann", Home: root + "/home/ann", UID: 1000}
	h = Host{OS: system, Root: root, Caller: me, Configs: me.Home + "/.config", Out: io.Discard}
	h.Caller.UID, h.Await = uid, func(context.Context, string) error { return nil }
	put(t, root+"/run/systemd/system/x", "")
	for _, name := range []string{"systemctl", "loginctl", "launchctl"} {
		put(t, root+"/bin/"+name, "#!/bin/sh\necho "+name+` "$@" >>"$CALLS"; [ -z "$FAIL" ] || { echo "$FAIL"; exit 1; }`)
	}
	t.Setenv("PATH", root+"/bin")
	t.Setenv("CALLS", root+"/calls")
	s = Spec{Program: put(t, root+"/bin/paws", ""), Account: me, Env: []string{configVariable + me.Home + "/config.yaml"}}
	return h, s, func() string {
		text, _ := os.ReadFile(root + "/calls")
		put(t, root+"/calls", "")
		return strings.ReplaceAll(strings.ReplaceAll(string(text), root, ""), "\n", "; ")
	}
}

func TestEachHostGetsItsService(t *testing.T) {
	for _, c := range []struct {
		os                string
		uid               int
		path, start, stop string
	}{
		{
			"linux", 0, "/etc/systemd/system/paws.service",
			"systemctl daemon-reload; systemctl enable paws.service; systemctl restart paws.service; ",
			"systemctl disable --now paws.service; systemctl daemon-reload; ",
		},
		{
			"linux", 1000, "/home/ann/.config/systemd/user/paws.service",
			"systemctl --user daemon-reload; systemctl --user enable paws.service; systemctl --user restart paws.service; loginctl --no-ask-password enable-linger 1000; ",
			"systemctl --user disable --now paws.service; systemctl --user daemon-reload; ",
		},
		{
			"darwin", 0, "/Library/LaunchDaemons/paws.plist",
			"launchctl enable system/paws; launchctl bootstrap system /Library/LaunchDaemons/paws.plist; ", "launchctl bootout system/paws; ",
		},
		{
			"darwin", 1000, "/home/ann/Library/LaunchAgents/paws.plist",
			"launchctl enable gui/1000/paws; launchctl bootstrap gui/1000 /home/ann/Library/LaunchAgents/paws.plist; ", "launchctl bootout gui/1000/paws; ",
		},
	} {
		h, s, calls := scratchHost(t, c.os, c.uid)
		must(t, h.Install(t.Context(), h.DefaultKind(), s, Options{}))
		if got := calls(); got != c.start || !h.has(c.path) {
			t.Errorf("%s: installing ran %s", c.path, got)
		}
		must(t, h.Uninstall(t.Context(), h.DefaultKind(), Options{}))
		must(t, h.Uninstall(t.Context(), h.DefaultKind(), Options{}))
		if got := calls(); got != c.stop || h.has(c.path) {
			t.Errorf("%s: uninstalling ran %s", c.path, got)
		}
	}
}

func TestNothingIsLostUnasked(t *testing.T) {
	h, s, calls := scratchHost(t, "linux", 1000)
	path := h.place(SystemdUser).path
	must(t, h.Install(t.Context(), SystemdUser, s, Options{}))
	must(t, h.Install(t.Context(), SystemdUser, s, Options{}))
	ours, err := os.ReadFile(path)
	must(t, err)
	for _, theirs := range []string{strings.Replace(string(ours), "RestartSec=5", "RestartSec=9", 1), string(ours) + "# mine\n", "[Service]", ""} {
		put(t, path, theirs)
		calls()
		wantError(t, h.Install(t.Context(), SystemdUser, s, Options{}), "--force")
		wantError(t, h.Uninstall(t.Context(), SystemdUser, Options{}), "--force")
		if now, err := os.ReadFile(path); err != nil || string(now) != theirs || calls() != "" {
			t.Fatalf("a refusal changed something: %v", err)
		}
	}
	must(t, h.Install(t.Context(), SystemdUser, s, Options{Force: true, FileOnly: true}))
	if now, _ := os.ReadFile(path); !slices.Equal(now, ours) || calls() != "" {
		t.Errorf("forced, and only the file: %s", now)
	}
	t.Setenv("FAIL", "no bus")
	wantError(t, h.Install(t.Context(), SystemdUser, s, Options{}), "no bus")
	wantError(t, h.Uninstall(t.Context(), SystemdUser, Options{}), "no bus")
	must(t, h.Uninstall(t.Context(), SystemdUser, Options{FileOnly: true}))
}

func TestAServiceThatDoesNotComeUpIsAnError(t *testing.T) {
	h, s, _ := scratchHost(t, "linux", 1000)
	h.Await, s.DataDir = await, t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		wantError(t, h.Install(t.Context(), SystemdUser, s, Options{}), "not come up in 30s; its log says why: journalctl --user")
	})
}

func TestRootCanWriteToItsHome(t *testing.T) {
	text, err := Render(Systemd, Spec{Program: "/bin/paws", Account: Account{Name: "root", Home: "/root"}})
	if err != nil || strings.Contains(text, "\nProtectHome=") || !strings.Contains(text, `ReadWritePaths="-/root"`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Host, *Spec){
		"sudo":                func(h *Host, _ *Spec) { h.Caller.UID = 1000 },
		"not for this system": func(h *Host, _ *Spec) { h.OS = "darwin" },
		"does not run here":   func(h *Host, _ *Spec) { must(t, os.RemoveAll(h.Root+"/run")) },
		"go run":              func(_ *Host, s *Spec) { s.Program = "/x/go-build1/exe/paws" },
		"quote":               func(_ *Host, s *Spec) { s.Program = "/it's/paws" },
		"control character":   func(_ *Host, s *Spec) { s.Env = []string{"A=1\nUser=root"} },
		"temporary folders":   func(h *Host, s *Spec) { s.Env = []string{configVariable + h.Root + "/tmp/config.yaml"} },
		"could not make":      func(h *Host, s *Spec) { s.Writable = []string{h.Root + "/srv/paws"} },
		"others than root":    func(_ *Host, s *Spec) { s.Account.UID = 0; must(t, os.Chmod(s.Program, 0o777)) },
	} {
		h, s, calls := scratchHost(t, "linux", 0)
		spoil(&h, &s)
		wantError(t, h.Install(t.Context(), Systemd, s, Options{}), want)
		if h.has("etc") || calls() != "" {
			t.Errorf("%s: something was installed", want)
		}
	}
	h, _, _ := scratchHost(t, "linux", 0)
	must(t, h.CheckPackage(Systemd))
	put(t, h.Root+"/usr/lib/systemd/system/paws.service", "")
	wantError(t, h.CheckPackage(Systemd), "enable --now")
	must(t, h.CheckPackage(SystemdUser))
}

// systemd's own parser is the judge: at the debug level it prints the unit as it understood it.
func TestSystemdReadsPathsAsText(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	folder := t.TempDir()
	value := "/" + awkward + `"q" 'q' \n\`
	s := Spec{Program: put(t, filepath.Join(folder, awkward, "paws"), ""), Account: Account{"daemon", "/home/a b", 1}, Env: []string{"A=" + value}, Writable: []string{value + "x"}}
	for kind, wants := range map[Kind][]string{
		Systemd:     {"Environment: A=" + value + "\n", "ReadWritePaths: -/home/a b -" + value + "x\n", "User: daemon\n", "ProtectSystem: strict\n"},
		SystemdUser: {"Environment: A=" + value + "\n", "ProtectSystem: no\n"},
	} {
		text, err := Render(kind, s)
		must(t, err)
		path := filepath.Join(folder, "paws.service")
		must(t, os.WriteFile(path, []byte(seal(text)), 0o644))
		verify := func(level string) string { // it also looks for the program
			cmd := exec.Command("systemd-analyze", "verify", "--man=no", path)
			cmd.Env = append(os.Environ(), "SYSTEMD_LOG_LEVEL="+level)
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%s: %v\n%s", kind, err, output)
			}
			return string(output)
		}
		if warnings := verify("info"); strings.Contains(warnings, "paws.service") {
			t.Errorf("%s: %s", kind, warnings)
		}
		output := verify("debug")
		for _, want := range wants {
			if !strings.Contains(output, want) {
				t.Errorf("%s: systemd did not read %q", kind, want)
			}
		}
	}
}

func TestPlistHoldsPathsAsText(t *testing.T) {
	text, err := Render(LaunchDaemon, Spec{Program: "/" + awkward, Account: Account{Name: "a&b", Home: "/<home>"}, Env: []string{"A=</string>=" + awkward}})
	must(t, err)
	var job struct {
		Strings   []string `xml:"dict>string"`
		Arguments []string `xml:"dict>array>string"`
		Values    []string `xml:"dict>dict>string"`
	}
	must(t, xml.Unmarshal([]byte(seal(text)), &job))
	want := []string{"paws", "a&b", "/<home>/Library/Logs/paws.log", "Interactive", "/" + awkward, "serve", "</string>=" + awkward}
	if got := slices.Concat(job.Strings, job.Arguments, job.Values); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestProfileNamesOneProgram(t *testing.T) {
	text, err := Render(AppArmor, Spec{Program: "/opt/a b/*{x,y}/paws"})
	if want := `profile paws "/opt/a b/\*\{x\,y\}/paws" flags=(unconfined) {`; err != nil || !strings.Contains(text, want) {
		t.Errorf("got %s, %v", text, err)
	}
}
