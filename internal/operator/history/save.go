package history

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	saveInterval = time.Second
	// recordsAtOnce bounds one round trip, so that decisions get their turn in between.
	recordsAtOnce = 64
)

// Run saves until the context ends.
func (h *History) Run(ctx context.Context) {
	for range periodic.Ticks(ctx, saveInterval) {
		h.saves.Note(h.Save(ctx))
	}
}

// Save writes what was observed to the store. What it cannot write waits for the next save, so calls
// are counted twice if the store wrote them and its reply was lost.
func (h *History) Save(ctx context.Context) error {
	h.saving.Lock()
	defer h.saving.Unlock()
	// While earlier stops wait, later ones stay in the tallies, which are bounded.
	if err := h.saveUnsaved(ctx); err != nil || len(h.unsaved) > 0 {
		return err
	}
	h.unsaved = h.tallies.take()
	return h.saveUnsaved(ctx)
}

func (h *History) saveUnsaved(ctx context.Context) error {
	for range record.Attempts {
		for places := range slices.Chunk(slices.Collect(maps.Keys(h.unsaved)), recordsAtOnce) {
			if err := h.saveBuckets(ctx, places); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveBuckets leaves in unsaved the buckets that another replica changed meanwhile.
func (h *History) saveBuckets(ctx context.Context, places []place) error {
	records, err := h.load(ctx, places)
	if err != nil {
		return err
	}
	now := algorithm.At(h.options.Clock())
	var swaps []store.Swap
	var swapped []place
	for i, p := range places {
		next, lasts := h.unsaved[p].merged(records[i], p.start, bucketBytes(h.options.MiB)), p.start+sliceLength+Kept-now
		if lasts <= 0 || bytes.Equal(next, records[i]) {
			delete(h.unsaved, p)
			continue
		}
		swaps, swapped = append(swaps, store.Swap{Name: p.name(), Old: records[i], New: next, TTL: lasts.Duration()}), append(swapped, p)
	}
	applied, err := h.options.Records.Swap(ctx, swaps)
	for i := range applied {
		if applied[i] {
			delete(h.unsaved, swapped[i])
		}
	}
	return err
}

func (h *History) load(ctx context.Context, places []place) ([][]byte, error) {
	names := make([]string, len(places))
	for i, p := range places {
		names[i] = p.name()
	}
	return h.options.Records.Load(ctx, names)
}
