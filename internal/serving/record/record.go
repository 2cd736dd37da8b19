// Package record changes a value that replicas share, by compare-and-swap.
package record

import (
	"context"
	"fmt"
	"time"

	"github.com/weir-rls/weir/pkg/store"
)

// Attempts bounds the tries at a record that other replicas are changing too.
const Attempts = 8

// Record is one of a store's records.
type Record struct {
	Store store.Records
	Name  string
}

// Update stores what change makes of the value, if change says to write it. It calls change again if
// another replica came first.
func (r Record) Update(ctx context.Context, ttl time.Duration, change func(old []byte) (next []byte, write bool)) error {
	for range Attempts {
		values, err := r.Store.Load(ctx, []string{r.Name})
		if err != nil {
			return err
		}
		next, write := change(values[0])
		if !write {
			return nil
		}
		applied, err := r.Store.Swap(ctx, []store.Swap{{Name: r.Name, Old: values[0], New: next, TTL: ttl}})
		if err != nil || applied[0] {
			return err
		}
	}
	return fmt.Errorf("%w: other replicas kept changing the record; try again", store.ErrUnavailable)
}
