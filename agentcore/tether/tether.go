// Package tether starts programs of the host that do not outlive this process, even after
// kill -9. That takes in all that they start, unless it leaves their process group.
package tether

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
)

// watch leads the group. Its input ends only when we do; the second is for programs that then end by themselves.
const watch = `read -r _; trap '' TERM; kill -s TERM 0; sleep 1; kill -s KILL 0`

// Start starts cmd in a new process group. End kills the group; it must be called, and cmd must still be waited for.
func Start(cmd *exec.Cmd) (end func(), err error) {
	watcher := exec.CommandContext(context.Background(), "/bin/sh", "-c", watch)
	watcher.Dir, watcher.Env, watcher.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a watcher: %w", err)
	}
	// Until the watcher has been waited for, no other group can have its number.
	end = sync.OnceFunc(func() {
		_ = syscall.Kill(-watcher.Process.Pid, syscall.SIGKILL) // the group may be gone
		_ = watcher.Wait()
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watcher.Process.Pid}
	if err := cmd.Start(); err != nil {
		end()
		return nil, err
	}
	return end, nil
}
