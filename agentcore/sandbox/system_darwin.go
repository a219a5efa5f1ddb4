package sandbox

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	searchPath = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
	locale     = "en_US.UTF-8"
	// /System as a whole would take in the data volume, and Homebrew's var holds databases.
	systemPaths = `/bin /sbin /usr/bin /usr/sbin /usr/lib /usr/libexec /usr/share
		/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer/CommandLineTools
		/Library/Frameworks /Applications/Xcode.app /private/var/select /private/var/db/timezone /private/var/db/dyld
		/private/etc/ssl/cert.pem /private/etc/ssl/openssl.cnf /private/etc/protocols /private/etc/services
		/opt/homebrew/bin /opt/homebrew/Cellar /opt/homebrew/lib /opt/homebrew/opt /opt/homebrew/share /opt/homebrew/etc/ca-certificates
		/usr/local/bin /usr/local/Cellar /usr/local/lib /usr/local/opt /usr/local/share /usr/local/etc/ca-certificates`
)

func executable() (string, error) { return os.Executable() }

func nativeMethods(wanted Tier) []*method {
	if wanted != Auto && wanted != Seatbelt {
		return nil
	}
	return []*method{{tier: Seatbelt, note: "macOS sandbox-exec; no memory limit"}}
}

func (*method) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (*method) lend(*plan) ([]*os.File, error) { return nil, nil }

func (*method) handOverStreams(int, *plan) error { return nil }

func (p *plan) prepare(chan<- outcome) (listener int, err error) {
	open, err := os.ReadDir("/dev/fd")
	if err != nil {
		return 0, err
	}
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= lineFD {
			unix.CloseOnExec(fd)
		}
	}
	if p.Tier == Seatbelt && p.Terminal {
		p.Args = slices.Insert(p.Args, 1, "-DTERMINAL="+p.TerminalName)
	}
	return 0, p.Limits.limitFiles()
}

func (*plan) confineThread() error { return nil }

func keepRoomForThreads() {}

func processTable() (table []process, err error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, info := range all {
		p := process{pid: int(info.Proc.P_pid), parent: int(info.Eproc.Ppid), threads: 1}
		p.session, _ = unix.Getsid(p.pid) // it may have ended
		table = append(table, p)
	}
	return table, err
}

func (p process) share() int64 { return p.resident }
