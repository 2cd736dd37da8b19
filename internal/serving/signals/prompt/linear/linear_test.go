package linear_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/weir-rls/weir/internal/serving/signals/prompt/linear"
)

func TestABagHoldsEachPartOnce(t *testing.T) {
	var bag linear.Bag
	rapid.Check(t, func(r *rapid.T) {
		parts := rapid.SliceOf(rapid.Map(rapid.Uint32Max(40), func(n uint32) linear.Feature { return linear.Feature(n) })).Draw(r, "parts")
		bag.Empty()
		distinct := slices.Compact(slices.Sorted(slices.Values(parts)))
		require.Equal(r, len(distinct), bag.AddParts(parts))
		require.ElementsMatch(r, distinct, bag.Parts)
	})
}

func TestAWipedBagKeepsNothing(t *testing.T) {
	var bag linear.Bag
	bag.AddParts([]linear.Feature{1, 2, 3})
	bag.Traits = append(bag.Traits, 4)
	parts, traits := bag.Parts, bag.Traits
	bag.Empty()
	bag.Wipe()
	assert.Equal(t, []linear.Feature{0, 0, 0, 0}, slices.Concat(parts, traits))
	bag.Features = linear.Features{}
	assert.Zero(t, bag)
}

func TestFitFindsThePassageThatEarnsTheLabel(t *testing.T) {
	const filler, telltale = 1, 2
	random := rand.New(rand.NewPCG(1, 1))
	passage := func(kind uint64) (f linear.Features) {
		for range 10 {
			f.Parts = append(f.Parts, linear.FeatureOf(kind, random.Uint64N(100)))
		}
		return f
	}
	var examples []linear.Example
	for i := range 2000 {
		example := linear.Example{Passages: []linear.Features{passage(filler), passage(filler)}, Positive: i%2 == 0, Weight: 1}
		if example.Positive {
			example.Passages[random.IntN(2)] = passage(telltale)
		}
		examples = append(examples, example)
	}
	tuning := linear.Tuning{Epochs: 3, Rate: 1, Dropout: 0.2, Damping: 0.01, Prior: -3}
	model := linear.Fit(examples, tuning)
	for range 100 {
		require.True(t, model.Accepts(new(passage(telltale))))
		require.False(t, model.Accepts(new(passage(filler))))
	}
	assert.False(t, model.Accepts(new(passage(3))), "what was never seen has the prior")
	assert.True(t, model == linear.Fit(examples, tuning), "a fit can be repeated")
}
