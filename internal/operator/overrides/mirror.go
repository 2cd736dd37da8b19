package overrides

import (
	"context"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/store"
)

// endlessBan is the wait that a caller is told of when its ban has no end.
const endlessBan = algorithm.Hour

// Mirror is a replica's copy of the table. It implements engine.Overrides.
type Mirror struct {
	table store.Table
	clock func() time.Time
	log   *slog.Logger
	index index
	// skew is the store's time less the clock's.
	skew   atomic.Int64
	health atomic.Pointer[Health]

	// syncing makes one goroutine the index's writer, and guards the rest.
	syncing sync.Mutex
	cursor  store.Cursor
	// caughtUp is the store's time when nothing was last left to read, and swept the table's Swept then.
	caughtUp, swept, nextPrune algorithm.Millis
}

// Health is how following the table has gone.
type Health struct {
	// SyncedAt is zero until the table has been read once.
	SyncedAt time.Time
	// Err is the fault of the latest attempt.
	Err error
}

// NewMirror returns an empty copy. Sync and Follow fill it.
func NewMirror(table store.Table, clock func() time.Time, log *slog.Logger) *Mirror {
	m := &Mirror{table: table, clock: clock, log: log}
	m.health.Store(new(Health))
	return m
}

// Now estimates the store's time.
func (m *Mirror) Now() algorithm.Millis {
	return algorithm.At(m.clock()) + algorithm.Millis(m.skew.Load())
}

// Health reports on the latest Sync.
func (m *Mirror) Health() Health { return *m.health.Load() }

// Lookup implements engine.Overrides.
func (m *Mirror) Lookup(counter store.ID) (override engine.Override, found bool) {
	rows := m.index.of(counter)
	for i := range rows {
		switch row := &rows[i]; kindOf(row.Key) {
		case Quota:
			if m.left(row) > 0 {
				override.Quota, override.HasQuota = row.quota, true
			}
		case Ban:
			override.BannedFor = m.left(row)
		}
	}
	return override, override.HasQuota || override.BannedFor > 0
}

// left is how long a row stays in force, as a caller is told it.
func (m *Mirror) left(row *indexed) algorithm.Millis {
	switch {
	case !row.readable:
		return 0
	// Most rows have no expiry, and need no look at the clock.
	case row.Expires == algorithm.Never:
		return endlessBan
	default:
		return max(row.Expires-m.Now(), 0)
	}
}

// Get returns a counter's entry of a kind, if one is in force.
func (m *Mirror) Get(counter store.ID, kind Kind) (Entry, bool) {
	for _, row := range m.index.of(counter) {
		if kindOf(row.Key) == kind && row.Live(m.Now()) {
			return entryOf(&row.Row)
		}
	}
	return Entry{}, false
}

// Entries yields the entries of a kind that are in force, in order of counter, starting at one.
func (m *Mirror) Entries(kind Kind, from store.ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for row := range m.live(kind, from) {
			if entry, _ := entryOf(&row.Row); !yield(entry) {
				return
			}
		}
	}
}

// Count is how many entries of a kind are in force.
func (m *Mirror) Count(kind Kind) (count int) {
	for range m.live(kind, store.ID{}) {
		count++
	}
	if kind == Ban {
		for id, rows := range m.FormerBans() {
			if id != rows[0].Counter {
				count--
			}
		}
	}
	return count
}

func (m *Mirror) live(kind Kind, from store.ID) iter.Seq[indexed] {
	return func(yield func(indexed) bool) {
		now := m.Now()
		for _, row := range m.index.from(from) {
			if kindOf(row.Key) == kind && row.readable && row.Live(now) && !yield(row) {
				return
			}
		}
	}
}

// Set stores up to store.MaxRowsPerCall entries, all or none. Of two for one counter, the later wins.
func (m *Mirror) Set(ctx context.Context, entries []Entry) error {
	rows := map[store.RowKey]store.Row{}
	for i := range entries {
		row, err := entries[i].row()
		if err != nil {
			return err
		}
		rows[row.Key] = row
	}
	return m.write(ctx, rows)
}

// Remove takes away up to store.MaxRowsPerCall entries, all or none.
func (m *Mirror) Remove(ctx context.Context, entries []Entry) error {
	rows := map[store.RowKey]store.Row{}
	for i := range entries {
		key := keyOf(entries[i].Counter, entries[i].Kind)
		rows[key] = store.Row{Key: key}
	}
	return m.write(ctx, rows)
}

func (m *Mirror) write(ctx context.Context, rows map[store.RowKey]store.Row) error {
	if len(rows) == 0 {
		return nil
	}
	if err := m.table.Write(ctx, slices.Collect(maps.Values(rows))); err != nil {
		return err
	}
	// This replica follows the change at once. If it cannot, the change is made all the same, and Health tells.
	_ = m.Sync(ctx)
	return nil
}
