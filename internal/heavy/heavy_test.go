package heavy

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestNoFrequentKeyIsLostAndNoCountIsTooHigh(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 8
		keys := rapid.SliceOfN(rapid.IntRange(0, 40), 0, 500).Draw(t, "keys")
		sketch, exact, counted := Sketch[int, int]{Size: size}, map[int]int{}, map[int]int{}
		for _, key := range keys {
			count, _ := sketch.Add(key, 1)
			*count++
			exact[key]++
		}
		for key, count := range sketch.All {
			counted[key] = *count
		}
		require.LessOrEqual(t, len(counted), size)
		require.Equal(t, len(exact) > size, sketch.Inexact)
		for key, count := range exact {
			require.LessOrEqual(t, counted[key], count)
			require.LessOrEqual(t, count-counted[key], 2*len(keys)/size)
		}
	})
}
