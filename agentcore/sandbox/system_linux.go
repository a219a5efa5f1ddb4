package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/go/bin:/run/current-system/sw/bin"
	locale     = "C.UTF-8"
	// Of /etc, only what programs need and what holds no secret.
	systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /nix/store /run/current-system/sw
		/etc/alternatives /etc/ld.so.cache /etc/ld-musl-* /etc/localtime /etc/os-release /etc/debian_version
		/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
		/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf
		/etc/fonts /etc/mime.types /etc/protocols /etc/services /etc/terminfo
		/etc/python3* /etc/matplotlibrc /etc/perl /etc/java* /etc/ImageMagick-* /etc/chromium.d`

	insideID = 1000 // not 0, or programs such as tar would try what only root can
	nobodyID = 65534
)

// executable holds even after an upgrade has replaced the file.
func executable() (string, error) { return "/proc/self/exe", nil }

// nativeMethods lists what might work here, the strongest first.
func nativeMethods(wanted Tier) (methods []*method) {
	abi := landlockABI()
	if wanted == Auto || wanted == Namespaces {
		note := "namespaces, Landlock and seccomp"
		if abi == 0 {
			note = "namespaces and seccomp (this kernel has no Landlock)"
		}
		if os.Geteuid() == 0 {
			// The kernel exempts root from its limit on processes, so programs should be somebody else.
			if idmap, err := rootAsNobody(); err == nil {
				methods = append(methods, &method{tier: Namespaces, note: note, idmap: idmap})
			}
			note += "; commands are root without privileges"
		}
		methods = append(methods, &method{tier: Namespaces, note: note})
	}
	if wanted == Auto || wanted == Landlock {
		note := "Landlock and seccomp only; offline; owners only; commands can see file names and change file modes outside the workspace"
		if abi < landlockScopes {
			note += ", and can signal paws"
		}
		methods = append(methods, &method{tier: Landlock, note: note})
	}
	return methods
}

func mapID(inside, host int) []syscall.SysProcIDMap {
	return []syscall.SysProcIDMap{{ContainerID: inside, HostID: host, Size: 1}}
}

// rootAsNobody returns a user namespace with which a mount shows root's files as nobody's.
func rootAsNobody() (*os.File, error) {
	holder, err := helperCommand(context.Background())
	if err != nil {
		return nil, err
	}
	line, theirs, err := newLine()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	defer line.conn.Close()
	holder.ExtraFiles = []*os.File{theirs} // it waits for a plan that never comes
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: mapID(0, nobodyID), GidMappings: mapID(0, nobodyID)}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
}

func (m *method) attributes() *syscall.SysProcAttr {
	if m.tier != Namespaces {
		return &syscall.SysProcAttr{Setsid: true}
	}
	a := &syscall.SysProcAttr{
		Setsid: true,
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		UidMappings: mapID(insideID, os.Geteuid()), GidMappings: mapID(insideID, os.Getegid()),
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_PTRACE},
	}
	if m.idmap != nil {
		a.UidMappings, a.GidMappings, a.GidMappingsEnableSetgroups = mapID(insideID, nobodyID), mapID(insideID, nobodyID), true
		a.Credential = &syscall.Credential{Uid: insideID, Gid: insideID}
	}
	return a
}

// lend opens the mounts for a helper that runs as nobody, and so could neither reach nor use them.
// The workspace stays root's on the disk.
func (m *method) lend(p *plan) (trees []*os.File, err error) {
	if m.idmap == nil {
		return nil, nil
	}
	for i := range p.Mounts {
		mount := &p.Mounts[i]
		fd, err := cloneTree(unix.AT_FDCWD, mount.Path, mount.attributes())
		if err != nil {
			return trees, err
		}
		mount.Tree = firstExtraFD + p.ExtraFiles + len(trees)
		trees = append(trees, os.NewFile(uintptr(fd), mount.Path))
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(m.idmap.Fd())})
		if err != nil && mount.Writable { // without it, what all may read can still be read
			return trees, fmt.Errorf("map the owner of %s: %w", mount.Path, err)
		}
	}
	return trees, nil
}

// handOverStreams gives nobody the pipes and the terminal, or /dev/stdout could not be opened.
func (m *method) handOverStreams(helper int, p *plan) error {
	if m.idmap == nil {
		return nil
	}
	var errs []error
	for fd := range 3 {
		path := fmt.Sprintf("/proc/%d/fd/%d", helper, fd)
		if target, _ := os.Readlink(path); p.Terminal || strings.HasPrefix(target, "pipe:") {
			errs = append(errs, os.Chown(path, nobodyID, nobodyID))
		}
	}
	return errors.Join(errs...)
}
