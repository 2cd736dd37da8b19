package live

import (
	"encoding/hex"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/weir-rls/weir/internal/heavy"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// A ranking covers this many minutes, and forgets one at a time.
	minutes        = 5
	ticksPerMinute = Points / minutes
	maxCallers     = 256
	// maxSamples in one tick halves the share of calls that is sampled.
	maxSamples = 1024
)

// ranking finds heavy callers in a sample of calls. It takes every
// call of light traffic, and about the same number each second of any heavier, so its lock is rarely met.
type ranking struct {
	// One call in mask+1 is sampled, and counts that many times.
	mask atomic.Uint64

	mu      sync.Mutex
	samples int
	minutes [minutes]heavy.Sketch[store.ID, Caller]
	current int
}

func (r *ranking) offer(d *engine.Decision, reason string) {
	if mask := r.mask.Load(); rand.Uint64()&mask == 0 {
		r.sample(d, reason, mask+1)
	}
}

func (r *ranking) sample(d *engine.Decision, reason string, weight uint64) {
	id, caller, known := identify(d, reason)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.samples++; r.samples > maxSamples {
		r.samples = maxSamples / 2
		r.mask.Store(r.mask.Load()<<1 | 1)
	}
	if known {
		r.minutes[r.current].Size = maxCallers
		held, _ := r.minutes[r.current].Add(id, weight)
		caller.Calls = held.Calls + weight
		*held = caller
	}
}

func (r *ranking) tick(ticks int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for spare := max(r.samples, 1); spare < maxSamples/4; spare *= 2 {
		r.mask.Store(r.mask.Load() >> 1)
	}
	r.samples = 0
	if ticks%ticksPerMinute == 0 {
		r.current = (r.current + 1) % minutes
		r.minutes[r.current] = heavy.Sketch[store.ID, Caller]{}
	}
}

func (r *ranking) top() []Caller {
	var rows []Caller
	r.mu.Lock()
	for age := range minutes {
		for id, held := range r.minutes[(r.current+1+age)%minutes].All {
			rows = append(rows, *held)
			rows[len(rows)-1].ID = hex.EncodeToString(id[:])
		}
	}
	r.mu.Unlock()
	return heaviest(rows, sharedCallers)
}
