package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// gcHeadroom is the least garbage between two collections. The live heap is a few megabytes, so by
// Go's default the collector would run dozens of times a second under load.
const gcHeadroom = 48 << 20

// tuneRuntime spaces out garbage collections and keeps the heap within a container's memory limit,
// unless GOGC and GOMEMLIMIT say how to.
func (s *server) tuneRuntime() {
	if _, err := memlimit.Set(); err != nil {
		s.log.Debug("found no memory limit to keep to", "error", err)
	}
	if os.Getenv("GOGC") == "" {
		paceCollector(s.ctx)
	}
}

// paceCollector sets the collector's target from the live heap, and again after each collection.
func paceCollector(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	// The runtime scales the heap and its roots by the percentage, and its minimum heap of 4 MiB too.
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64()+samples[1].Value.Uint64()+samples[2].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(max(100, 100*gcHeadroom/live)))
	runtime.AddCleanup(new([64]byte), paceCollector, ctx)
}
