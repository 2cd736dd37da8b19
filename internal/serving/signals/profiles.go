package signals

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// The cache holds two generations in each shard, so at most 65,536 callers.
	cacheShards     = 64
	generationSize  = 512
	generationLasts = 10 * algorithm.Second
	// maxReads bounds the profiles that wait for one round trip.
	maxReads = 4096
	// longestWait bounds a call's wait for profiles. It never takes more than a third of the caller's time.
	longestWait = 250 * time.Millisecond
)

// entry is this replica's copy of a profile.
type entry struct {
	sync.Mutex
	name    string
	profile profile
	// deeds is what cannot be merged, and so is added to the profile as it is saved.
	deeds deeds
	// stored is the record as the store held it at readAt, which is zero if that is not known.
	stored []byte
	readAt millis
	// settings is set while the entry waits to be saved.
	settings *policy.Signals
	// reading is the last round trip that the entry joined. The profiles' lock guards it.
	reading *reading
}

func (e *entry) fresh(now millis) bool {
	e.Lock()
	defer e.Unlock()
	return e.readAt != 0 && now-e.readAt < freshFor
}

// reading is the profiles that share one round trip.
type reading struct {
	entries []*entry
	done    chan struct{}
	err     error
}

// profiles caches callers' profiles: it reads them in batches, and writes them behind.
type profiles struct {
	records store.Records
	remote  bool
	now     func() millis
	shards  [cacheShards]cacheShard

	mu      sync.Mutex
	next    *reading
	wake    chan struct{}
	changed []*entry
	// dropped counts changes that found no room in the queue.
	dropped atomic.Uint64
	// saving keeps two saves from adding the same deeds.
	saving sync.Mutex
}

type cacheShard struct {
	sync.Mutex
	young, old map[store.ID]*entry
	bornAt     millis
}

func newProfiles(records store.Records, remote bool, now func() millis) *profiles {
	p := &profiles{records: records, remote: remote, now: now, wake: make(chan struct{}, 1)}
	for i := range p.shards {
		p.shards[i].young, p.shards[i].old = map[store.ID]*entry{}, map[store.ID]*entry{}
	}
	return p
}

// find gives a caller's entry, which may be empty or stale.
func (p *profiles) find(id store.ID, now millis) *entry {
	shard := &p.shards[id.Shard(cacheShards)]
	shard.Lock()
	defer shard.Unlock()
	if age := now - shard.bornAt; age >= generationLasts || len(shard.young) >= generationSize {
		if clear(shard.old); age >= 2*generationLasts {
			clear(shard.young)
		}
		shard.young, shard.old, shard.bornAt = shard.old, shard.young, now
	}
	e := shard.young[id]
	if e == nil {
		if e = shard.old[id]; e == nil {
			e = &entry{name: recordName("caller", id)}
		}
		shard.young[id] = e
	}
	return e
}

// refresh reports whether the entry is up to date, and waits until the deadline to make it so. It sets a deadline that is zero.
func (p *profiles) refresh(ctx context.Context, e *entry, now millis, deadline *time.Time) bool {
	if e.fresh(now) {
		return true
	}
	if !p.remote {
		return p.read(ctx, []*entry{e}) == nil
	}
	joined := p.join(e)
	if joined == nil {
		return false
	}
	if deadline.IsZero() {
		wait := longestWait
		if callers, set := ctx.Deadline(); set {
			wait = min(wait, time.Until(callers)/3)
		}
		*deadline = time.Now().Add(wait)
	}
	timer := time.NewTimer(time.Until(*deadline))
	defer timer.Stop()
	select {
	case <-joined.done:
		return joined.err == nil
	case <-timer.C:
		return false
	}
}

// join adds the entry to the next round trip, unless that is full.
func (p *profiles) join(e *entry) *reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.next == nil:
		p.next = &reading{done: make(chan struct{})}
		p.wake <- struct{}{} // never blocks: the last signal was taken before next became nil
	case e.reading == p.next:
		return p.next
	case len(p.next.entries) == maxReads:
		return nil
	}
	e.reading, p.next.entries = p.next, append(p.next.entries, e)
	return p.next
}

// serveReads sends all that was asked for during one round trip in the next.
func (p *profiles) serveReads(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		}
		p.mu.Lock()
		batch := p.next
		p.next = nil
		p.mu.Unlock()
		batch.err, batch.entries = p.read(ctx, batch.entries), nil
		close(batch.done)
	}
}

// read merges the store's profiles into the entries.
func (p *profiles) read(ctx context.Context, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	names, now := make([]string, len(entries)), p.now()
	for i, e := range entries {
		names[i] = e.name
	}
	values, err := p.records.Load(ctx, names)
	if err != nil {
		return err
	}
	for i, e := range entries {
		stored := decodeProfile(values[i])
		e.Lock()
		if e.readAt != 0 && stored.clearedAt > e.profile.clearedAt {
			e.deeds = deeds{}
		}
		if e.readAt == 0 && e.stored == nil {
			// What was noted before the first read is newer than any clearing.
			e.profile.clearedAt = max(e.profile.clearedAt, stored.clearedAt)
		}
		e.profile.merge(&stored)
		e.stored, e.readAt = values[i], now
		e.Unlock()
	}
	return nil
}

// forget stores an empty profile that outranks the copies in every replica's cache.
func (p *profiles) forget(ctx context.Context, e *entry, now millis) error {
	cleared := profile{clearedAt: now}
	if err := (record{p.records, e.name}).update(ctx, algorithm.Hour, func([]byte) []byte { return cleared.encode() }); err != nil {
		return err
	}
	return p.read(ctx, []*entry{e})
}
