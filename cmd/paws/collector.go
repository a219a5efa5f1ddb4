package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"
)

// tuneCollector keeps the garbage collector out of the way of the start. After that it
// trades processor time under load for a heap that stays close to what is in use.
func tuneCollector() (stop func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	// This is never touched, so it takes no memory. It counts as heap, and so
	// spares a quiet service a collection every few messages.
	ballast := make([]byte, 8<<20)
	settled := time.AfterFunc(time.Second, func() {
		debug.SetGCPercent(20)
		debug.FreeOSMemory()
	})
	return func() {
		settled.Stop()
		runtime.KeepAlive(ballast)
	}
}
