package prompt

import (
	"math/bits"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weir-rls/weir/internal/serving/signals/prompt/linear"
)

// What is counted here is what models/noise.bin weighs. After a change, fit it again: see docs/prompt-models.md.

// sampleBytes is read at the start, middle and end of a long text. That is enough to tell random from written.
const sampleBytes = 96

// The kinds of feature.
const (
	oneCharacter uint64 = iota + 1
	twoCharacters
	threeCharacters
	threeShapes
	oneWord
	encodedAmongLetters
	digestsAmongLetters
	digitsAmongLetters
	symbolsAmongLetters
	varietyAtLength
)

// texture is how a text is written, whatever it says: its runs of characters, its words, and how much of it is data.
type texture struct {
	alphabet *alphabet
	// parts and triples may hold repeats.
	parts, triples []linear.Feature
	// characters and shapes hold the last few, 16 bits each.
	characters, shapes uint64
	word, lastWord     uint64

	letters, digits, symbols int
	// encoded counts characters, and digests counts values.
	encoded, digests int
}

// describe fills the bag, and returns how many characters it read, apart from spaces and a short id.
func (t *texture) describe(bag *linear.Bag, text string) (length int) {
	t.reset()
	if text = strings.TrimSpace(text); len(text) <= 3*sampleBytes {
		t.read(text)
	} else {
		for _, start := range [...]int{0, (len(text) - sampleBytes) / 2, len(text) - sampleBytes} {
			sample := text[runeStart(text, start):runeStart(text, start+sampleBytes)]
			if endsInAddress(text[:start]) {
				sample = sample[addressLength(sample):]
			}
			t.read(sample)
		}
	}

	bag.Empty()
	bag.AddParts(t.parts)
	variety, letters := 12*bag.AddParts(t.triples)/(len(t.triples)+1), magnitude(t.letters)
	bag.Traits = append(bag.Traits,
		// Data is noise when it comes alone, and ordinary beside a few words.
		trait(encodedAmongLetters, magnitude(t.encoded), min(letters, 5)),
		trait(digestsAmongLetters, min(t.digests, 4), min(letters, 5)),
		trait(digitsAmongLetters, magnitude(t.digits), min(letters, 6)),
		trait(symbolsAmongLetters, magnitude(t.symbols), letters),
		// Any language repeats itself, even one that the model never met.
		trait(varietyAtLength, variety, magnitude(len(t.triples))),
	)
	if length = t.letters + t.digits + t.symbols + t.digests*minDataLength; t.encoded > maxID {
		length += t.encoded
	}
	return length
}

// reset keeps the memory, but no trace of the text.
func (t *texture) reset() {
	clear(t.parts)
	clear(t.triples)
	*t = texture{alphabet: t.alphabet, parts: t.parts[:0], triples: t.triples[:0]}
}

// runeStart moves an offset past the rest of a character.
func runeStart(text string, at int) int {
	for end := min(at+utf8.UTFMax-1, len(text)); at < end && !utf8.RuneStart(text[at]); {
		at++
	}
	return at
}

func magnitude(n int) int { return bits.Len(uint(n)) }

func trait(kind uint64, first, second int) linear.Feature {
	return linear.FeatureOf(kind, uint64(first)<<16|uint64(second))
}

func (t *texture) read(text string) {
	t.add(t.alphabet.glyph(' '))
	for text = norm.NFC.String(text); text != ""; {
		kind, length := dataAt(t.alphabet, text)
		switch kind {
		case notData:
			for _, r := range text[:length] {
				t.add(t.alphabet.glyph(r))
			}
		case encoded:
			t.encoded += length
		case digest:
			t.digests++
		case address:
		}
		if kind != notData {
			// The characters of data say nothing of the text around it.
			t.add(&glyph{class: invisible, plain: 1, shape: 1})
		}
		text = text[length:]
	}
	t.add(t.alphabet.glyph(' '))
}

func (t *texture) add(g *glyph) {
	const anyRare = 2
	character := uint64(g.plain)
	switch g.class {
	case space:
		if character = ' '; uint16(t.characters) == ' ' {
			return
		}
	case digit:
		character = '0'
		t.digits++
	case letter, ideograph, accent:
		t.letters++
	case symbol, stop, invisible, unusual:
		t.symbols++
	}
	if g.rare {
		character = anyRare
	}
	t.characters, t.shapes = t.characters<<16|character, t.shapes<<16|uint64(g.shape)
	t.parts = append(t.parts, linear.FeatureOf(oneCharacter, character),
		linear.FeatureOf(twoCharacters, t.characters&(1<<32-1)), linear.FeatureOf(threeShapes, t.shapes&(1<<48-1)))
	if g.class != ideograph { // their triples are too many to learn
		t.triples = append(t.triples, linear.FeatureOf(threeCharacters, t.characters&(1<<48-1)))
	}

	if g.class == letter || g.class == accent {
		t.word = spell(t.word, uint16(character))
	} else if t.word != 0 {
		t.parts = append(t.parts, linear.FeatureOf(oneWord, t.word), linear.FeatureOf(t.lastWord, t.word))
		t.word, t.lastWord = 0, t.word
	}
}
