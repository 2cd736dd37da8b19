// Package usage exports what each key of a limit used in a period. The engine charges the periods' counters,
// which the store knows only by their hashes. This package keeps the list of their keys.
package usage

import (
	"context"
	"errors"
	"log/slog"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/engine"
	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	// SaveInterval is how often a server saves.
	SaveInterval = 100 * time.Millisecond
	// maxWaiting bounds the keys that wait to be saved.
	maxWaiting = 1 << 17
)

var errTooMany = errors.New("too many new keys wait for the store")

// Meter is an engine.Observer.
type Meter struct {
	store   store.Store
	unsaved record.Backlog
	losses  *outage.Log

	mu      sync.Mutex
	waiting map[store.ID]waiting
}

// waiting is an entry for the record of that name.
type waiting struct {
	record string
	entry
}

// New returns a meter, which saves nothing until Save is called.
func New(counters store.Store, log *slog.Logger) *Meter {
	return &Meter{
		store: counters, waiting: map[store.ID]waiting{},
		losses: outage.NewLog(log, "some keys will be missing from exports of usage until they use more", ""),
	}
}

// SetPolicy implements engine.Observer.
func (*Meter) SetPolicy(*policy.Policy) {}

// Observe implements engine.Observer. It lists a key at its first use in a period. It does so again each time
// that the use doubles, in case the replica that saw the first stopped before it could save.
func (m *Meter) Observe(_ context.Context, d *engine.Decision) {
	for i := range d.Outcomes {
		o := &d.Outcomes[i]
		if o.Period == nil || o.Refund || !d.Verdict.Admits() {
			continue
		}
		before := d.UsageBefore(o)
		// A report that ends a hold need not repeat the key, which was listed when the hold began.
		unnamed := d.Ending == engine.Settled && slices.Contains(o.Key, policy.Missing)
		if !unnamed && (before == 0 || bits.Len64(before.Whole()) < bits.Len64((before+o.Cost).Whole())) {
			m.list(o, keyOf(o, d.Attributes()))
		}
	}
}

func (m *Meter) list(o *engine.Outcome, key Key) {
	w := waiting{recordName(o.Limit, key.record()), entry{slices.Clone(o.ID[:]), key, o.Period.Expires}}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.waiting[o.ID]; !known && len(m.waiting) >= maxWaiting {
		m.losses.Note(errTooMany)
		return
	}
	m.waiting[o.ID] = w
}

// Save writes the keys that were observed to the store. What it cannot write waits for the next save.
func (m *Meter) Save(ctx context.Context) error {
	return m.unsaved.Save(ctx, m.store, func() map[string]record.Change {
		m.mu.Lock()
		taken := m.waiting
		m.waiting = map[store.ID]waiting{}
		m.mu.Unlock()

		byRecord, changes := map[string][]entry{}, map[string]record.Change{}
		for _, w := range taken {
			byRecord[w.record] = append(byRecord[w.record], w.entry)
		}
		for name, entries := range byRecord {
			changes[name] = func(old []byte) ([]byte, time.Duration) { return withEntries(old, entries, m.store.Now()) }
		}
		return changes
	})
}
