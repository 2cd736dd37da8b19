package overrides

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// index holds rows in order of key. It has one writer, which replaces a small shard at a time, and
// any number of readers. Keys are hashes, so their own bits pick the shard and the filter's bit.
type index struct {
	shards [1 << 12]atomic.Pointer[shard]
	// filters repeats each shard's in one block, so that most look-ups touch a single cache line.
	filters [1 << 12][4]atomic.Uint64
	size    atomic.Int64
}

type shard struct {
	// filter has a bit for each value of the eight key bits after the shard's. At least as many rows
	// come before a key as there are set bits below its own.
	filter [4]uint64
	rows   []indexed
}

// indexed is a row with what a decision needs of its value.
type indexed struct {
	store.Row
	quota    algorithm.Amount
	readable bool
}

func shardOf(key []byte) int { return int(key[0])<<4 | int(key[1])>>4 }

func filterBit(key []byte) (word int, bit uint64) {
	place := key[1]<<4 | key[2]>>4
	return int(place >> 6), 1 << (place & 63)
}

// search finds the first row whose key is not below a key or a counter's ID.
func search(rows []indexed, key []byte) (int, bool) {
	var whole store.RowKey
	copy(whole[:], key)
	return slices.BinarySearchFunc(rows, whole, func(row indexed, key store.RowKey) int { return bytes.Compare(row.Key[:], key[:]) })
}

// of returns a counter's rows.
func (x *index) of(counter store.ID) []indexed {
	if x.size.Load() == 0 {
		return nil
	}
	at := shardOf(counter[:])
	word, bit := filterBit(counter[:])
	if x.filters[at][word].Load()&bit == 0 {
		return nil
	}
	s := x.shards[at].Load()
	start := bits.OnesCount64(s.filter[word] & (bit - 1))
	for _, below := range s.filter[:word] {
		start += bits.OnesCount64(below)
	}
	for start < len(s.rows) && bytes.Compare(s.rows[start].Key[:], counter[:]) < 0 {
		start++
	}
	end := start
	for end < len(s.rows) && store.ID(s.rows[end].Key[:]) == counter {
		end++
	}
	return s.rows[start:end]
}

// from yields the rows in order, starting at a counter.
func (x *index) from(counter store.ID) iter.Seq[*indexed] {
	return func(yield func(*indexed) bool) {
		for at := shardOf(counter[:]); at < len(x.shards); at++ {
			rows := x.rowsAt(at)
			for i, _ := search(rows, counter[:]); i < len(rows); i++ {
				if !yield(&rows[i]) {
					return
				}
			}
		}
	}
}

func (x *index) rowsAt(at int) []indexed {
	if s := x.shards[at].Load(); s != nil {
		return s.rows
	}
	return nil
}

func (x *index) put(rows []store.Row) {
	changed := map[int][]indexed{}
	for _, row := range rows {
		at := shardOf(row.Key[:])
		held, copied := changed[at]
		if !copied {
			held = append(make([]indexed, 0, len(x.rowsAt(at))+1), x.rowsAt(at)...)
		}
		entry, readable := entryOf(&row)
		fresh := indexed{row, algorithm.Hits(entry.Quota), readable}
		if i, found := search(held, row.Key[:]); found {
			held[i] = fresh
		} else {
			held = slices.Insert(held, i, fresh)
		}
		changed[at] = held
	}
	for at, held := range changed {
		x.replace(at, held)
	}
}

func (x *index) drop(unwanted func(indexed) bool) {
	for at := range x.shards {
		if rows := x.rowsAt(at); slices.ContainsFunc(rows, unwanted) {
			x.replace(at, slices.DeleteFunc(slices.Clone(rows), unwanted))
		}
	}
}

func (x *index) replace(at int, rows []indexed) {
	s, size := &shard{rows: rows}, 0
	for i := range rows {
		size += len(rows[i].Value)
	}
	// The values share one allocation, which spares the collector an object for each.
	var values strings.Builder
	values.Grow(size)
	for i := range rows {
		start := values.Len()
		values.WriteString(rows[i].Value)
		rows[i].Value = values.String()[start:]
		word, bit := filterBit(rows[i].Key[:])
		s.filter[word] |= bit
	}
	x.size.Add(int64(len(rows) - len(x.rowsAt(at))))
	x.shards[at].Store(s)
	for word, set := range s.filter {
		x.filters[at][word].Store(set)
	}
}
