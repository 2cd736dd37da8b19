package overrides

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir-rls/weir/internal/outage"
	"github.com/weir-rls/weir/internal/periodic"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const pollInterval = 500 * time.Millisecond

// Follow syncs until the context ends.
func (m *Mirror) Follow(ctx context.Context) {
	failures := outage.NewLog(m.log, "cannot read changes to overrides and bans; those already read stay in force", "")
	for range periodic.Ticks(ctx, pollInterval) {
		failures.Note(m.Sync(ctx))
	}
}

// Sync reads what has changed. After an error the copy stays in force.
func (m *Mirror) Sync(ctx context.Context) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	health := Health{SyncedAt: m.Health().SyncedAt, Err: m.catchUpLocked(ctx)}
	if health.Err == nil {
		health.SyncedAt = m.clock()
	}
	m.health.Store(&health)
	if now := m.Now(); now >= m.nextPrune {
		m.nextPrune = now + algorithm.Minute
		m.index.drop(func(row indexed) bool { return row.KeptUntil() <= now })
	}
	return health.Err
}

func (m *Mirror) catchUpLocked(ctx context.Context) error {
	var rows []store.Row
	for {
		page, err := m.table.Read(ctx, m.cursor)
		lost := errors.Is(err, store.ErrCursorLost) || err == nil && m.missedLocked(page)
		if err == nil && !lost {
			rows = append(rows, page.Rows...)
			if m.advanceLocked(page); page.More {
				continue
			}
		}
		// The index is copied for each put, so it takes all the pages at once.
		if m.index.put(rows); lost {
			return m.reconcileLocked(ctx)
		}
		return err
	}
}

// missedLocked reports whether the table has dropped a row that this copy never read, such as a removal.
func (m *Mirror) missedLocked(page store.Page) bool {
	return m.caughtUp != 0 && page.Swept != m.swept && page.Swept >= m.caughtUp
}

func (m *Mirror) advanceLocked(page store.Page) {
	m.cursor = page.Next
	m.skew.Store(int64(page.Now - algorithm.At(m.clock())))
	if !page.More || m.caughtUp == 0 {
		m.caughtUp, m.swept = page.Now, page.Swept
	}
}

// reconcileLocked rereads the table when its history and the copy's have parted. A table that was emptied,
// or failed over to a replica that lagged, gets back what it lost. A copy that was away too long cannot
// tell a lost row from a removed one, and takes the table's word.
func (m *Mirror) reconcileLocked(ctx context.Context) error {
	var rows []store.Row
	page := store.Page{More: true}
	for page.More {
		var err error
		if page, err = m.table.Read(ctx, page.Next); err != nil {
			return err
		}
		rows = append(rows, page.Rows...)
	}
	written := make(map[store.RowKey]algorithm.Millis, len(rows))
	for i := range rows {
		written[rows[i].Key] = rows[i].Written
	}

	if !m.missedLocked(page) {
		var lost []store.Row
		for _, row := range m.index.from(store.ID{}) {
			if row.Written > written[row.Key] && row.KeptUntil() > page.Now {
				lost, written[row.Key] = append(lost, row.Row), row.Written
			}
		}
		if err := m.restore(ctx, lost); err != nil {
			return err
		}
		rows = append(rows, lost...)
	}
	m.index.put(rows)
	m.index.drop(func(row indexed) bool { return written[row.Key] == 0 })
	m.advanceLocked(page)
	// Reading the restored rows back gives the cursor a mark, without which a second loss would go unseen.
	return m.catchUpLocked(ctx)
}

func (m *Mirror) restore(ctx context.Context, lost []store.Row) error {
	for batch := range slices.Chunk(lost, store.MaxRowsPerCall) {
		// Failing on a full table would keep this replica from ever reading another change.
		if err := m.table.Write(ctx, batch); errors.Is(err, store.ErrTableFull) {
			m.log.Error("the store lost overrides or bans, and has no room for them; only this replica holds them", "rows", len(batch))
		} else if err != nil {
			return err
		}
	}
	if len(lost) > 0 {
		m.log.Warn("the store had lost overrides or bans; restored them from this replica", "rows", len(lost))
	}
	return nil
}
