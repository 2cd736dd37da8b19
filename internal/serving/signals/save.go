package signals

import (
	"bytes"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// maxChanged bounds the profiles that wait to be saved.
	maxChanged = 1 << 16
	// saveBatch keeps each write short, since decisions wait behind it in Redis.
	saveBatch = 256
	// savesInFlight lets saving keep up when a busy replica's round trips are slow.
	savesInFlight = 4
)

// markLocked queues a locked entry to be saved.
func (p *profiles) markLocked(e *entry, settings *policy.Signals) {
	if e.settings != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.changed) == maxChanged {
		p.dropped.Add(1)
		return
	}
	e.settings, p.changed = settings, append(p.changed, e)
}

// write is one entry on its way to the store.
type write struct {
	*entry
	settings *policy.Signals
	next     profile
	included deeds
}

// save writes the changed profiles. One that cannot be written is tried again after the caller's next call.
func (p *profiles) save(ctx context.Context) {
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

func (p *profiles) saveBatch(ctx context.Context, batch []*entry) {
	writes := make([]write, len(batch))
	for i, e := range batch {
		e.Lock()
		writes[i].entry, writes[i].settings, e.settings = e, e.settings, nil
		e.Unlock()
	}
	var err error
	for attempt := 0; attempt < swapAttempts && len(writes) > 0 && err == nil; attempt++ {
		writes, err = p.write(ctx, writes, attempt > 0)
	}
	p.dropped.Add(uint64(len(writes)))
}

// write makes one attempt, and returns what is left to write.
func (p *profiles) write(ctx context.Context, writes []write, again bool) ([]write, error) {
	now := p.now()
	var stale []*entry
	for i := range writes {
		if again || !writes[i].fresh(now) {
			stale = append(stale, writes[i].entry)
		}
	}
	if err := p.read(ctx, stale); err != nil {
		return writes, err
	}

	swaps := make([]store.Swap, 0, len(writes))
	for i := range writes {
		if swap, needed := writes[i].prepare(now); needed {
			writes[len(swaps)], swaps = writes[i], append(swaps, swap)
		}
	}
	if writes = writes[:len(swaps)]; len(swaps) == 0 {
		return writes, nil
	}
	applied, err := p.records.Swap(ctx, swaps)
	if err != nil {
		return writes, err
	}
	left := writes[:0]
	for i := range writes {
		if !applied[i] {
			left = append(left, writes[i])
			continue
		}
		w := &writes[i]
		w.Lock()
		w.profile.merge(&w.next)
		w.deeds.remove(w.included)
		w.stored, w.readAt = swaps[i].New, now
		w.Unlock()
	}
	return left, nil
}

func (w *write) prepare(now millis) (swap store.Swap, needed bool) {
	w.Lock()
	defer w.Unlock()
	if cadence := w.settings.Cadence; cadence != nil {
		// Clockwork that is spread over replicas shows only once their arrivals are merged.
		w.profile.rhythm.judge(cadence)
	}
	w.next, w.included = w.profile, w.deeds
	if reputation := w.settings.Reputation; reputation != nil {
		w.next.conduct.add(w.deeds, reputation)
	}
	swap = store.Swap{Name: w.name, Old: w.stored, New: w.next.encode(), TTL: w.next.lasts(w.settings, now).Duration()}
	if needed = !bytes.Equal(swap.Old, swap.New); !needed {
		w.deeds = deeds{}
	}
	return swap, needed
}
