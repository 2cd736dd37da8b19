package signal

import (
	"slices"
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

// cache keeps the profiles that were used lately. Most look-ups of a busy site miss, and a miss here
// is one map insert. A general cache (otter) spent 7% of the whole call's CPU on its inserts.
type cache [cacheShards]struct {
	sync.Mutex
	young, old map[store.ID]*Profile
	bornAt     algorithm.Millis
}

// Cached gives this replica's copy of a profile, which may be empty or stale, without waiting for the store.
func (p *Profiles) Cached(id store.ID, now algorithm.Millis) *Profile {
	shard := &p.cache[id.Shard(cacheShards)]
	shard.Lock()
	defer shard.Unlock()
	if age := now - shard.bornAt; age >= generationLasts || len(shard.young) >= generationSize {
		if clear(shard.old); age >= 2*generationLasts {
			clear(shard.young)
		}
		shard.young, shard.old, shard.bornAt = shard.old, shard.young, now
	}
	if shard.young == nil {
		shard.young = map[store.ID]*Profile{}
	}
	profile := shard.young[id]
	if profile == nil {
		if profile = shard.old[id]; profile == nil {
			profile = &Profile{owner: p, name: recordName("caller", id)}
			profile.parts = slices.Grow(profile.inline[:0], len(p.kinds))[:len(p.kinds)]
		}
		shard.young[id] = profile
	}
	return profile
}
