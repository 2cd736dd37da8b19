package memory

import (
	"maps"
	"sync"

	"github.com/weir-rls/weir/pkg/algorithm"
)

const (
	// itemOverhead is roughly what an item takes, with its share of the map's empty places.
	itemOverhead = 128
	// evictionSample is how many items compete to stay when a shard is full.
	evictionSample = 16
	// minSweepInterval is the fewest insertions between two sweeps.
	minSweepInterval = 32
)

// item holds no pointer, so the collector need not look through a million of them.
type item struct {
	expires  algorithm.Millis
	pressure float32
	// serial orders items by when they were inserted.
	serial uint32
	// inline holds any state of fixed size. A longer one is spilled.
	inline  [24]byte
	length  uint8
	spilled bool
}

// draft is a copy of an item, to read or to change and save.
type draft struct {
	item
	// state is empty if there is no item, or it has expired.
	state []byte
	found bool
}

// shard is a bounded map of items that expire. Its callers hold the lock.
type shard[K comparable] struct {
	sync.Mutex
	items              map[K]item
	spills             map[K][]byte
	spillBytes, budget int
	inserted           uint32
	untilSweep         int
	// removed counts the deletions since the map was made.
	removed   int
	evictions uint64
}

func (s *shard[K]) load(key K, d *draft, now algorithm.Millis) {
	d.item, d.found = s.items[key]
	if d.state = d.inline[:d.length]; d.spilled {
		d.state = s.spills[key]
	}
	if d.expires <= now {
		d.state = d.state[:0]
	}
}

func (s *shard[K]) save(key K, d *draft, now algorithm.Millis) {
	if s.items == nil {
		s.items, s.spills = map[K]item{}, map[K][]byte{}
	}
	if !d.found {
		s.sweepIfDue(now)
		s.inserted++
		d.serial = s.inserted
	}
	if d.spilled {
		s.dropSpill(key)
	}
	if d.spilled = len(d.state) > len(d.inline); d.spilled {
		s.spills[key], s.spillBytes = d.state, s.spillBytes+cap(d.state)
	} else {
		d.length = uint8(copy(d.inline[:], d.state))
	}
	s.items[key] = d.item
	for len(s.items)*itemOverhead+s.spillBytes > s.budget && len(s.items) > 1 {
		s.evict(key, now)
	}
}

func (s *shard[K]) dropSpill(key K) {
	s.spillBytes -= cap(s.spills[key])
	delete(s.spills, key)
}

func (s *shard[K]) remove(key K) {
	s.dropSpill(key)
	delete(s.items, key)
	s.removed++
}

// sweepIfDue drops expired items each time the shard has doubled, so that memory follows
// the live keys at a constant cost for each insertion.
func (s *shard[K]) sweepIfDue(now algorithm.Millis) {
	if s.untilSweep--; s.untilSweep > 0 {
		return
	}
	for key, candidate := range s.items {
		if candidate.expires <= now {
			s.remove(key)
		}
	}
	// A Go map never shrinks, and under steady deletion and insertion it keeps growing.
	if s.removed > 2*len(s.items) {
		s.items, s.spills, s.removed = compact(s.items), compact(s.spills), 0
	}
	s.untilSweep = max(len(s.items), minSweepInterval)
}

func compact[K comparable, V any](old map[K]V) map[K]V {
	fresh := make(map[K]V, len(old))
	maps.Copy(fresh, old)
	return fresh
}

// evict drops the item under least pressure in a random sample. Among equals it drops the newest,
// so a flood of new keys displaces itself and not the callers who were here before it.
func (s *shard[K]) evict(spared K, now algorithm.Millis) {
	var victim K
	var weakest item
	sampled := 0
	for key, candidate := range s.items {
		if key == spared {
			continue
		}
		if candidate.expires <= now {
			s.remove(key)
			return
		}
		newer := s.inserted-candidate.serial < s.inserted-weakest.serial
		if sampled == 0 || candidate.pressure < weakest.pressure || candidate.pressure == weakest.pressure && newer {
			victim, weakest = key, candidate
		}
		if sampled++; sampled == evictionSample {
			break
		}
	}
	s.remove(victim)
	s.evictions++
}

func (s *shard[K]) stats() (items int, evictions uint64) {
	s.Lock()
	defer s.Unlock()
	return len(s.items), s.evictions
}
