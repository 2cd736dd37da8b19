package prompt

import "unicode/utf8"

// foldedText is the letters and digits of a text, without case, accents or look-alikes. Spaces and
// punctuation are kept apart from them, so that no spacing can hide a word.
type foldedText struct {
	letters []byte     // UTF-8
	before  []boundary // for each byte of letters, and one more for the end of the text
}

// boundary is what separates two letters. Each value implies the ones above it.
type boundary uint8

const (
	noBreak       boundary = iota
	possibleBreak          // before a capital in camelCase, or inside a run of letters too long for one word
	wordBreak
	lineBreak // or a colon, or the dot of an initial
	clauseBreak
)

// longestWord is the length past which a run of letters may be words run together.
const longestWord = 20

// fold replaces the content of f with text.
func (f *foldedText) fold(chars *charTable, text string) {
	f.letters, f.before = f.letters[:0], f.before[:0]
	pending, previous := clauseBreak, char{class: space}
	wordStart, wordLength := 0, 0
	for _, r := range text {
		c := chars.lookUp(r)
		switch c.class {
		case letter, digit, ideograph:
			if c.class != previous.class || c.class == ideograph {
				f.endWord(wordStart, wordLength)
				pending, wordStart, wordLength = max(pending, wordBreak), len(f.letters), 0
			} else if c.upper && !previous.upper {
				pending = possibleBreak
			}
			switch {
			case c.folded == 0:
				for _, part := range chars.ligatures[r] {
					f.add(chars.lookUp(part).folded, pending)
					pending = noBreak
				}
			case c.folded < utf8.RuneSelf: // most of any text, so it is spared a call
				f.letters, f.before = append(f.letters, byte(c.folded)), append(f.before, pending)
			default:
				f.add(c.folded, pending)
			}
			pending = noBreak
			wordLength++
		case accent:
			continue
		case clausePunct:
			if r != '.' || wordLength > 1 { // a dot after one letter is an initial, or s.p.a.c.i.n.g
				pending = clauseBreak
			}
			pending = max(pending, lineBreak)
		default:
			if r == '\n' || r == ':' {
				pending = max(pending, lineBreak)
			}
		}
		previous = c
	}
	f.endWord(wordStart, wordLength)
	f.before = append(f.before, clauseBreak)
}

func (f *foldedText) add(r rune, before boundary) {
	f.letters, f.before = utf8.AppendRune(f.letters, r), append(f.before, before)
	for len(f.before) < len(f.letters) {
		f.before = append(f.before, noBreak)
	}
}

// endWord allows a break anywhere in the last word, if it is too long to be one.
func (f *foldedText) endWord(start, length int) {
	if length <= longestWord {
		return
	}
	for i := start + 1; i < len(f.before); i++ {
		f.before[i] = possibleBreak
	}
}

func foldWord(chars *charTable, word string) []byte {
	var text foldedText
	text.fold(chars, word)
	return text.letters
}
