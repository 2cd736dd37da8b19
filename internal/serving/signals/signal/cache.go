package signal

import (
	"sync"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// The cache holds two generations in each shard, so at most 65,536 callers.
	cacheShards     = 64
	generationSize  = 512
	generationLasts = 10 * algorithm.Second
)

// cache holds the profiles that were changed or read lately. A miss here is one map insert. A general
// cache (otter) spent 7% of the whole call's CPU on its inserts.
type cache [cacheShards]cacheShard

type cacheShard struct {
	sync.Mutex
	young, old map[store.ID]*Profile
	bornAt     algorithm.Millis
}

// findLocked gives nil for a profile that the shard does not hold.
func (s *cacheShard) findLocked(id store.ID, now algorithm.Millis) *Profile {
	if age := now - s.bornAt; age >= generationLasts || len(s.young) >= generationSize {
		if clear(s.old); age >= 2*generationLasts {
			clear(s.young)
		}
		s.young, s.old, s.bornAt = s.old, s.young, now
	}
	if profile := s.young[id]; profile != nil {
		return profile
	}
	return s.old[id]
}

// Open gives this replica's copy of a profile, to change it. It may be empty or stale.
func (p *Profiles) Open(id store.ID, now algorithm.Millis) *Profile {
	shard := &p.cache[id.Shard(cacheShards)]
	shard.Lock()
	defer shard.Unlock()
	profile := shard.findLocked(id, now)
	if profile == nil {
		profile = &Profile{owner: p, id: id}
		profile.load(nil, now)
	}
	if shard.young == nil {
		shard.young = map[store.ID]*Profile{}
	}
	shard.young[id] = profile
	return profile
}

// view is Open for a caller who changes nothing. Unless the profile is in the cache, it is loaded into the scratch.
func (p *Profiles) view(id store.ID, now algorithm.Millis, s *scratch) *Profile {
	shard := &p.cache[id.Shard(cacheShards)]
	shard.Lock()
	profile := shard.findLocked(id, now)
	shard.Unlock()
	if profile != nil {
		return profile
	}
	s.owner, s.id = p, id
	s.load(s.buffer[:], now)
	return &s.Profile
}

// scratch is the memory for one viewed profile after another.
type scratch struct {
	Profile
	buffer [256]byte
}
