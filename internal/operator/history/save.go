package history

import (
	"context"
	"time"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
)

// SaveInterval is how often a server saves.
const SaveInterval = time.Second

// Save writes what was observed to the store. What it cannot write waits for the next save, so calls
// are counted twice if the store wrote them and its reply was lost.
func (h *History) Save(ctx context.Context) error {
	return h.unsaved.Save(ctx, h.options.Records, func() map[string]record.Change {
		changes := map[string]record.Change{}
		for p, b := range h.tallies.take() {
			changes[p.name()] = func(old []byte) ([]byte, time.Duration) {
				lasts := p.start + sliceLength + Kept - algorithm.At(h.options.Clock())
				return b.merged(old, p.start, bucketBytes(h.options.MiB)), lasts.Duration()
			}
		}
		return changes
	})
}
