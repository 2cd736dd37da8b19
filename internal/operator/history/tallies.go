package history

import (
	"sync"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// tallyShards times shardTallies bounds the stops that wait to be saved.
const tallyShards, shardTallies = 16, 1024

// tallies holds the stops since the last save.
type tallies [tallyShards]struct {
	sync.Mutex
	stops map[uint64]*stop
	// The shard turned stops away from missedFrom to missedUntil, unless those are zero.
	missedFrom, missedUntil algorithm.Millis
	// The padding keeps two shards off one cache line.
	_ [32]byte
}

// add counts a call. Only for the first of a tally does it call describe, which fills in what is dear to work out.
func (t *tallies) add(key uint64, seen *stop, describe func()) {
	shard := &t[key%tallyShards]
	shard.Lock()
	defer shard.Unlock()
	switch tally := shard.stops[key]; {
	case tally != nil:
		tally.extend(seen)
	case len(shard.stops) < seen.room(shardTallies):
		if describe(); shard.stops == nil {
			shard.stops = map[uint64]*stop{}
		}
		shard.stops[key] = new(*seen)
	case shard.missedFrom == 0:
		shard.missedFrom = seen.first
		fallthrough
	default:
		shard.missedUntil = max(shard.missedUntil, seen.first)
	}
}

// take empties the tallies into the buckets that they belong in.
func (t *tallies) take() map[place]*bucket {
	buckets := map[place]*bucket{}
	at := func(p place) *bucket {
		if buckets[p] == nil {
			buckets[p] = new(bucket)
		}
		return buckets[p]
	}
	for i := range t {
		shard := &t[i]
		shard.Lock()
		stops, from, until := shard.stops, shard.missedFrom, shard.missedUntil
		shard.stops, shard.missedFrom, shard.missedUntil = nil, 0, 0
		shard.Unlock()
		for _, s := range stops {
			b := at(placeOf(s.subject, s.first))
			b.stops = append(b.stops, *s)
		}
		for start := sliceAt(max(from, until-Kept)); from != 0 && start <= until; start += sliceLength {
			for number := range sliceBuckets {
				at(place{start, number}).incomplete = true
			}
		}
	}
	return buckets
}
