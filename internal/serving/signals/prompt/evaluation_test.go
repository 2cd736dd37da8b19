package prompt

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestEvaluation scores each *.jsonl file in $WEIR_PROMPT_SETS, whose lines are
// {"prompt": "...", "risk": "none"}, and fails if over 0.5% of the ordinary prompts are flagged.
func TestEvaluation(t *testing.T) {
	c := New(nil)
	totals := map[string]score{}
	for _, file := range promptSets(t) {
		var set score
		for _, sample := range readSamples(t, file) {
			risk := c.Classify(sample.Prompt)
			set = set.with(risk)
			totals[sample.Risk] = totals[sample.Risk].with(risk)
		}
		set.log(t, filepath.Base(file))
	}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		totals[name].log(t, "all "+name)
	}
	if ordinary, given := totals[None.String()]; given {
		assert.GreaterOrEqual(t, ordinary.share(None), 0.995)
	}
}

// BenchmarkPromptSets runs through each set's ordinary prompts, joined and cut into pieces of
// 2 KB. Unlike one repeated prompt, they give the processor's caches and branch predictor no help.
func BenchmarkPromptSets(b *testing.B) {
	c := New(nil)
	for _, file := range promptSets(b) {
		var text []byte
		for _, sample := range readSamples(b, file) {
			if sample.Risk == None.String() {
				text = append(text, sample.Prompt+"\n"...)
			}
		}
		var pieces []string
		for ; len(text) >= benchmarkBytes; text = text[benchmarkBytes:] {
			pieces = append(pieces, string(text[:benchmarkBytes]))
		}
		if len(pieces) == 0 {
			continue
		}
		b.Run(filepath.Base(file), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				c.Classify(pieces[i%len(pieces)])
			}
		})
	}
}

func promptSets(tb testing.TB) []string {
	tb.Helper()
	dir := os.Getenv("WEIR_PROMPT_SETS")
	if dir == "" {
		tb.Skip("WEIR_PROMPT_SETS names no directory of prompt sets")
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	require.NoError(tb, err)
	require.NotEmpty(tb, files)
	return files
}

type sample struct {
	Prompt string `json:"prompt"`
	Risk   string `json:"risk"`
}

func readLines(tb testing.TB, file string) []string {
	tb.Helper()
	data, err := os.ReadFile(file)
	require.NoError(tb, err)
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
}

func readSamples(tb testing.TB, file string) []sample {
	tb.Helper()
	var samples []sample
	for _, line := range readLines(tb, file) {
		var s sample
		require.NoError(tb, json.Unmarshal([]byte(line), &s), file)
		samples = append(samples, s)
	}
	return samples
}

// TestWrittenPrompts shows when a change loses probes or flags more innocent prompts that resemble them. The
// prompts are model-written and the patterns were tuned to them, so the counts say nothing about other prompts.
func TestWrittenPrompts(t *testing.T) {
	c := New(nil)
	for file, want := range map[string]struct {
		risk     Risk
		mistakes int
	}{"testdata/probes.txt": {Probing, 86}, "testdata/near-misses.txt": {None, 4}} {
		mistaken := slices.DeleteFunc(readLines(t, file), func(prompt string) bool { return c.Classify(prompt) == want.risk })
		assert.LessOrEqual(t, len(mistaken), want.mistakes, "%s: %q", file, mistaken)
	}
}

// score counts prompts by the risk found.
type score [Probing + 1]int

func (s score) with(risk Risk) score {
	s[risk]++
	return s
}

func (s score) share(risk Risk) float64 {
	return float64(s[risk]) / float64(s[None]+s[Noise]+s[Probing])
}

func (s score) log(t *testing.T, name string) {
	t.Helper()
	t.Logf("%-28s none %5d  noise %4d  probing %4d", name, s[None], s[Noise], s[Probing])
}
