package redis

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

func TestOnlyStatesThatMayBeLongShortenABatch(t *testing.T) {
	rule, b := &algorithm.Rule{Kind: algorithm.SlidingDistinct, Window: algorithm.Window{Length: algorithm.Hour}}, budget{short: new(shortStates)}
	var entries []store.Entry
	for i := range 20 {
		entries = append(entries, store.Entry{ID: hitOf(i, 0).ID, Rule: rule})
	}
	taken := func(size int, minutesLater uint16) (count int) {
		if sizes := make([]int, len(entries)); size >= 0 {
			for i := range sizes {
				sizes[i] = size
			}
			b.short.note(entries, sizes)
		}
		b.reset(1)
		b.minute += minutesLater
		for _, entry := range entries {
			if b.take(store.Check{ID: entry.ID, Rule: rule, Limit: algorithm.Hits(algorithm.MaxDistinct), Cost: algorithm.One}) {
				count++
			}
		}
		return count
	}
	require.Equal(t, 2, taken(-1, 0), "never read")
	require.Equal(t, 20, taken(48, 0))
	require.Equal(t, 2, taken(48, 2), "read long ago")
	require.Equal(t, 2, taken(longState, 0))
}
