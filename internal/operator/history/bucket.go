package history

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// What this file names and encodes is stored data. docs/storage.md describes it.

const (
	// Each slice of time has a fixed number of records, each of a bounded size. So the whole is bounded,
	// and a flood can fill only the slices that it falls in.
	sliceLength  = 15 * algorithm.Minute
	sliceBuckets = 256
	// maxLike bounds one subject's stops of one cause in a slice. Further ones join the nearest.
	maxLike = 4
)

// place names a bucket.
type place struct {
	start  algorithm.Millis
	number int
}

func sliceAt(at algorithm.Millis) algorithm.Millis { return at - at%sliceLength }

func placeOf(subject uint64, at algorithm.Millis) place {
	return place{sliceAt(at), int(subject % sliceBuckets)}
}

func (p place) name() string { return fmt.Sprintf("history:%d:%d", p.start, p.number) }

// bucketBytes shares out the history's memory. A quarter is left for Redis's own keys and rounding.
func bucketBytes(mib int) int {
	return mib << 20 / int((Kept/sliceLength+1)*sliceBuckets) * 3 / 4
}

// bucket is the stops of some subjects in one slice of time.
type bucket struct {
	stops []stop
	// incomplete is set if a stop found no room.
	incomplete bool
}

// merged is the record with the bucket's stops added, as far as they fit. Nothing is ever taken out.
func (b *bucket) merged(record []byte, start algorithm.Millis, space int) []byte {
	stored := decode(record, start)
	stored.incomplete = stored.incomplete || b.incomplete
	size := len(record)
	for i := range b.stops {
		next := &b.stops[i]
		switch nearest, like := stored.nearest(next); {
		case nearest != nil && (like >= maxLike || nearest.apart(next) <= pause):
			nearest.join(next)
		case size < next.room(space):
			size += stored.growth(next)
			stored.stops = append(stored.stops, *next)
		default:
			stored.incomplete = true
		}
	}
	return stored.encode(start)
}

// growth is about what one more stop adds to the bucket's record.
func (b *bucket) growth(next *stop) int {
	size := 36
	for _, text := range []string{next.limit, next.signals} {
		if !slices.ContainsFunc(b.stops, func(s stop) bool { return s.limit == text || s.signals == text }) {
			size += len(text)
		}
	}
	return size
}

// nearest finds the closest in time of the stops that are like one, and counts them.
func (b *bucket) nearest(to *stop) (nearest *stop, like int) {
	for i := range b.stops {
		if s := &b.stops[i]; s.like(to) {
			if like++; nearest == nil || s.apart(to) < nearest.apart(to) {
				nearest = s
			}
		}
	}
	return nearest, like
}

// The flags that share a number with a stop's verdict.
const verdictMask, shadowFlag, degradedFlag = 7, 8, 16

func flag(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

// packAmount reverses a float's bytes, which makes a round number a small one.
func packAmount(a algorithm.Amount) uint64 { return bits.ReverseBytes64(math.Float64bits(float64(a))) }

func unpackAmount(packed uint64) algorithm.Amount {
	return algorithm.Amount(math.Float64frombits(bits.ReverseBytes64(packed)))
}

// encode writes a flag, the texts with a line for each, and the stops, which refer to the texts by number.
func (b *bucket) encode(start algorithm.Millis) []byte {
	var texts []string
	number := func(text string) uint64 {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
		return uint64(slices.Index(texts, text))
	}
	var stops []byte
	for i := range b.stops {
		s := &b.stops[i]
		for _, field := range [...]uint64{
			s.subject, number(s.limit), number(s.signals), uint64(s.verdict) | flag(s.shadow, shadowFlag) | flag(s.degraded, degradedFlag),
			uint64(s.first - start), uint64(s.last - s.first), uint64(max(s.bannedUntil-start, 0)), s.calls,
			packAmount(s.used), packAmount(s.capacity), packAmount(s.cost),
		} {
			stops = binary.AppendUvarint(stops, field)
		}
	}
	for i, text := range texts {
		texts[i] = strings.ReplaceAll(text, "\n", " ")
	}
	lines := strings.Join(texts, "\n")
	head := binary.AppendUvarint(binary.AppendUvarint(nil, flag(b.incomplete, 1)), uint64(len(lines)))
	return slices.Concat(head, []byte(lines), stops)
}

// decode reads as much of a record as makes sense, and marks the bucket incomplete if that is not all.
func decode(record []byte, start algorithm.Millis) (b bucket) {
	if len(record) == 0 {
		return b
	}
	damaged := false
	next := func() uint64 {
		field, size := binary.Uvarint(record)
		damaged, record = damaged || size <= 0, record[max(size, 0):]
		return field
	}
	b.incomplete = next() != 0
	length := min(next(), uint64(len(record)))
	texts := strings.Split(string(record[:length]), "\n")
	text := func() string {
		number := next()
		if damaged = damaged || number >= uint64(len(texts)); damaged {
			return ""
		}
		return texts[number]
	}
	for record = record[length:]; len(record) > 0 && !damaged; {
		s := stop{subject: next()}
		s.limit, s.signals = text(), text()
		flags := next()
		s.verdict, s.shadow, s.degraded = min(verdict(flags&verdictMask), banned), flags&shadowFlag != 0, flags&degradedFlag != 0
		s.first = start + algorithm.Millis(next())
		s.last = s.first + algorithm.Millis(next())
		if until := next(); until > 0 {
			s.bannedUntil = start + algorithm.Millis(until)
		}
		s.calls, s.used, s.capacity, s.cost = next(), unpackAmount(next()), unpackAmount(next()), unpackAmount(next())
		if !damaged {
			b.stops = append(b.stops, s)
		}
	}
	b.incomplete = b.incomplete || damaged
	return b
}
