package signal

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

const (
	feedName   = "alarms1"
	feedLength = 2048
	// feedLasts is the least time that the feed keeps a row.
	feedLasts = algorithm.Minute
)

// feed is a record that names the profiles which hold an alarm, or were just cleared. Every replica reads
// a profile as soon as it is named, and so can believe its copies of all others.
type feed struct {
	latest Snapshot[*feedCopy]
	// last is the latest copy, however old. It belongs to Profiles.Sync.
	last feedCopy

	mu     sync.Mutex
	unsent []feedRow
}

// feedHead is stored before the rows.
type feedHead struct {
	// Serial is that of the latest row.
	Serial int64
	// Dropped is the serial of the latest row that was pushed out early, and DroppedUntil when all those would have ended.
	Dropped      int64
	DroppedUntil algorithm.Millis
}

type feedRow struct {
	ID     store.ID
	Until  algorithm.Millis
	Serial int64
}

// feedCopy is what a replica knows of the feed.
type feedCopy struct {
	feedHead
	until map[store.ID]algorithm.Millis
	// missedAt is when the replica last found that it had missed some rows.
	at, missedAt algorithm.Millis
}

// mayName reports whether a profile could hold an alarm.
func (c *feedCopy) mayName(id store.ID, now algorithm.Millis) bool {
	return now < c.DroppedUntil || now < c.until[id]
}

func (f *feed) add(id store.ID, until, now algorithm.Millis) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unsent) < maxChanged {
		f.unsent = append(f.unsent, feedRow{ID: id, Until: max(until, now+feedLasts)})
	}
}

// exchange adds this replica's rows, and has read called with the profiles that were named since the last time.
func (f *feed) exchange(ctx context.Context, records store.Records, now algorithm.Millis, read func([]store.ID) error) error {
	f.mu.Lock()
	own := slices.Clip(f.unsent)
	f.mu.Unlock()

	var head feedHead
	var rows []feedRow
	// A year is the longest that an alarm lasts. Rows that have ended go with the next write.
	err := record.Record{Store: records, Name: feedName}.Update(ctx, 365*24*time.Hour, func(old []byte) []byte {
		head, rows = feedHead{}, nil
		size, _ := binary.Decode(old, binary.LittleEndian, &head) // no record reads as zero
		if len(own) > 0 || head.Serial != f.last.Serial {
			rows = Unpack[feedRow](old[size:])
		}
		if len(own) == 0 {
			return old
		}
		rows = head.append(rows, own, now)
		return Pack(Pack(nil, []feedHead{head}), rows)
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.unsent = f.unsent[len(own):]
	f.mu.Unlock()

	next, seen := f.last, f.last.Serial
	if next.feedHead, next.at = head, now; head.Serial < seen {
		// The store was emptied.
		seen = 0
	}
	if head.Dropped > seen || now-f.last.at > feedLasts {
		next.missedAt = now
	}
	var named []store.ID
	if len(own) > 0 || head.Serial != f.last.Serial {
		next.until = make(map[store.ID]algorithm.Millis, len(rows))
	}
	for _, row := range rows {
		if next.until[row.ID] = row.Until; row.Serial > seen && row.Serial <= head.Serial-int64(len(own)) {
			named = append(named, row.ID)
		}
	}
	if err := read(named); err != nil {
		return err
	}
	f.last = next
	f.latest.Set(&next, now)
	return nil
}

// append gives the rows that have not ended, with more after them. Each profile keeps only its latest.
func (h *feedHead) append(rows, more []feedRow, now algorithm.Millis) []feedRow {
	renewed := make(map[store.ID]bool, len(more))
	for _, row := range more {
		renewed[row.ID] = true
	}
	rows = slices.DeleteFunc(rows, func(row feedRow) bool { return row.Until <= now || renewed[row.ID] })
	for _, row := range more {
		h.Serial++
		row.Serial = h.Serial
		rows = append(rows, row)
	}
	for ; len(rows) > feedLength; rows = rows[1:] {
		h.Dropped, h.DroppedUntil = rows[0].Serial, max(h.DroppedUntil, rows[0].Until)
	}
	return rows
}
