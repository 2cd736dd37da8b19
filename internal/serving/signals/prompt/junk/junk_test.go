package junk_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weir-rls/weir/internal/serving/signals/prompt"
	"github.com/weir-rls/weir/internal/serving/signals/prompt/junk"
)

// TestTheModelKnowsWhatItWasFittedTo fails when a kind is added or changed, and the noise model is not fitted again.
func TestTheModelKnowsWhatItWasFittedTo(t *testing.T) {
	maker := junk.New(2, junk.Material{
		Prompts: []string{
			"Could you please explain what this means, and whether I should worry about it before the release goes out on Friday?",
			"Объясни, пожалуйста, что это значит и стоит ли об этом беспокоиться перед выпуском, который назначен на пятницу.",
		},
		Words: [][]string{{
			"anvil", "bracken", "cistern", "dappled", "ember", "fjord", "gossamer", "harrow", "isthmus", "juniper", "kestrel", "lantern", "marrow",
			"nimble", "obelisk", "parsnip", "quarry", "rivet", "sextant", "thimble", "umber", "vellum", "walrus", "yonder", "zephyr",
		}},
		Pieces: [][]string{{
			" Corp", "izzard", " Pren", "ulously", " gou", "ikk", " Wyr", "enthal", " Tup", "oggle", " asc", "Widget", " Buk", "uffed", "zheimer",
			" spor", "ANCE", " Gren", "yll", " hob", "itsu", " Kram", "ocracy", " flo", "ishly",
		}},
	})
	classifier := prompt.New(nil)
	shareOfNoise := func(draw func() string) float64 {
		const draws = 300
		found := 0.0
		for range draws {
			if classifier.Classify(draw()) == prompt.Noise {
				found++
			}
		}
		return found / draws
	}
	for _, kind := range junk.Kinds() {
		least := 0.85
		if kind.Name == "words" || kind.Name == "pieces" {
			least = 0.5 // from lists this short they repeat, as writing does
		}
		assert.Greater(t, shareOfNoise(func() string { return kind.Make(maker, maker.Length(60, 120)) }), least, kind.Name)
	}
	assert.Less(t, shareOfNoise(maker.Innocent), 0.03)
}
