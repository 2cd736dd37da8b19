package signals

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/serving/signals/signal"
	"github.com/weir-rls/weir/pkg/policy"
)

// merged is what a profile's parts write once they have taken in stored copies, in order.
func merged(copies ...[]byte) (data []byte) {
	var parts []signal.Part
	for _, definition := range definitions() {
		if definition.NewPart != nil {
			parts = append(parts, definition.NewPart())
		}
	}
	for _, stored := range copies {
		numbers := signal.Numbers(stored)
		for _, part := range parts {
			part.Merge(&numbers)
		}
	}
	for _, part := range parts {
		data, _ = part.Append(data, &policy.Domain{}, 0)
	}
	return data
}

func TestProfilesMergeInAnyOrderAndSurviveStorage(t *testing.T) {
	profiles := rapid.Custom(func(t *rapid.T) []byte {
		const steadyFrom, steadyTo = 9, 10
		fixed, gaps := rapid.SliceOfN(rapid.Int64Range(0, 50), 12, 12).Draw(t, "fields"), rapid.SliceOfN(rapid.Int64Range(0, 3), 0, 21).Draw(t, "gaps")
		fixed[steadyTo] += fixed[steadyFrom]
		return signal.Append(nil, slices.Concat(fixed, []int64{int64(len(gaps))}, gaps)...)
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := profiles.Draw(t, "a"), profiles.Draw(t, "b")
		require.Equal(t, a, merged(a))
		require.Equal(t, merged(a, b), merged(b, a))
		require.Equal(t, merged(a, b), merged(b, a, b))
	})
}

func FuzzStoredProfile(f *testing.F) {
	f.Add(merged())
	f.Fuzz(func(t *testing.T, data []byte) { require.Equal(t, merged(data), merged(merged(data))) })
}
