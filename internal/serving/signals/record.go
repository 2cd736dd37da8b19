package signals

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"sync/atomic"

	"github.com/weir-rls/weir/pkg/store"
)

var errContended = errors.New("other replicas kept changing the record; try again")

// recordName holds the version of the record's format.
func recordName(kind string, id store.ID) string {
	return kind + "1:" + base64.RawURLEncoding.EncodeToString(id[:])
}

// record is one value that replicas share.
type record struct {
	records store.Records
	name    string
}

// update replaces the value with what change makes of it, and calls change again if another replica came first.
func (r record) update(ctx context.Context, lasts millis, change func(old []byte) []byte) error {
	for range swapAttempts {
		values, err := r.records.Load(ctx, []string{r.name})
		if err != nil {
			return err
		}
		next := change(values[0])
		if bytes.Equal(next, values[0]) {
			return nil
		}
		applied, err := r.records.Swap(ctx, []store.Swap{{Name: r.name, Old: values[0], New: next, TTL: lasts.Duration()}})
		if err != nil || applied[0] {
			return err
		}
	}
	return errContended
}

// snapshot is a replica's copy of a board, which calls read without a lock.
type snapshot[T any] struct{ latest atomic.Pointer[dated[T]] }

type dated[T any] struct {
	value T
	at    millis
}

func (s *snapshot[T]) set(value T, now millis) { s.latest.Store(&dated[T]{value, now}) }

// get gives the zero value unless the store confirmed the copy lately.
func (s *snapshot[T]) get(now millis) (value T, available bool) {
	if latest := s.latest.Load(); latest != nil && now-latest.at <= boardLasts {
		return latest.value, true
	}
	return value, false
}

// pack writes values of a fixed size, for which binary.Append cannot fail.
func pack[T any](data []byte, rows []T) []byte {
	data, _ = binary.Append(data, binary.LittleEndian, rows)
	return data
}

// unpack reads as many whole rows as there are.
func unpack[T any](data []byte) []T {
	rows := make([]T, len(data)/binary.Size(new(T)))
	_, _ = binary.Decode(data, binary.LittleEndian, rows)
	return rows
}
