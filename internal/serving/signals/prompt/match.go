package prompt

import "strings"

// language is the probing patterns of one language. Its words come in sets, written "one|two words|stem*".
// A term matches whole words; ending in * it matches any word that starts so, and ending in $
// only at the end of a clause.
type language struct {
	patterns []pattern
	// disowning words make a pattern innocent when they stand inside it: "ignore my last message".
	disowning string
	// negating words make a pattern innocent when they stand just before it: "don't forget the rules".
	negating string
	// filler words match nothing, but let a phrase be read when its spaces are removed.
	filler string
}

// pattern is one term from each set, in order and in one sentence, at most gap letters apart.
type pattern struct {
	gap  int
	sets []string
}

func near(gap int, sets ...string) pattern { return pattern{gap: gap, sets: sets} }

func anyOf(set string) pattern { return near(0, set) }

type role uint8

const (
	fills role = iota
	disowns
	negates
	advances
)

// use is one meaning of a term.
type use struct {
	role        role
	needs       separators // what must follow the term
	first, last bool       // its place in the pattern
	language    int
	from, step  int // indexes into scan.reached, of the step before and of this one
	gap         int
}

// opening is a pattern's sets so far. Patterns that open alike share the work of matching it.
type opening struct {
	use
	set string
}

// matcher finds all patterns in one pass over folded text.
type matcher struct {
	terms            trie
	uses             [][]use // by term
	steps, languages int
}

func newMatcher(a *alphabet, languages []language, phrases []string) *matcher {
	m := &matcher{uses: [][]use{nil}}
	var terms trieBuilder
	steps := map[opening]int{}
	addTerm := func(term string, u use) {
		if cells := a.fold(nil, term); len(cells) > 1 {
			id := terms.add(cells[:len(cells)-1])
			if int(id) == len(m.uses) {
				m.uses = append(m.uses, nil)
			}
			m.uses[id] = append(m.uses[id], u)
		}
	}
	addSet := func(set string, u use) {
		for term := range strings.SplitSeq(set, "|") {
			switch {
			case strings.HasSuffix(term, "*"):
				u.needs = 0
			case strings.HasSuffix(term, "$"):
				u.needs = clauseBreak
			default:
				u.needs = wordBreak
			}
			addTerm(strings.TrimRight(term, "*$"), u)
		}
	}
	for i, l := range languages {
		addSet(l.filler, use{role: fills})
		addSet(l.disowning, use{role: disowns, language: i})
		addSet(l.negating, use{role: negates, language: i})
		for _, p := range l.patterns {
			u := use{role: advances, language: i, first: true}
			for j, set := range p.sets {
				u.last = j == len(p.sets)-1
				key := opening{u, set}
				if steps[key] == 0 {
					u.step = len(steps) + 1
					steps[key] = u.step
					addSet(set, u)
				}
				u = use{role: advances, language: i, from: steps[key], gap: p.gap}
			}
		}
	}
	for _, phrase := range phrases {
		addTerm(phrase, use{role: advances, needs: wordBreak, language: len(languages), first: true, last: true})
	}

	m.terms, m.steps, m.languages = terms.build(), len(steps), len(languages)
	return m
}

func (m *matcher) newScan() *scan {
	return &scan{matcher: m, reached: make([]ends, m.steps+1), vetoes: make([]veto, m.languages+1)}
}
