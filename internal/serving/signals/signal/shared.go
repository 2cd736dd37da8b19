package signal

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"sync/atomic"

	"github.com/weir-rls/weir/internal/serving/record"
	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// snapshotLasts is how long a copy is believed after the store last confirmed it.
const snapshotLasts = 5 * algorithm.Second

// recordName holds the version of the record's format.
func recordName(kind string, id store.ID) string {
	return kind + "1:" + base64.RawURLEncoding.EncodeToString(id[:])
}

// Record names a signal's own record of a kind. The ID must be made from the Seed.
func (e Env) Record(kind string, id store.ID) record.Record {
	return record.Record{Store: e.Records, Name: recordName(kind, id)}
}

// Update replaces the domain's record of a kind with what change makes of it, unless that is the same.
func (e Env) Update(ctx context.Context, kind string, ttl algorithm.Millis, change func(old []byte) []byte) error {
	return e.Record(kind, e.Seed).Update(ctx, ttl.Duration(), change)
}

// Snapshot is a replica's copy of a record, which calls read without a lock.
type Snapshot[T any] struct{ latest atomic.Pointer[dated[T]] }

type dated[T any] struct {
	value T
	at    algorithm.Millis
}

// Set replaces the copy with one that the store has just confirmed.
func (s *Snapshot[T]) Set(value T, now algorithm.Millis) { s.latest.Store(&dated[T]{value, now}) }

// Get gives the zero value unless the store confirmed the copy lately.
func (s *Snapshot[T]) Get(now algorithm.Millis) (value T, available bool) {
	if latest := s.latest.Load(); latest != nil && now-latest.at <= snapshotLasts {
		return latest.value, true
	}
	return value, false
}

// Pack writes values of a fixed size, for which binary.Append cannot fail.
func Pack[T any](data []byte, rows []T) []byte {
	data, _ = binary.Append(data, binary.LittleEndian, rows)
	return data
}

// Unpack reads as many whole rows as there are.
func Unpack[T any](data []byte) []T {
	rows := make([]T, len(data)/binary.Size(new(T)))
	_, _ = binary.Decode(data, binary.LittleEndian, rows)
	return rows
}
