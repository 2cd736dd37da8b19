package signal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// freshFor is how long a copy will do for a call that waits for the truth.
	freshFor = algorithm.Second
	// clearedFor outlasts every copy from before a profile was cleared.
	clearedFor = time.Hour
	// maxReads bounds the profiles that wait for one round trip.
	maxReads = 4096
)

// Profiles holds this replica's copies of callers' profiles. It reads and writes them behind the calls, in batches.
type Profiles struct {
	records store.Records
	// live is set if calls share their reads, and saves run side by side.
	live  bool
	now   func() algorithm.Millis
	kinds []partKind
	cache cache
	kept  kept
	feed  feed

	mu      sync.Mutex
	next    *readBatch
	wake    chan struct{}
	queue   []*Profile
	unsaved atomic.Uint64
	// saving keeps two saves from adding the same changes.
	saving sync.Mutex
}

// partKind is one signal's place in every profile.
type partKind struct {
	make  func() Part
	empty Part
	// zeros is the empty part as it is stored.
	zeros []byte
}

// readBatch is the profiles that share one round trip.
type readBatch struct {
	profiles []*Profile
	done     chan struct{}
	err      error
}

// NewProfiles returns profiles with no copies yet. If they are live, ServeReads must run.
func NewProfiles(records store.Records, live bool, now func() algorithm.Millis, definitions []Definition) *Profiles {
	p := &Profiles{records: records, live: live, now: now, kept: newKept(), wake: make(chan struct{}, 1)}
	for _, definition := range definitions {
		if definition.NewPart != nil {
			empty := definition.NewPart()
			zeros, _ := empty.Append(nil, &policy.Domain{}, 0)
			p.kinds = append(p.kinds, partKind{definition.NewPart, empty, zeros})
		}
	}
	return p
}

// refresh reads the profile, and reports whether that was done by the deadline.
func (p *Profiles) refresh(ctx context.Context, profile *Profile, deadline time.Time) bool {
	if !p.live {
		return p.read(ctx, []*Profile{profile}) == nil
	}
	joined := p.join(profile)
	if joined == nil {
		return false
	}
	timer := time.NewTimer(time.Until(deadline))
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
		profile.readLocked(values[i], now)
		profile.Unlock()
	}
	return nil
}

// Clear stores an empty profile that outranks the copies in every replica's cache.
func (p *Profiles) Clear(ctx context.Context, id store.ID) error {
	profile := p.Open(id, p.now())
	empty := func([]byte) []byte { return Append(nil, p.now()) }
	if err := (record.Record{Store: p.records, Name: profile.name()}).Update(ctx, clearedFor, empty); err != nil {
		return err
	}
	p.feed.add(id, 0, p.now())
	return p.read(ctx, []*Profile{profile})
}
