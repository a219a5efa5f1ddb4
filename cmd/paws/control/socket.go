package control

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

const (
	socketName = "control.sock"
	// maxAddress is the longest socket path that both Linux and macOS take.
	maxAddress = 103
)

// listen replaces any socket in the folder. The new one is made in a private folder
// and then moved, so that it is never in reach with a wider mode.
func listen(ctx context.Context, dataDir string) (listener net.Listener, err error) {
	private, err := os.MkdirTemp(dataDir, ".control-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(private) }()
	err = withShortPath(private, func(address string) (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	made := filepath.Join(private, socketName)
	if err = os.Chmod(made, 0o600); err == nil {
		err = os.Rename(made, filepath.Join(dataDir, socketName))
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func dial(ctx context.Context, dataDir string) (conn net.Conn, err error) {
	if _, err := os.Lstat(filepath.Join(dataDir, socketName)); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotRunning
	}
	err = withShortPath(dataDir, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK) {
			return ErrNotRunning
		}
		return err
	})
	return conn, err
}

// withShortPath calls use with an address of the socket in dir that the kernel accepts.
// A deep folder is reached through a symlink, which lasts for the call.
func withShortPath(dir string, use func(address string) error) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if address := filepath.Join(dir, socketName); len(address) <= maxAddress {
		return use(address)
	}
	private, err := os.MkdirTemp("/tmp", "paws-") // $TMPDIR may be deep too
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(private) }()
	link := filepath.Join(private, "data")
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}
