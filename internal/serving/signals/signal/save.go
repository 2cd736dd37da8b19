package signal

import (
	"bytes"
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// maxChanged bounds the profiles that wait to be saved.
	maxChanged = 1 << 16
	// saveBatch keeps each script short, since decisions wait behind it in Redis.
	saveBatch = 128
	// savesInFlight lets saving keep up when a busy replica's round trips are slow.
	savesInFlight = 4
)

// ChangedLocked queues a locked profile to be saved.
func (p *Profile) ChangedLocked(domain *policy.Domain) {
	if p.domain != nil {
		return
	}
	p.owner.mu.Lock()
	defer p.owner.mu.Unlock()
	if len(p.owner.changed) == maxChanged {
		p.owner.unsaved.Add(1)
		return
	}
	p.domain, p.owner.changed = domain, append(p.owner.changed, p)
}

// Unsaved counts the changes that did not reach the store.
func (p *Profiles) Unsaved() uint64 { return p.unsaved.Load() }

// write is one profile on its way to the store.
type write struct {
	*Profile
	domain *policy.Domain
}

// Save writes the changed profiles. One that cannot be written is tried again after the caller's next call.
func (p *Profiles) Save(ctx context.Context) {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	changed := p.changed
	p.changed = nil
	p.mu.Unlock()

	var batches errgroup.Group
	batches.SetLimit(savesInFlight)
	for batch := range slices.Chunk(changed, saveBatch) {
		if p.remote {
			batches.Go(func() error { p.saveBatch(ctx, batch); return nil })
		} else {
			p.saveBatch(ctx, batch)
		}
	}
	_ = batches.Wait()
}

func (p *Profiles) saveBatch(ctx context.Context, batch []*Profile) {
	writes := make([]write, len(batch))
	for i, profile := range batch {
		profile.Lock()
		writes[i], profile.domain = write{profile, profile.domain}, nil
		profile.Unlock()
	}
	var err error
	for attempt := 0; attempt < record.Attempts && len(writes) > 0 && err == nil; attempt++ {
		writes, err = p.write(ctx, writes, attempt > 0)
	}
	p.unsaved.Add(uint64(len(writes)))
}

// write makes one attempt, and returns what is left to write. The first attempt takes any copy that
// was ever read to be current, since the swap checks that.
func (p *Profiles) write(ctx context.Context, writes []write, again bool) ([]write, error) {
	var unread []*Profile
	for _, w := range writes {
		if again || !w.readSince(math.MinInt64) {
			unread = append(unread, w.Profile)
		}
	}
	if err := p.read(ctx, unread); err != nil {
		return writes, err
	}

	swaps, now := make([]store.Swap, 0, len(writes)), p.now()
	for _, w := range writes {
		w.Lock()
		if swap := w.swapLocked(w.domain, now); bytes.Equal(swap.Old, swap.New) {
			w.savedLocked(w.stored, w.readAt)
		} else {
			writes[len(swaps)], swaps = w, append(swaps, swap)
		}
		w.Unlock()
	}
	if writes = writes[:len(swaps)]; len(swaps) == 0 {
		return writes, nil
	}
	applied, err := p.records.Swap(ctx, swaps)
	if err != nil {
		return writes, err
	}
	left := writes[:0]
	for i, w := range writes {
		if !applied[i] {
			left = append(left, w)
			continue
		}
		w.Lock()
		w.savedLocked(swaps[i].New, now)
		w.Unlock()
	}
	return left, nil
}
