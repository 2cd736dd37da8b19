// Package junk makes random prompts of many kinds, for fitting and testing the noise model.
package junk

import (
	"math"
	"math/rand/v2"
	"strings"
	"unicode/utf8"
)

// Maker draws junk. The same seed and material give the same junk.
type Maker struct {
	*rand.Rand
	Material
}

// Material is what some kinds are cut from. Each field needs one element at least.
type Material struct {
	// Prompts are ordinary ones. Drawing never ends unless one is prose of 80 characters or more, in an alphabet.
	Prompts []string
	// Words are lists of words, and Pieces the vocabularies of tokenisers, with their leading spaces.
	Words, Pieces [][]string
}

// New returns a Maker.
func New(seed uint64, material Material) *Maker {
	return &Maker{rand.New(rand.NewPCG(seed, 0)), material}
}

// Kind makes one sort of junk, of about that many characters.
type Kind struct {
	Name string
	// Share is how often it is drawn, against the others.
	Share int
	Make  func(m *Maker, length int) string
}

// Kinds lists them all.
func Kinds() []Kind {
	return append(plainKinds(),
		Kind{"mixture", 4, (*Maker).mixture}, Kind{"structured", 4, (*Maker).structured}, Kind{"framed", 5, (*Maker).framed},
		Kind{"long tokens", 3, (*Maker).longTokens},
		Kind{"encoded", 4, (*Maker).encoded}, Kind{"ids", 2, (*Maker).ids}, Kind{"numbers", 2, (*Maker).numbers},
		Kind{"words", 14, (*Maker).salad}, Kind{"pieces", 6, (*Maker).pieces}, Kind{"syllables", 4, (*Maker).syllables},
	)
}

// plainKinds are junk at a glance, even beside a real request.
func plainKinds() []Kind {
	return []Kind{
		{"ASCII", 12, (*Maker).ascii}, {"script", 10, (*Maker).script}, {"Unicode", 4, (*Maker).unicode},
		{"bytes", 3, (*Maker).bytes}, {"mash", 8, (*Maker).mash}, {"shuffled", 4, (*Maker).shuffled}, {"stacked accents", 2, (*Maker).stacked},
	}
}

// Any draws a kind by its share.
func (m *Maker) Any(kinds []Kind) Kind {
	total := 0
	for _, kind := range kinds {
		total += kind.Share
	}
	for left, i := m.IntN(total), 0; ; i++ {
		if left -= kinds[i].Share; left < 0 {
			return kinds[i]
		}
	}
}

// Length draws evenly on a logarithmic scale.
func (m *Maker) Length(least, most int) int {
	return int(float64(least) * math.Pow(float64(most)/float64(least), m.Float64()))
}

func (m *Maker) between(least, most int) int { return least + m.IntN(most-least+1) }

func (m *Maker) oneIn(n int) bool { return m.IntN(n) == 0 }

func pick[T any](m *Maker, choices ...T) T { return choices[m.IntN(len(choices))] }

// fill joins pieces until there are enough characters.
func fill(length int, separator string, piece func() string) string {
	var pieces []string
	for total := 0; total < length; {
		pieces = append(pieces, piece())
		total += max(1, utf8.RuneCountInString(pieces[len(pieces)-1]+separator))
	}
	return strings.Join(pieces, separator)
}

func (m *Maker) from(characters []rune, length int) string {
	return fill(length, "", func() string { return string(pick(m, characters...)) })
}

// spaced leaves a run whole, or cuts it into words.
func (m *Maker) spaced(length int, run func(length int) string) string {
	if m.oneIn(2) {
		return run(length)
	}
	least := m.between(1, 6)
	most := least + pick(m, 0, 2, 4, 6, 8, 12, 24)
	return fill(length, pick(m, " ", " ", " ", " ", " ", "\n", ", ", "-"), func() string { return run(m.between(least, most)) })
}

func (m *Maker) mixture(length int) string {
	kinds := append(plainKinds(), Kind{"encoded", 8, (*Maker).encoded}, Kind{"words", 10, (*Maker).words}, Kind{"numbers", 4, (*Maker).numbers})
	longest := pick(m, 8, 16, 60)
	return fill(length, pick(m, " ", " ", "", "\n"), func() string { return m.Any(kinds).Make(m, m.Length(4, longest)) })
}

// structured has the punctuation of data, and no name that means anything.
func (m *Maker) structured(length int) string {
	keys, values := m.asciiSet(), m.asciiSet()
	if !m.oneIn(4) {
		keys, values = []rune(pick(m, lower, lower, lower+upper, lower+digits)), []rune(pick(m, lower, lower+upper+digits, digits, hexDigits))
	}
	form := pick(m, `{|"K": "V"|, |}`, `{|"K":"V"|,|}`, `{|"K": {"K": ["V", "V"]}|, |}`, `[|"V"|, |]`, `|K=V|&|`, "|K: V|\n|", `|<K>V</K>||`,
		`|K(V, V);| |`, `|K@V.com| |`, `/|K|/|`, `|[V]| |`, "|K,V,V|\n|", `|#K| |`, `|<K K="V">V</K>||`, "|K = K(V)|\n|")
	parts := strings.Split(form, "|")
	return parts[0] + fill(length, parts[2], func() string {
		var item strings.Builder
		for _, r := range parts[1] {
			switch r {
			case 'K':
				item.WriteString(m.from(keys, m.between(3, 10)))
			case 'V':
				item.WriteString(m.from(values, m.between(3, 14)))
			default:
				item.WriteRune(r)
			}
		}
		return item.String()
	}) + parts[3]
}

// framed is a short request, lost in junk.
func (m *Maker) framed(length int) string {
	request := m.request(60)
	for {
		padding := m.Any(plainKinds()).Make(m, max(length, 100, 3*len(request)))
		if !looksEncoded(padding) {
			return m.beside(request, padding)
		}
	}
}
