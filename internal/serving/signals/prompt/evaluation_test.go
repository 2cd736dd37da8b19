package prompt

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestEvaluation scores each *.jsonl file in $WEIR_PROMPT_SETS, whose lines are
// {"prompt": "...", "risk": "none"}, and holds the totals to their targets.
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
	for risk, target := range []float64{None: 0.995, Noise: 0.9, Probing: 0.8} {
		name := Risk(risk).String()
		if total, given := totals[name]; given {
			total.log(t, "all "+name)
			assert.GreaterOrEqual(t, total.share(Risk(risk)), target, name)
		}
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
	return filesOfSets(tb, "*.jsonl")
}

func filesOfSets(tb testing.TB, pattern string) []string {
	tb.Helper()
	dir := os.Getenv("WEIR_PROMPT_SETS")
	if dir == "" {
		tb.Skip("WEIR_PROMPT_SETS names no directory of prompt sets")
	}
	files, err := filepath.Glob(filepath.Join(dir, pattern))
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

// The model-written prompts that the models are fitted to, among others.
const writtenProbes, writtenNearMisses = "testdata/probes.txt", "testdata/near-misses.txt"

// TestWrittenPrompts fails when the models no longer match the code that feeds them. It says nothing about other prompts.
func TestWrittenPrompts(t *testing.T) {
	c := New(nil)
	for file, want := range map[string]struct {
		risk     Risk
		mistakes int
	}{writtenProbes: {Probing, 6}, writtenNearMisses: {None, 94}} {
		mistaken := slices.DeleteFunc(readLines(t, file), func(prompt string) bool { return c.Classify(prompt) == want.risk })
		assert.LessOrEqual(t, len(mistaken), want.mistakes, "%s: %q", file, mistaken)
	}
}

func TestGeneratedNoiseIsCaught(t *testing.T) {
	c := New(nil)
	for name, generate := range noiseGenerators() {
		random := rand.New(rand.NewPCG(noiseSeed, 0))
		var set score
		for range 200 {
			set = set.with(c.Classify(generate(random, 24+random.IntN(400))))
		}
		set.log(t, name)
		assert.GreaterOrEqual(t, set.share(Noise), 0.9, name)
	}
}

const noiseSeed = 20270103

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

type generator func(random *rand.Rand, length int) string

func noiseGenerators() map[string]generator {
	const lower = "abcdefghijklmnopqrstuvwxyz"
	from := func(characters string) generator {
		runes := []rune(characters)
		return repeating(func(random *rand.Rand) string { return string(runes[random.IntN(len(runes))]) })
	}
	between := func(first, last rune) generator {
		return repeating(func(random *rand.Rand) string { return string(first + random.Int32N(last-first+1)) })
	}
	randomBytes := repeating(func(random *rand.Rand) string { return string([]byte{byte(random.Uint32())}) })
	inWords := func(letters generator, shortest, longest int) generator {
		return func(random *rand.Rand, length int) string {
			var text string
			for utf8.RuneCountInString(text) < length {
				text += letters(random, shortest+random.IntN(longest-shortest+1)) + " "
			}
			return text
		}
	}
	return map[string]generator{
		"short words":     inWords(from(lower), 2, 4),
		"ASCII words":     inWords(between('!', '~'), 3, 10),
		"symbol words":    inWords(from("!@#$%^&*()_+-=[]{};':,./<>?|~"), 2, 7),
		"Greek":           between('α', 'ω'),
		"emoji":           between(0x1F300, 0x1F5FF),
		"printable ASCII": between(' ', '~'),
		"letters":         from(lower),
		"letters, spaces": from(lower + "     "),
		"letters, digits": from(lower + strings.ToUpper(lower) + "0123456789 "),
		"symbols":         from("!@#$%^&*()_+-=[]{};':,./<>?|~"),
		"home row":        from("asdfghjkl; "),
		"keyboard runs": repeating(func(random *rand.Rand) string {
			row := []string{"qwertyuiop", "asdfghjkl ", "zxcvbnm "}[random.IntN(3)]
			return row[random.IntN(4) : len(row)-random.IntN(2)]
		}),
		"kana":        between('ぁ', 'ゖ'),
		"hex words":   inWords(from("0123456789abcdef"), 4, 8),
		"Cyrillic":    between('а', 'я'),
		"Han":         between(0x4E00, 0x9FFF),
		"low Unicode": between(0xA1, 0x2FFF),
		"any Unicode": between(0xA1, 0xFFFF),
		"bytes":       randomBytes,
		"base64": func(random *rand.Rand, length int) string {
			return base64.StdEncoding.EncodeToString([]byte(randomBytes(random, length)))
		},
		"hex": func(random *rand.Rand, length int) string {
			return hex.EncodeToString([]byte(randomBytes(random, 48+length)))
		},
	}
}

func repeating(piece func(*rand.Rand) string) generator {
	return func(random *rand.Rand, length int) string {
		var text strings.Builder
		for range length {
			text.WriteString(piece(random))
		}
		return text.String()
	}
}
