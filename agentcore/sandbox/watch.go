package sandbox

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// watchEvery is how often a helper adds up its processes. The kernel has no limit on
// a sum that an ordinary user can set, and no event for one.
const watchEvery = 500 * time.Millisecond

// process is a row of the system's process table.
type process struct {
	pid, parent, session int
	threads              int
	resident             int64 // bytes, with shared pages counted in full
}

// descendants lists what the helper has started. Where orphans do not come to it, their session gives them away.
func descendants(program int) ([]process, error) {
	table, err := processTable()
	children := map[int][]process{}
	self := os.Getpid()
	for _, p := range table {
		if p.session == program {
			p.parent = self
		}
		children[p.parent] = append(children[p.parent], p)
	}
	found := children[self]
	delete(children, self)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found, err
}

// watch returns when a limit is passed, or can no longer be checked. It calls settled if the program outlives the first wait.
func (l Limits) watch(r *rest, settled func()) error {
	time.Sleep(watchEvery)
	for settled(); ; time.Sleep(watchEvery) {
		all, err := descendants(r.program)
		if err != nil {
			return fmt.Errorf("its limits could not be checked: %w", err)
		}
		threads, memory := 0, int64(0)
		for _, p := range all {
			threads, memory = threads+p.threads, memory+p.resident
		}
		if threads > l.Processes {
			return ErrProcesses
		}
		if memory <= l.Memory {
			if threads == 1 {
				r.takeIfAlone()
			}
			continue
		}
		memory = 0 // the exact count is slow, so it is only made now
		for _, p := range all {
			memory += p.share()
		}
		if memory > l.Memory {
			return ErrMemory
		}
	}
}

// killAll goes round until nothing is left, since a process may fork while the table is read.
func killAll(program int, gone <-chan struct{}) {
	for {
		all, _ := descendants(program) // the next round tries again
		for _, p := range all {
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
		select {
		case <-gone:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
