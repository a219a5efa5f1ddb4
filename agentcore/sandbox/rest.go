package sandbox

import (
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Two orders to a helper, among the signals that it passes on.
const (
	orderRest syscall.Signal = -1
	orderWake syscall.Signal = -2
)

// Rest says that the program only waits for us. Once it is down to one thread, it is
// stopped until Wake. What is stopped cannot grow, so its limits need no checking meanwhile.
func (p *Process) Rest() { _ = p.line.send(orderRest) } // it may have ended

// Wake undoes Rest.
func (p *Process) Wake() { _ = p.line.send(orderWake) }

// rest is the helper's side of that. It trusts only the kernel's word that the program is stopped,
// since a program can arrange to be continued.
type rest struct {
	program int
	changed chan struct{} // the program has stopped or continued

	mu                      sync.Mutex
	wanted, caused, stopped bool
}

func (r *rest) order(wanted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.wanted = wanted; !wanted && r.caused {
		r.caused, r.stopped = false, false
		_ = unix.Kill(r.program, unix.SIGCONT)
		r.notify()
	}
}

func (r *rest) report(stopped bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = stopped
	r.notify()
}

func (r *rest) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// takeIfAlone follows a count that found nothing but the program's one thread. If the program stopped
// only during that count, which may then have missed a child, changed is ready and there is another.
func (r *rest) takeIfAlone() {
	r.mu.Lock()
	stopped := r.stopped
	if r.wanted && !stopped {
		r.caused = true
		_ = unix.Kill(r.program, unix.SIGSTOP)
	}
	if r.mu.Unlock(); stopped {
		<-r.changed
	}
}
