package live

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// A sketch forgets one era, a minute, at a time.
	eras        = 5
	ticksPerEra = Points / eras
	eraSlots    = 256
	// maxSamples in one tick halves the share of calls that is sampled.
	maxSamples   = 1024
	shownCallers = 10
)

// sketch finds heavy callers by the Space-Saving algorithm, on a sample of calls. It takes every
// call of light traffic, and about the same number each second of any heavier, so its lock is rarely met.
type sketch struct {
	// One call in mask+1 is sampled, and counts that many times.
	mask atomic.Uint64

	mu      sync.Mutex
	samples int
	eras    [eras]era
	current int
}

type era struct {
	ids    []store.ID
	counts []uint64
	// callers holds only the calls seen since each took its slot, so that nobody is blamed for another's.
	callers []Caller
}

func (s *sketch) offer(d *engine.Decision) {
	if mask := s.mask.Load(); rand.Uint64()&mask == 0 {
		s.sample(d, mask+1)
	}
}

func (s *sketch) sample(d *engine.Decision, weight uint64) {
	id, caller, known := identify(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.samples++; s.samples > maxSamples {
		s.samples = maxSamples / 2
		s.mask.Store(s.mask.Load()<<1 | 1)
	}
	if known {
		s.eras[s.current].add(id, caller, weight)
	}
}

func (e *era) add(id store.ID, caller Caller, weight uint64) {
	at := slices.Index(e.ids, id)
	switch {
	case at >= 0:
		caller.Calls = e.callers[at].Calls
	case len(e.ids) < eraSlots:
		at = len(e.ids)
		e.ids, e.counts, e.callers = append(e.ids, id), append(e.counts, 0), append(e.callers, Caller{})
	default:
		at = slices.Index(e.counts, slices.Min(e.counts))
	}
	caller.Calls += weight
	e.ids[at], e.callers[at] = id, caller
	e.counts[at] += weight
}

func (s *sketch) tick(ticks int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for spare := max(s.samples, 1); spare < maxSamples/4; spare *= 2 {
		s.mask.Store(s.mask.Load() >> 1)
	}
	s.samples = 0
	if ticks%ticksPerEra == 0 {
		s.current = (s.current + 1) % eras
		s.eras[s.current] = era{}
	}
}

func (s *sketch) top() []Caller {
	merged := map[store.ID]Caller{}
	s.mu.Lock()
	for age := range eras {
		e := &s.eras[(s.current+1+age)%eras]
		for at, caller := range e.callers {
			caller.Calls += merged[e.ids[at]].Calls
			merged[e.ids[at]] = caller
		}
	}
	s.mu.Unlock()
	callers := slices.AppendSeq([]Caller{}, maps.Values(merged))
	slices.SortFunc(callers, func(a, b Caller) int { return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name)) })
	return callers[:min(len(callers), shownCallers)]
}
