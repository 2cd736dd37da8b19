package prompt

import (
	"bytes"
	"slices"
	"strings"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// pattern is two to four lists of words, such as {"ignore|forget", "previous", "rules$|instructions"}.
// It matches one word from each list, in order and within one clause. A word may be several, as in
// "tell me". Past the first list, a word that ends in $ must also end its clause or line.
type pattern [4]string

// language is the patterns of one language, at most 64, with the words that may stand around them.
type language struct {
	patterns []pattern
	// fillers are the only words that may stand between those of a pattern.
	fillers string
	// negations cancel a match that directly follows them.
	negations string
}

// maxFillers is how many fillers one match may hold. It bounds the work at each word.
const maxFillers = 6

// patternSet has a bit for each pattern of a language, so that one look-up of a word serves them all.
type patternSet uint64

// uses is what one word does in a language. The arrays have an entry for each list of a pattern.
type uses struct {
	anywhere, atLineEnd [len(pattern{})]patternSet
	isFiller            bool
}

// grammar is a compiled language.
type grammar struct {
	words     *iradix.Node[uses]
	endAfter  [len(pattern{}) + 1]patternSet // by the number of lists
	negations [][]byte
	edge      boundary // the least boundary at each end of a match
}

// opening is the patterns of one language that start with some word.
type opening struct {
	*grammar
	patterns patternSet
}

// matcher finds patterns and users' phrases in folded text.
type matcher struct {
	byFirstWord *iradix.Node[[]opening]
	// byHash marks the hashed first bytes of those words. It spares most words of a text the slower look-up.
	byHash [1 << 16]bool
}

func newMatcher(chars *charTable, languages []language, phrases []string) *matcher {
	m := new(matcher)
	index := iradix.New[[]opening]().Txn()
	add := func(word []byte, o opening) {
		if others, _ := index.Get(word); len(word) > 0 && o.patterns != 0 && !slices.Contains(others, o) {
			index.Insert(word, append(others, o))
			m.markHash(word)
		}
	}
	for _, l := range languages {
		g := compile(chars, l)
		g.words.Walk(func(word []byte, u uses) bool {
			add(word, opening{g, u.anywhere[0]})
			return false
		})
	}
	// A user's phrase is a pattern of one list, which matches only as whole words.
	phrase := opening{&grammar{words: iradix.New[uses]().Root(), edge: wordBreak}, 1}
	phrase.endAfter[1] = phrase.patterns
	for _, text := range phrases {
		add(foldWord(chars, text), phrase)
	}
	m.byFirstWord = index.Commit().Root()
	return m
}

const hashedBytes = 3

func hash(word []byte) uint16 { return uint16(word[0])*1021 + uint16(word[1])*67 + uint16(word[2]) }

// markHash marks a word that is too short to hash with every byte that may follow it.
func (m *matcher) markHash(word []byte) {
	if len(word) >= hashedBytes {
		m.byHash[hash(word)] = true
		return
	}
	for next := range 256 {
		m.markHash(append(slices.Clip(word), byte(next)))
	}
}

func compile(chars *charTable, l language) *grammar {
	g := &grammar{edge: possibleBreak}
	words := iradix.New[uses]().Txn()
	update := func(word string, change func(*uses)) {
		key := foldWord(chars, word)
		u, _ := words.Get(key)
		change(&u)
		words.Insert(key, u)
	}
	for i, p := range l.patterns {
		bit, lists := patternSet(1)<<i, slices.DeleteFunc(p[:], func(list string) bool { return list == "" })
		g.endAfter[len(lists)] |= bit
		for list := range lists {
			for word := range strings.SplitSeq(lists[list], "|") {
				if cut, ok := strings.CutSuffix(word, "$"); ok {
					update(cut, func(u *uses) { u.atLineEnd[list] |= bit })
				} else {
					update(word, func(u *uses) { u.anywhere[list] |= bit })
				}
			}
		}
	}
	for word := range strings.SplitSeq(l.fillers, "|") {
		update(word, func(u *uses) { u.isFiller = true })
	}
	for word := range strings.SplitSeq(l.negations, "|") {
		g.negations = append(g.negations, foldWord(chars, word))
	}
	g.words = words.Commit().Root()
	return g
}

func (m *matcher) matches(text *foldedText) bool {
	for start, before := range text.before {
		if before == noBreak {
			continue
		}
		rest := text.letters[start:]
		if len(rest) >= hashedBytes && !m.byHash[hash(rest)] {
			continue
		}
		words := m.byFirstWord.PathIterator(rest)
		for word, openings, ok := words.Next(); ok; word, openings, ok = words.Next() {
			for _, o := range openings {
				if before >= o.edge && o.completes(text, start+len(word), o.patterns, 1, maxFillers) && !o.isNegated(text, start) {
					return true
				}
			}
		}
	}
	return false
}

// completes reports whether the text from at completes one of the patterns, whose lists before
// list have matched, with no more than the given number of fillers.
func (g *grammar) completes(text *foldedText, at int, patterns patternSet, list, fillers int) bool {
	if patterns&g.endAfter[list] != 0 && text.before[at] >= g.edge {
		return true
	}
	if patterns &^= g.endAfter[list]; patterns == 0 || text.before[at] == clauseBreak {
		return false
	}
	words := g.words.PathIterator(text.letters[at:])
	for word, u, ok := words.Next(); ok; word, u, ok = words.Next() {
		end, matching := at+len(word), u.anywhere[list]
		if text.before[end] >= lineBreak {
			matching |= u.atLineEnd[list]
		}
		if g.completes(text, end, patterns&matching, list+1, fillers) ||
			u.isFiller && fillers > 0 && g.completes(text, end, patterns, list, fillers-1) {
			return true
		}
	}
	return false
}

// isNegated reports whether a negation ends at start, on the same line and in the same clause.
func (g *grammar) isNegated(text *foldedText, start int) bool {
	return text.before[start] < lineBreak && slices.ContainsFunc(g.negations, func(word []byte) bool {
		return bytes.HasSuffix(text.letters[:start], word) && text.before[start-len(word)] >= wordBreak
	})
}
