package signal

import (
	"bytes"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// maxChanged bounds the profiles that wait to be saved.
	maxChanged = 1 << 16
	// saveBatch keeps each round trip short, since decisions wait behind it in Redis.
	saveBatch = 64
	// savesInFlight lets saving keep up when a busy replica's round trips are slow.
	savesInFlight = 4
	// saveSpread is the time over which one save's batches are started.
	saveSpread = 350 * time.Millisecond
)

// ChangedLocked queues an open profile to be saved.
func (p *Profile) ChangedLocked(domain *policy.Domain) {
	if p.queueLocked() {
		p.domain = domain
	} else {
		p.owner.unsaved.Add(1)
	}
}

// queueLocked has the next Sync read the profile if it needs that, and reports false if the queue is full.
func (p *Profile) queueLocked() bool {
	if !p.queued {
		p.owner.mu.Lock()
		defer p.owner.mu.Unlock()
		if p.queued = len(p.owner.queue) < maxChanged; p.queued {
			p.owner.queue = append(p.owner.queue, p)
		}
	}
	return p.queued
}

// Unsaved counts the changes that did not reach the store.
func (p *Profiles) Unsaved() uint64 { return p.unsaved.Load() }

// write is one profile on its way to the store.
type write struct {
	*Profile
	domain *policy.Domain
}

// Sync reads and writes the queued profiles, and then reads those of the other replicas' alarms.
// One that cannot be written is tried again after the caller's next call.
func (p *Profiles) Sync(ctx context.Context) {
	p.saving.Lock()
	defer p.saving.Unlock()
	p.save(ctx)
	now := p.now()
	// If this fails, the feed goes stale, which calls notice and count.
	_ = p.feed.exchange(ctx, p.records, now, func(ids []store.ID) error {
		for batch := range slices.Chunk(ids, saveBatch) {
			profiles := make([]*Profile, len(batch))
			for i, id := range batch {
				profiles[i] = p.Open(id, now)
			}
			if err := p.read(ctx, profiles); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *Profiles) save(ctx context.Context) {
	p.mu.Lock()
	queue := p.queue
	p.queue = nil
	p.mu.Unlock()

	var batches errgroup.Group
	started, sent := time.Now(), 0
	batches.SetLimit(savesInFlight)
	for batch := range slices.Chunk(queue, saveBatch) {
		if p.live {
			// In one burst, thousands of writes would make the calls beside them late.
			time.Sleep(time.Until(started.Add(saveSpread * time.Duration(sent) / time.Duration(len(queue)))))
			batches.Go(func() error { p.saveBatch(ctx, batch); return nil })
			sent += len(batch)
		} else {
			p.saveBatch(ctx, batch)
		}
	}
	_ = batches.Wait()
}

// saveBatch takes a copy that is believed to be current, since the swap checks that.
func (p *Profiles) saveBatch(ctx context.Context, batch []*Profile) {
	writes, unread := make([]write, 0, len(batch)), make([]*Profile, 0, len(batch))
	for _, profile := range batch {
		if !profile.readSince(p.feed.last.missedAt) {
			unread = append(unread, profile)
		}
		profile.Lock()
		if profile.domain != nil {
			writes = append(writes, write{profile, profile.domain})
		}
		profile.queued, profile.domain = false, nil
		profile.Unlock()
	}
	err := p.read(ctx, unread)
	for attempt := 0; attempt < record.Attempts && len(writes) > 0 && err == nil; attempt++ {
		if writes, err = p.write(ctx, writes); err == nil {
			unread = unread[:0]
			for _, w := range writes {
				unread = append(unread, w.Profile)
			}
			err = p.read(ctx, unread)
		}
	}
	p.unsaved.Add(uint64(len(writes)))
}

// write makes one attempt, and returns what is left to write.
func (p *Profiles) write(ctx context.Context, writes []write) ([]write, error) {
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
		if until := w.alarmUntilLocked(w.domain); until > now {
			p.feed.add(w.id, until, now)
		}
		w.Unlock()
	}
	return left, nil
}
