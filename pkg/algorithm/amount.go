// Package algorithm holds the counting algorithms as pure functions of stored state, rule and time.
//
// The Redis store's script repeats the reading and writing of state, so the byte formats and the
// order of floating-point operations here are shared with it. The formats are stored data: see
// docs/storage.md before changing one.
package algorithm

import (
	"encoding/binary"
	"math"
	"strconv"
)

// Amount is a cost or a limit in millionths of a hit. It is a whole number kept in a float64,
// because that is Lua's only number type: both sides then round alike, and nothing overflows.
type Amount float64

const (
	// One is the cost of a plain hit.
	One Amount = 1e6
	// MaxLimit is the largest limit, after scaling.
	MaxLimit = 1e15 * One
	// Max is where costs and use saturate, above any ladder on top of MaxLimit.
	Max = 1000 * MaxLimit
)

// Hits converts a number of hits, which may have a fraction.
func Hits(n float64) Amount { return One.Times(n) }

// Times multiplies, rounds to a millionth and saturates.
func (a Amount) Times(factor float64) Amount {
	return min(Amount(math.Round(float64(a)*factor)), Max)
}

// Float is the amount in hits.
func (a Amount) Float() float64 { return float64(a / One) }

// Whole is the amount in whole hits, rounded down, and zero when negative.
func (a Amount) Whole() uint64 { return uint64(min(max(a/One, 0), math.MaxInt64)) }

func (a Amount) String() string { return strconv.FormatFloat(a.Float(), 'f', -1, 64) }

func bounded(a Amount) Amount { return min(max(a, 0), Max) }

func ceil(a Amount) Amount  { return Amount(math.Ceil(float64(a))) }
func floor(a Amount) Amount { return Amount(math.Floor(float64(a))) }

// Stored state is a sequence of little-endian float64 words.
const wordSize = 8

func word[T Amount | Millis](state []byte, index int) T {
	return T(math.Float64frombits(binary.LittleEndian.Uint64(state[index*wordSize:])))
}

func appendWord[T Amount | Millis](state []byte, value T) []byte {
	return binary.LittleEndian.AppendUint64(state, math.Float64bits(float64(value)))
}
