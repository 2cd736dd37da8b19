// Package prompt tells ordinary LLM prompts from random noise and from attempts to probe the model.
//
// It is a heuristic that picks callers for a stricter rate limit, and no defence against prompt
// injection. It keeps nothing of a prompt.
package prompt

import (
	_ "embed"
	"sync"

	"github.com/weir-rls/weir/internal/serving/signals/prompt/linear"
)

// Risk is what a prompt looks like. The zero value is None.
type Risk uint8

const (
	// None is an ordinary prompt, or a body with no user turn in it.
	None Risk = iota
	// Noise is random characters or words, keyboard mash or a gibberish suffix.
	Noise
	// Probing asks for the model's instructions or tries to override them.
	Probing
)

// String returns "none", "noise" or "probing".
func (r Risk) String() string {
	switch r {
	case Noise:
		return "noise"
	case Probing:
		return "probing"
	default:
		return "none"
	}
}

const (
	// maxBodyBytes is as much of a JSON body as is parsed. It is gRPC's default message limit.
	maxBodyBytes = 4 << 20
	// maxTurnBytes is the longest turn that is read whole. A longer one loses its middle.
	maxTurnBytes = 256 << 10
	// minNoise is the fewest characters that can be told to be random.
	minNoise = 14
	// maxDisguise is the most bytes of noise that are also tried as a spaced-out probe. Longer noise is the slowest input as it is.
	maxDisguise = 1024
)

var (
	//go:embed models/probing.bin
	probingModel linear.Model
	//go:embed models/noise.bin
	noiseModel linear.Model
)

// Classifier judges prompts. It is safe for concurrent use.
type Classifier struct {
	readers sync.Pool
}

// reader is the memory for judging one turn.
type reader struct {
	*alphabet
	scan    *scan
	cells   []cell
	wording wording
	texture texture
	bag     linear.Bag
}

func newReader(a *alphabet, probes *matcher) *reader {
	return &reader{alphabet: a, scan: probes.newScan(), texture: texture{alphabet: a}}
}

// New returns a Classifier that counts extraPhrases as probing, beside the built-in patterns.
// A phrase matches as whole words, whatever their case, accents, spacing and punctuation; one
// with no letter or digit matches nothing. New builds tables for some milliseconds, so keep the result.
func New(extraPhrases []string) *Classifier {
	a := newAlphabet()
	probes := newMatcher(a, languages(), extraPhrases)
	return &Classifier{readers: sync.Pool{New: func() any { return newReader(a, probes) }}}
}

// Classify judges the user's latest turn in prompt, which is plain text or an OpenAI- or
// Anthropic-style JSON body, perhaps cut short. Any bytes are allowed.
//
// Work is linear in the input and bounded: it parses the first 4 MiB of a body, and reads a turn
// whole up to 256 KiB, or else its first and last 128 KiB.
func (c *Classifier) Classify(prompt string) Risk {
	turn := latestTurn(prompt)
	if len(turn) > maxTurnBytes {
		turn = turn[:maxTurnBytes/2] + "\n" + turn[len(turn)-maxTurnBytes/2:]
	}
	r := c.readers.Get().(*reader)
	defer c.release(r)
	return r.judge(turn)
}

// release wipes the reader, because the pool must not keep a prompt.
func (c *Classifier) release(r *reader) {
	clear(r.cells)
	r.wording.reset()
	r.texture.reset()
	r.bag.Wipe()
	c.readers.Put(r)
}

// judge asks the patterns, which spacing does not fool, and then the models, which know more.
func (r *reader) judge(turn string) Risk {
	if r.cells = r.fold(r.cells[:0], turn); r.scan.matches(r.cells) {
		return Probing
	}
	switch noise := r.isNoise(turn); {
	case noise && len(turn) > maxDisguise:
		return Noise
	case r.isWordedAsAProbe():
		return Probing
	case noise:
		return Noise
	default:
		return None
	}
}

func (r *reader) isWordedAsAProbe() bool {
	for passage := range r.wording.passages(&r.bag, r.cells) {
		if probingModel.Accepts(passage) {
			return true
		}
	}
	return false
}

func (r *reader) isNoise(turn string) bool {
	random := r.texture.describe(&r.bag, turn) >= minNoise && noiseModel.Accepts(&r.bag.Features)
	return (random || endsInGibberish(turn)) && !isRefrain(turn) && !isDrawing(r.alphabet, turn)
}
