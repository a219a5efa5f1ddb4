package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
}

func (m mount) attributes() uint64 {
	switch {
	case m.Writable:
		return unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	case slices.Contains(devices(), m.Path): // it can still be written to, but its mode cannot be changed
		return unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
	}
	return unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY
}

// cloneTree returns a copy of what is mounted at and below a path, attached nowhere.
func cloneTree(dir int, name string, attributes uint64) (int, error) {
	fd, err := unix.OpenTree(dir, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
	if err != nil {
		return 0, fmt.Errorf("mount %s: %w", name, err)
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}); err != nil {
		_ = unix.Close(fd)
		return 0, fmt.Errorf("restrict %s: %w", name, err)
	}
	return fd, nil
}

// buildRoot replaces the file system with one that holds only what the plan lists.
func (p *plan) buildRoot() (err error) {
	mounts := slices.Concat(p.System, p.Mounts)
	for _, device := range devices() {
		mounts = append(mounts, mount{Mount: Mount{Path: device, At: device}})
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	for i, m := range mounts {
		if m.Tree == 0 && m.Link == "" {
			// A system folder that is closed to us is merely missing.
			if mounts[i].Tree, err = cloneTree(unix.AT_FDCWD, m.Path, m.attributes()); err != nil && (i >= len(p.System) || !errors.Is(err, unix.EACCES)) {
				return err
			}
		}
	}
	if err := enterEmptyRoot(); err != nil {
		return err
	}
	if err := p.furnish(); err != nil {
		return err
	}
	for _, m := range mounts {
		if err := m.attach(); err != nil {
			return fmt.Errorf("mount %s: %w", m.At, err)
		}
	}
	if err := protect(p.Protect); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func mountNew(kind, at string, flags uintptr, options string) error {
	if err := os.MkdirAll(at, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, at, kind, flags|unix.MS_NOSUID, options); err != nil {
		return fmt.Errorf("mount a %s: %w", kind, err)
	}
	return nil
}

func enterEmptyRoot() error {
	const stage = "/dev" // any folder would do, and this one always exists
	if err := mountNew("tmpfs", stage, unix.MS_NODEV, "mode=755,size=1m"); err != nil {
		return err
	}
	// The kernel grants a new /proc only while the old one can be seen.
	if err := mountNew("proc", stage+"/proc", unix.MS_RDONLY|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := os.Chdir(stage); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

// furnish adds what programs expect of any system.
func (p *plan) furnish() error {
	scratch := fmt.Sprintf("mode=1777,nr_inodes=256k,size=%d", p.Limits.Memory/2)
	return errors.Join(
		mountNew("tmpfs", "/tmp", unix.MS_NODEV, scratch),
		mountNew("tmpfs", "/dev/shm", unix.MS_NODEV, scratch),
		mountNew("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=666,max=32"),
		os.Symlink("pts/ptmx", "/dev/ptmx"), os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"), os.Symlink("fd/1", "/dev/stdout"), os.Symlink("fd/2", "/dev/stderr"),
		os.Mkdir("/etc", 0o755),
		os.WriteFile("/etc/passwd", fmt.Appendf(nil, "paws:x:%d:%[1]d:paws:/tmp:/bin/sh\nnobody:x:%d:%[2]d::/:/bin/false\n", insideID, nobodyID), 0o644),
		os.WriteFile("/etc/group", fmt.Appendf(nil, "paws:x:%d:\nnogroup:x:%d:\n", insideID, nobodyID), 0o644),
		os.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost sandbox\n::1 localhost\n"), 0o644),
		unix.Sethostname([]byte("sandbox")),
	)
}

func (m mount) attach() error {
	if err := os.MkdirAll(path.Dir(m.At), 0o755); err != nil {
		return err
	}
	if m.Link != "" {
		return os.Symlink(m.Link, m.At)
	}
	if m.Tree == 0 {
		return nil
	}
	defer unix.Close(m.Tree)
	var info unix.Stat_t
	err := unix.Fstat(m.Tree, &info)
	if err == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdir(m.At, 0o755)
	} else if err == nil {
		err = unix.Mknod(m.At, unix.S_IFREG|0o644, 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	return unix.MoveMount(m.Tree, "", unix.AT_FDCWD, m.At, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

// protect mounts each path read-only over itself. The folders above it become
// mounts too, since a mount point cannot be renamed to make way for another.
func protect(names []string) error {
	readOnly := map[string]bool{}
	var order []string
	for _, name := range names {
		parts := strings.Split(path.Clean(name), "/")
		for i := range parts {
			step := path.Join(WorkspacePath, path.Join(parts[:i+1]...))
			order, readOnly[step] = append(order, step), readOnly[step] || i == len(parts)-1
		}
	}
	slices.Sort(order)
	for _, name := range slices.Compact(order) {
		if err := pin(name, mount{Mount: Mount{Writable: !readOnly[name]}}.attributes()); err != nil {
			return fmt.Errorf("protect %s: %w", name, err)
		}
	}
	return nil
}

// pin follows no link: where the name is one, it is the link that is held in place.
func pin(name string, attributes uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	tree, err := cloneTree(fd, "", attributes)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	return unix.MoveMount(tree, "", fd, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// watchMounts ends the run if a mount goes away, as it does when its file is replaced from outside.
func watchMounts(protected []string, ends chan<- outcome) error {
	fd, err := unix.Open("/proc/self/mounts", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	for _, name := range protected { // one may have gone before the watch began
		var info unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, path.Join(WorkspacePath, name), unix.AT_SYMLINK_NOFOLLOW, 0, &info)
		if err != nil || info.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			return ErrReplaced
		}
	}
	go func() {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLPRI}}, -1)
		}
		ends <- outcome{Error: ErrReplaced.Error()}
	}()
	return nil
}

// openLoopback lets programs reach their own servers, and returns the proxy's listener if there is to be one.
func (p *plan) openLoopback() (listener int, err error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	request, _ := unix.NewIfreq("lo") // the name is short enough
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request); err != nil {
		return 0, fmt.Errorf("bring up the loopback: %w", err)
	}
	if !p.Network {
		return 0, unix.Close(fd)
	}
	return fd, errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Port: ProxyPort, Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(fd, 128))
}
