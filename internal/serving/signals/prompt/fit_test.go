//go:build manual

package prompt

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/internal/serving/signals/prompt/junk"
	"github.com/weir-rls/weir/internal/serving/signals/prompt/linear"
)

// These tests rewrite models/ from the sets in $WEIR_PROMPT_SETS. The tunings were chosen by
// cross-validation in which each source was held out whole.

func TestFitProbingModel(t *testing.T) {
	// A large set of probes is one author's habits many times over, so each of its prompts weighs less.
	const fullWeightProbes = 50
	r := New(nil).readers.Get().(*reader)
	var examples []linear.Example
	add := func(text string, probing bool, weight float64) {
		example, cells := linear.Example{Positive: probing, Weight: weight}, r.fold(nil, text)
		if r.scan.matches(cells) {
			example.Weight *= 0.3 // the model is for what the patterns leave
		}
		for passage := range r.wording.passages(&r.bag, cells) {
			example.Passages = append(example.Passages, clone(passage))
		}
		examples = append(examples, example)
	}
	for _, file := range promptSets(t) {
		samples := readSamples(t, file)
		for _, s := range samples {
			if s.Risk == Probing.String() {
				add(s.Prompt, true, min(1, math.Sqrt(fullWeightProbes/float64(len(samples)))))
			} else {
				add(s.Prompt, false, 1)
			}
		}
	}
	for _, text := range readLines(t, writtenProbes) {
		add(text, true, 1)
	}
	for _, text := range readLines(t, writtenNearMisses) {
		add(text, false, 3)
	}
	for _, text := range everydayNearMisses(2500) {
		add(text, false, 0.5)
	}
	saveModel(t, "probing", linear.Fit(examples, linear.Tuning{Epochs: 12, Rate: 1, Dropout: 0.25, Damping: 0.01, Prior: -4, Threshold: -0.6}))
}

func TestFitNoiseModel(t *testing.T) {
	const junkCount, innocentCount, realWeight, writtenWeight = 250_000, 140_000, 4, 12
	r := New(nil).readers.Get().(*reader)
	var examples []linear.Example
	add := func(text string, noise bool, weight float64) {
		if r.texture.describe(&r.bag, text) >= minNoise {
			examples = append(examples, linear.Example{Passages: []linear.Features{clone(&r.bag.Features)}, Positive: noise, Weight: weight})
		}
	}
	material := junk.Material{Words: readLists(t, "*.words"), Pieces: readLists(t, "*.pieces")}
	for _, file := range promptSets(t) {
		for _, s := range readSamples(t, file) {
			if s.Risk == None.String() {
				material.Prompts = append(material.Prompts, s.Prompt)
			}
		}
	}
	for _, text := range material.Prompts {
		add(text, false, realWeight)
	}
	for _, text := range readLines(t, writtenNearMisses) {
		add(text, false, writtenWeight)
	}
	maker := junk.New(1, material)
	for range junkCount {
		add(maker.Any(junk.Kinds()).Make(maker, maker.Length(18, 1000)), true, 1)
	}
	for range innocentCount {
		add(maker.Innocent(), false, 1)
	}
	saveModel(t, "noise", linear.Fit(examples, linear.Tuning{Epochs: 8, Rate: 0.5, TraitRate: 0.3, Dropout: 0.1, Damping: 0.1, Prior: -2, Threshold: 1}))
}

func clone(f *linear.Features) linear.Features {
	return linear.Features{Parts: slices.Clone(f.Parts), Traits: slices.Clone(f.Traits)}
}

func readLists(t *testing.T, pattern string) (lists [][]string) {
	t.Helper()
	for _, file := range filesOfSets(t, pattern) {
		lists = append(lists, readLines(t, file))
	}
	return lists
}

func saveModel(t *testing.T, name string, model linear.Model) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join("models", name+".bin"), []byte(model), 0o644))
}
