package history

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/pkg/algorithm"
)

const start = 2_000_000 * sliceLength

func drawStop(t *rapid.T) stop {
	millis := func(most algorithm.Millis) algorithm.Millis {
		return algorithm.Millis(rapid.Int64Range(0, int64(most)).Draw(t, "time"))
	}
	amount := func() algorithm.Amount { return algorithm.Hits(rapid.Float64Range(0, 1e18).Draw(t, "amount")) }
	s := stop{subject: rapid.Uint64Range(0, 3).Draw(t, "subject"), calls: rapid.Uint64Range(1, 1e9).Draw(t, "calls"), first: start + millis(sliceLength-pause)}
	s.limit, s.signals = rapid.SampledFrom([]string{"a", "b"}).Draw(t, "limit"), rapid.SampledFrom([]string{"", "load=high"}).Draw(t, "signals")
	s.verdict, s.shadow, s.degraded = rapid.SampledFrom([]verdict{1, banned}).Draw(t, "verdict"), rapid.Bool().Draw(t, "shadow"), rapid.Bool().Draw(t, "degraded")
	if s.last, s.used, s.capacity, s.cost = s.first+millis(pause), amount(), amount(), amount(); s.verdict == banned {
		s.bannedUntil = s.last + 1 + millis(algorithm.MaxWindow)
	}
	return s
}

func TestARecordKeepsEveryCallOrSaysThatItDidNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const space = 1000
		var record []byte
		var sent, kept uint64
		for _, stops := range rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(drawStop), 1, 20), 1, 5).Draw(t, "saves") {
			b := bucket{stops: stops}
			require.Equal(t, b, decode(b.encode(start), start))
			record = b.merged(record, start, space)
			for _, s := range stops {
				sent += s.calls
			}
		}
		stored := decode(record, start)
		for _, s := range stored.stops {
			kept += s.calls
		}
		require.Equal(t, kept < sent, stored.incomplete)
		require.Less(t, len(record), 2*space)
	})
}

func FuzzDecode(f *testing.F) {
	f.Add((&bucket{stops: []stop{{subject: 1, cause: cause{limit: "a"}, first: start, last: start}}}).encode(start))
	f.Add([]byte{0, 200, 1, 'a'})
	f.Fuzz(func(t *testing.T, record []byte) {
		b := decode(record, start)
		require.Len(t, decode(b.encode(start), start).stops, len(b.stops))
	})
}
