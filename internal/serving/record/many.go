package record

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/pkg/store"
)

// atOnce bounds the records of one round trip, so that decisions get their turn in between.
const atOnce = 32

// Load is store.Records.Load for any number of names.
func Load(ctx context.Context, records store.Records, names []string) (values [][]byte, err error) {
	for some := range slices.Chunk(names, atOnce) {
		loaded, err := records.Load(ctx, some)
		if err != nil {
			return nil, err
		}
		values = append(values, loaded...)
	}
	return values, nil
}

// Change gives a record's next value and how long that lasts. It is called again if another replica came first.
type Change func(old []byte) (next []byte, ttl time.Duration)

// Backlog holds the changes that could not be made yet. The zero value is ready, and is safe for concurrent use.
type Backlog struct {
	mu      sync.Mutex
	changes map[string]Change
}

// Save makes the changes that wait, and then those that take gives by their records' names. While earlier ones
// wait it does not call take, so the backlog is bounded. A change whose reply was lost is made again.
func (b *Backlog) Save(ctx context.Context, records store.Records, take func() map[string]Change) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.applyAll(ctx, records); err != nil || len(b.changes) > 0 {
		return err
	}
	b.changes = take()
	return b.applyAll(ctx, records)
}

func (b *Backlog) applyAll(ctx context.Context, records store.Records) error {
	for range Attempts {
		for names := range slices.Chunk(slices.Collect(maps.Keys(b.changes)), atOnce) {
			if err := b.apply(ctx, records, names); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Backlog) apply(ctx context.Context, records store.Records, names []string) error {
	values, err := records.Load(ctx, names)
	if err != nil {
		return err
	}
	var swaps []store.Swap
	for i, name := range names {
		if next, ttl := b.changes[name](values[i]); ttl > 0 && !bytes.Equal(next, values[i]) {
			swaps = append(swaps, store.Swap{Name: name, Old: values[i], New: next, TTL: ttl})
		} else {
			delete(b.changes, name)
		}
	}
	applied, err := records.Swap(ctx, swaps)
	for i := range applied {
		if applied[i] {
			delete(b.changes, swaps[i].Name)
		}
	}
	return err
}
