package signal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	maxCached = 1 << 16
	// freshFor is how long a copy is judged by before it is read again.
	freshFor = algorithm.Second
	// A copy that has been idle for judgeIdle is not judged by, even if the store is out of reach. Until
	// noteIdle, it still shows without a round trip that a call changes nothing.
	judgeIdle = 20 * algorithm.Second
	noteIdle  = 10 * algorithm.Minute
	// clearedFor outlasts every copy from before a profile was cleared.
	clearedFor = time.Hour
	// maxReads bounds the profiles that wait for one round trip.
	maxReads = 4096
	// longestWait bounds a call's wait for profiles. It never takes more than a third of the caller's time.
	longestWait = 250 * time.Millisecond
)

// Profiles caches callers' profiles: it reads them in batches, and writes them behind.
type Profiles struct {
	records     store.Records
	remote      bool
	now         func() algorithm.Millis
	definitions []Definition
	cache       *otter.Cache[store.ID, *Profile]

	mu      sync.Mutex
	next    *readBatch
	wake    chan struct{}
	changed map[store.ID]*Profile
	unsaved atomic.Uint64
	// saving keeps two saves from adding the same changes.
	saving sync.Mutex
}

// readBatch is the profiles that share one round trip.
type readBatch struct {
	profiles []*Profile
	done     chan struct{}
	err      error
}

// NewProfiles returns an empty cache. If the records are remote, ServeReads must run.
func NewProfiles(records store.Records, remote bool, now func() algorithm.Millis, definitions []Definition) *Profiles {
	return &Profiles{
		records: records, remote: remote, now: now, definitions: definitions, wake: make(chan struct{}, 1), changed: map[store.ID]*Profile{},
		// Calls do the cache's upkeep themselves, so that a replay starts no goroutine.
		cache: otter.Must(&otter.Options[store.ID, *Profile]{MaximumSize: maxCached, Executor: func(upkeep func()) { upkeep() }}),
	}
}

func (p *Profiles) newParts() []Part {
	parts := make([]Part, 0, len(p.definitions))
	for i := range p.definitions {
		if newPart := p.definitions[i].NewPart; newPart != nil {
			parts = append(parts, newPart())
		}
	}
	return parts
}

// find gives the copy of a caller's profile, which may be empty or stale.
func (p *Profiles) find(id store.ID, now, maxIdle algorithm.Millis) *Profile {
	profile, cached := p.cache.GetIfPresent(id)
	if cached && now-algorithm.Millis(profile.usedAt.Swap(int64(now))) < maxIdle {
		return profile
	}
	if cached {
		p.cache.Invalidate(id)
	}
	// The cache may have evicted a profile whose changes are still to be saved.
	p.mu.Lock()
	profile = p.changed[id]
	p.mu.Unlock()
	if profile == nil {
		profile = &Profile{owner: p, id: id, parts: p.newParts()}
	}
	profile.usedAt.Store(int64(now))
	profile, _ = p.cache.SetIfAbsent(id, profile)
	return profile
}

// refresh reports whether the profile is up to date, and waits until the deadline to make it so. It sets a deadline that is zero.
func (p *Profiles) refresh(ctx context.Context, profile *Profile, now algorithm.Millis, deadline *time.Time) bool {
	if profile.readSince(now - freshFor) {
		return true
	}
	if !p.remote {
		return p.read(ctx, []*Profile{profile}) == nil
	}
	joined := p.join(profile)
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

// join adds the profile to the next round trip, unless that is full.
func (p *Profiles) join(profile *Profile) *readBatch {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.next == nil:
		p.next = &readBatch{done: make(chan struct{})}
		p.wake <- struct{}{} // never blocks: the last signal was taken before next became nil
	case profile.batch == p.next:
		return p.next
	case len(p.next.profiles) == maxReads:
		return nil
	}
	profile.batch, p.next.profiles = p.next, append(p.next.profiles, profile)
	return p.next
}

// ServeReads sends all that was asked for during one round trip in the next, until the context ends.
func (p *Profiles) ServeReads(ctx context.Context) {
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
		batch.err, batch.profiles = p.read(ctx, batch.profiles), nil
		close(batch.done)
	}
}

// read merges what the store holds into the profiles.
func (p *Profiles) read(ctx context.Context, profiles []*Profile) error {
	if len(profiles) == 0 {
		return nil
	}
	names, now := make([]string, len(profiles)), p.now()
	for i, profile := range profiles {
		names[i] = profile.name()
	}
	values, err := p.records.Load(ctx, names)
	if err != nil {
		return err
	}
	for i, profile := range profiles {
		profile.Lock()
		profile.mergeLocked(values[i], now)
		profile.Unlock()
	}
	return nil
}

// Clear stores an empty profile that outranks the copies in every replica's cache.
func (p *Profiles) Clear(ctx context.Context, profile *Profile) error {
	empty := func([]byte) ([]byte, bool) { return Append(nil, p.now()), true }
	if err := (record.Record{Store: p.records, Name: profile.name()}).Update(ctx, clearedFor, empty); err != nil {
		return err
	}
	return p.read(ctx, []*Profile{profile})
}
