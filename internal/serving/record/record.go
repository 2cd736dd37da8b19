// Package record changes values that replicas share, by compare-and-swap.
package record

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/pkg/store"
)

const (
	// Attempts bounds the tries at a record that other replicas are changing too.
	Attempts = 8
	// atOnce bounds the records of one round trip, so that decisions get their turn in between.
	atOnce = 32
)

// Change gives a record's next value and how long that lasts. The old value, or no time, leaves the record
// as it is. It is called again if another replica came first.
type Change func(old []byte) (next []byte, ttl time.Duration)

// Record is one of a store's records.
type Record struct {
	Store store.Records
	Name  string
}

// Load gives the value, which is empty if there is none.
func (r Record) Load(ctx context.Context) ([]byte, error) {
	values, err := r.Store.Load(ctx, []string{r.Name})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// Apply makes one change.
func (r Record) Apply(ctx context.Context, change Change) error {
	left := map[string]Change{r.Name: change}
	if err := applyAll(ctx, r.Store, left); err != nil || len(left) == 0 {
		return err
	}
	return fmt.Errorf("%w: other replicas kept changing the record; try again", store.ErrUnavailable)
}

// Update is Apply for a record that always lasts as long.
func (r Record) Update(ctx context.Context, ttl time.Duration, change func(old []byte) []byte) error {
	return r.Apply(ctx, func(old []byte) ([]byte, time.Duration) { return change(old), ttl })
}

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
	if err := applyAll(ctx, records, b.changes); err != nil || len(b.changes) > 0 {
		return err
	}
	b.changes = take()
	return applyAll(ctx, records, b.changes)
}

// applyAll deletes each change that it makes from the map.
func applyAll(ctx context.Context, records store.Records, changes map[string]Change) error {
	for attempt := 0; attempt < Attempts && len(changes) > 0; attempt++ {
		for names := range slices.Chunk(slices.Collect(maps.Keys(changes)), atOnce) {
			if err := apply(ctx, records, changes, names); err != nil {
				return err
			}
		}
	}
	return nil
}

func apply(ctx context.Context, records store.Records, changes map[string]Change, names []string) error {
	values, err := records.Load(ctx, names)
	if err != nil {
		return err
	}
	var swaps []store.Swap
	for i, name := range names {
		if next, ttl := changes[name](values[i]); ttl > 0 && !bytes.Equal(next, values[i]) {
			swaps = append(swaps, store.Swap{Name: name, Old: values[i], New: next, TTL: ttl})
		} else {
			delete(changes, name)
		}
	}
	if len(swaps) == 0 {
		return nil
	}
	applied, err := records.Swap(ctx, swaps)
	for i := range applied {
		if applied[i] {
			delete(changes, swaps[i].Name)
		}
	}
	return err
}
