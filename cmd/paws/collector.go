package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Between two collections the heap may grow by this share of what is in use, and by so many bytes more.
// The first keeps the peak low under load; the second spares a quiet service a collection every few messages.
const (
	growthPercent = 20
	growthBytes   = 2 << 20
)

// tuneCollector keeps the garbage collector out of the way of the start. After that it
// trades processor time under load for a heap that stays close to what is in use.
func tuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(300) // which puts the first collection at 12 MiB
	afterCollection(ctx)
	time.AfterFunc(time.Second, debug.FreeOSMemory)
}

func afterCollection(ctx context.Context) { runtime.AddCleanup(new(*byte), followHeap, ctx) }

// followHeap sets the collector's goal, after each collection until ctx ends.
func followHeap(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent + int(100*growthBytes/live[0].Value.Uint64()))
	afterCollection(ctx)
}
