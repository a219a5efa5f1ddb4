package sandbox

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.secure_kernel"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty") (subpath "/dev/fd"))
`

// inSeatbelt turns the plan into one that runs sandbox-exec. Paths go in as parameters, so none can add a rule.
func (p *plan) inSeatbelt(proxy int) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	args := []string{"/usr/bin/sandbox-exec"}
	rule := func(action, filter, value string) {
		name := fmt.Sprint("P", len(args))
		args = append(args, "-D"+name+"="+value)
		fmt.Fprintf(&profile, "(%s (%s (param %q)))\n", action, filter, name)
	}
	for _, m := range slices.Concat(p.System, p.Mounts) {
		if m.Link == "" {
			rule("allow file-read* file-map-executable", "subpath", m.Path)
		}
		if m.Writable {
			rule("allow file-write*", "subpath", m.Path)
		}
	}
	for _, name := range p.Protect { // a later rule wins
		name = path.Clean(name)
		rule("deny file-write* file-link", "regex", "^"+regexp.QuoteMeta(p.Workspace)+"/"+anyCase(name)+"(/|$)")
		for name = path.Dir(name); name != "."; name = path.Dir(name) {
			rule("deny file-write-unlink", "literal", path.Join(p.Workspace, name))
		}
	}
	if proxy != 0 {
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", proxy)
		p.useProxy(proxy)
	}
	if p.Terminal { // the helper adds the parameter, as the terminal is not open yet
		profile.WriteString(`(allow file-read* file-write-data file-ioctl (literal (param "TERMINAL")))` + "\n")
	}
	p.Args = slices.Concat(args, []string{"-p", profile.String(), "--"}, p.Args)
}

// anyCase returns a pattern for every spelling of a name, since a Mac's disk takes them for one file.
func anyCase(name string) string {
	var pattern strings.Builder
	for _, r := range name {
		if unicode.SimpleFold(r) == r {
			pattern.WriteString(regexp.QuoteMeta(string(r)))
			continue
		}
		pattern.WriteString("(" + string(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			pattern.WriteString("|" + string(other))
		}
		pattern.WriteString(")")
	}
	return pattern.String()
}
