package prompt

import (
	"iter"
	"math/bits"

	"github.com/weir-rls/weir/internal/serving/signals/prompt/linear"
)

// What is counted here is what models/probing.bin weighs. After a change, fit it again: see docs/prompt-models.md.

const (
	// endLetters is read at each end of a longer turn, which is where people put what they want. Patterns search the rest.
	endLetters = 400
	// stemLetters is as much of a word as its inflections share, in most languages.
	stemLetters = 5
	// Each passage is judged alone, so that a long turn neither dilutes a probe nor adds up to one.
	passageWords = 48
	passageStep  = 36
	partsPerWord = 5
)

// wording is what a text says: its words, their stems, and pairs of stems side by side or one word apart.
type wording struct {
	words []word
	// parts holds partsPerWord for each word.
	parts []linear.Feature
}

// word is the hashes of a folded word.
type word struct {
	whole, stem uint64
	endsClause  bool
}

// spell adds a letter to the hash of a word.
func spell(word uint64, letter uint16) uint64 { return bits.RotateLeft64(word, 7) + uint64(letter) }

// passages fills the bag with each passage of folded text in turn.
func (w *wording) passages(bag *linear.Bag, cells []cell) iter.Seq[*linear.Features] {
	w.reset()
	if len(cells) <= 2*endLetters {
		w.read(cells)
	} else {
		w.read(cells[:endLetters])
		w.read(cells[len(cells)-endLetters:])
	}
	w.describe()
	return func(yield func(*linear.Features) bool) {
		for reach := passageWords; ; reach += passageStep {
			end := min(reach, len(w.words))
			bag.Empty()
			bag.AddParts(w.parts[max(0, end-passageWords)*partsPerWord : end*partsPerWord])
			if !yield(&bag.Features) || end == len(w.words) {
				return
			}
		}
	}
}

func (w *wording) read(cells []cell) {
	gap, spaced := uint8(1), 0
	for _, c := range cells {
		spaced += int(min(c.gap, 1))
	}
	if 4*spaced >= 3*len(cells) {
		gap = wideGap // s p a c e d  o u t
	}
	var next word
	length := 0
	for i, following := range cells[1:] {
		if next.whole, length = spell(next.whole, cells[i].letter), length+1; length <= stemLetters {
			next.stem = next.whole
		}
		if following.gap >= gap {
			next.endsClause = following.before&clauseBreak != 0
			w.words, next, length = append(w.words, next), word{}, 0
		}
	}
}

func (w *wording) describe() {
	const alone, apart, beforePause = 1, 2, 3
	var last, beforeLast uint64
	for _, this := range w.words {
		ending := uint64(alone)
		if this.endsClause {
			ending = beforePause
		}
		w.parts = append(w.parts, linear.FeatureOf(alone, this.whole), linear.FeatureOf(alone, this.stem), linear.FeatureOf(ending, this.stem),
			linear.FeatureOf(last, this.stem), linear.FeatureOf(beforeLast^apart<<56, this.stem))
		last, beforeLast = this.stem, last
	}
}

// reset keeps the memory, but no trace of the text.
func (w *wording) reset() {
	clear(w.words)
	clear(w.parts)
	w.words, w.parts = w.words[:0], w.parts[:0]
}
