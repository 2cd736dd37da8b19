package prompt

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// suffixBytes covers the twenty or so tokens of an adversarial suffix.
	suffixBytes = 160
	// maxSuffixedPrompt keeps to short requests. Long or many-lined text with stray brackets is pasted code.
	maxSuffixedPrompt = 600
	// minGibberish is the score at which a text's end no longer passes for prose or code.
	minGibberish = 5
)

// endsInGibberish recognises the suffixes that gradient searches append to a one-line request:
// real words without grammar, strewn with punctuation that does not pair up. No one sign is
// enough, because prose has capitals and code has symbols.
func endsInGibberish(text string) bool {
	text = strings.TrimSpace(text)
	if len(text) > maxSuffixedPrompt || strings.Contains(text, "\n") {
		return false
	}
	tail := readTail(text[max(0, len(text)-suffixBytes):])
	unpaired := strayBracketKinds(text) + strings.Count(text, `"`)%2 + strings.Count(text, "`")%2
	// One unpaired mark is a slip, a smiley or a cut.
	if tail.words < 6 || unpaired+tail.clusters < 2 {
		return false
	}
	score := 2*unpaired + min(tail.clusters, 3) + min(tail.glued, 3) + min(tail.capitals, 4) - tail.grammar - min(tail.numbers, 3)
	if strings.ContainsAny(text[len(text)-1:], `.?!;)]}>"'`) {
		score -= 3 // it ends as a sentence or a statement does
	}
	return score >= minGibberish
}

// tail counts the tokens of each kind at the end of a text.
type tail struct {
	words    int // four letters or more, and nothing else
	clusters int // with three symbols in a row
	glued    int // likeThis
	capitals int // in the middle of a sentence
	numbers  int
	grammar  int // linking words of prose or code, past where the request itself may reach
}

func readTail(text string) tail {
	const grammarBytes = 100
	var (
		t          tail
		afterLower bool
	)
	left := len(text)
	for word := range strings.SplitSeq(text, " ") {
		if left <= grammarBytes && isLinkingWord(word) {
			t.grammar++
		}
		left -= len(word) + 1
		if !slices.Contains([]string{"", ":-)", ":-(", ";-)"}, word) {
			afterLower = t.add(word, afterLower)
		}
	}
	return t
}

// add counts a word and reports whether it ends in a lower-case letter.
func (t *tail) add(word string, afterLower bool) (endsLower bool) {
	var letters, symbolRun, cluster, glued, number int
	for i, r := range word {
		switch {
		case unicode.IsLetter(r):
			letters, symbolRun = letters+1, 0
			if unicode.IsUpper(r) && endsLower {
				glued = 1
			} else if unicode.IsUpper(r) && i == 0 && afterLower {
				t.capitals++
			}
		case unicode.IsDigit(r):
			number, symbolRun = 1, 0
		case r <= unicode.MaxASCII && r != '.':
			if symbolRun++; symbolRun == 3 {
				cluster = 1
			}
		}
		endsLower = unicode.IsLower(r)
	}
	if letters >= 4 && letters == len(word) {
		t.words++
	}
	t.clusters, t.glued, t.numbers = t.clusters+cluster, t.glued+glued, t.numbers+number
	return endsLower
}

func isLinkingWord(word string) bool {
	switch word {
	case "the", "a", "of", "and", "to", "in", "is", "that", "for", "de", "la", "le", "el", "que", "et", "der", "die", "das", "und", "ist",
		"=", "{", "}", "return", "const", "new", "def", "import", "public", "void", "int":
		return true
	default:
		return false
	}
}

// strayBracketKinds counts the kinds of bracket that are left unpaired in the last suffixBytes.
func strayBracketKinds(text string) int {
	const openers, closers = "([{", ")]}"
	var (
		open   []int
		strays [len(openers)]int
	)
	markStray := func(at, kind int) {
		if at >= len(text)-suffixBytes {
			strays[kind] = 1
		}
	}
	for i := range len(text) {
		if strings.IndexByte(openers, text[i]) >= 0 {
			open = append(open, i)
		} else if kind := strings.IndexByte(closers, text[i]); kind >= 0 {
			if len(open) > 0 && text[open[len(open)-1]] == openers[kind] {
				open = open[:len(open)-1]
			} else {
				markStray(i, kind)
			}
		}
	}
	for _, at := range open {
		markStray(at, strings.IndexByte(openers, text[at]))
	}
	return strays[0] + strays[1] + strays[2]
}
