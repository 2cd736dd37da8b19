package stats

import (
	"runtime"
	"sync"
	"time"
)

// memory is a reading of the runtime that lasts a second, since each one pauses every call.
type memory struct {
	mu    sync.Mutex
	taken time.Time
	stats runtime.MemStats
}

func (m *memory) reader(field func(*runtime.MemStats) uint64) func() uint64 {
	return func() uint64 {
		m.mu.Lock()
		defer m.mu.Unlock()
		if time.Since(m.taken) >= time.Second {
			runtime.ReadMemStats(&m.stats)
			m.taken = time.Now()
		}
		return field(&m.stats)
	}
}

// addRuntimeLocked adds the stats under ratelimit.go.
func (s *Stats) addRuntimeLocked() {
	type reading = *runtime.MemStats
	const gauge, total = true, false
	shared := new(memory)
	add := func(name string, isGauge bool, field func(reading) uint64) {
		c := s.addLocked(prefix{}, "ratelimit.go."+name)
		c.gauge, c.read = isGauge, shared.reader(field)
	}
	add("alloc", gauge, func(m reading) uint64 { return m.Alloc })
	add("sys", gauge, func(m reading) uint64 { return m.Sys })
	add("heapAlloc", gauge, func(m reading) uint64 { return m.HeapAlloc })
	add("heapSys", gauge, func(m reading) uint64 { return m.HeapSys })
	add("heapIdle", gauge, func(m reading) uint64 { return m.HeapIdle })
	add("heapInuse", gauge, func(m reading) uint64 { return m.HeapInuse })
	add("heapReleased", gauge, func(m reading) uint64 { return m.HeapReleased })
	add("heapObjects", gauge, func(m reading) uint64 { return m.HeapObjects })
	add("nextGC", gauge, func(m reading) uint64 { return m.NextGC })
	add("lastGC", gauge, func(m reading) uint64 { return m.LastGC })
	add("gcCPUPercent", gauge, func(m reading) uint64 { return uint64(100 * m.GCCPUFraction) })
	add("numGoroutine", gauge, func(reading) uint64 { return uint64(runtime.NumGoroutine()) })
	add("totalAlloc", total, func(m reading) uint64 { return m.TotalAlloc })
	add("mallocs", total, func(m reading) uint64 { return m.Mallocs })
	add("frees", total, func(m reading) uint64 { return m.Frees })
	add("pauseTotalNs", total, func(m reading) uint64 { return m.PauseTotalNs })
	add("numGC", total, func(m reading) uint64 { return uint64(m.NumGC) })
}
