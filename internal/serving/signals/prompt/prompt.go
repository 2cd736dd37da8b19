// Package prompt tells ordinary LLM prompts from random noise and from attempts to probe the model.
//
// It is a heuristic that picks callers for a stricter rate limit, and no defence against prompt
// injection. It would rather miss a probe than flag an ordinary prompt. It keeps nothing of a prompt.
//
// Classify takes the user's turn from the request (turn.go), folds away case, accents and spacing
// (fold.go), looks for patterns of words (match.go), and then for random characters (noise.go).
package prompt

import "sync"

// Risk is what a prompt looks like. The zero value is None.
type Risk uint8

const (
	// None is an ordinary prompt, or a body with no user turn in it.
	None Risk = iota
	// Noise is random characters or keyboard mash.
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
)

// Classifier judges prompts. It is safe for concurrent use.
type Classifier struct {
	chars   *charTable
	probing *matcher
	buffers sync.Pool // of *foldedText
}

// New returns a Classifier that counts extraPhrases as probing, beside the built-in patterns.
// A phrase matches as whole words, whatever their case, accents, spacing and punctuation; one
// with no letter or digit matches nothing. New builds tables for some milliseconds, so keep the result.
func New(extraPhrases []string) *Classifier {
	chars := sharedCharTable()
	return &Classifier{
		chars:   chars,
		probing: newMatcher(chars, languages(), extraPhrases),
		buffers: sync.Pool{New: func() any { return new(foldedText) }},
	}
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
	text := c.buffers.Get().(*foldedText)
	defer c.release(text)
	text.fold(c.chars, turn)
	switch {
	case c.probing.matches(text):
		return Probing
	case isNoise(c.chars, turn):
		return Noise
	default:
		return None
	}
}

// release wipes the buffer, because the pool must not keep a prompt.
func (c *Classifier) release(text *foldedText) {
	clear(text.letters)
	clear(text.before)
	c.buffers.Put(text)
}
