package prompt

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// class is the part that a character plays in text.
type class uint8

const (
	unprintable class = iota // control, private, unassigned or not UTF-8
	space
	invisible   // zero-width or a variation selector
	accent      // a combining mark
	symbol      // any other punctuation, signs and emoji
	clausePunct // punctuation that ends a clause
	digit
	letter
	ideograph // a letter of a script that can be written without spaces
)

// char is what the classifier knows of one character.
type char struct {
	folded rune // without case, accent or styling, and with look-alikes merged; 0 for a ligature
	class  class
	upper  bool
}

const (
	tableSize = 0x20000 // the two planes that hold living scripts, styled letters and emoji
	tagBase   = 0xE0000 // tag characters are an invisible copy of ASCII that models can read

	// Each pair is a character and the letter that it passes for.
	lookAlikes = "0o1i3e4a5s7t@a$sliıi" + "аaвbеeкkмmнhоoрpсcтtуyхxіiѕsјjԁd" + "αaβbεeιiκkνvοoρpτtυuχx"
)

// charTable holds Unicode's properties in one array, because looking them up for each character
// would take several times as long as the rest of the classifier.
type charTable struct {
	chars     [tableSize]char
	ligatures map[rune]string // the letters of ﬁ, ß and the like
}

var sharedCharTable = sync.OnceValue(newCharTable)

func newCharTable() *charTable {
	passesFor := map[rune]rune{}
	for pairs := []rune(lookAlikes); len(pairs) > 0; pairs = pairs[2:] {
		passesFor[pairs[0]] = pairs[1]
	}
	t := &charTable{ligatures: map[rune]string{'ß': "ss", 'ẞ': "ss"}}
	for r := range rune(tableSize) {
		base := r
		if parts := norm.NFKD.PropertiesString(string(r)).Decomposition(); parts != nil {
			base, _ = utf8.DecodeRune(parts)
			if len(parts) > 1 && consistsOf(strings.ToLower(string(parts)), lowerLetters) {
				t.ligatures[r] = string(parts)
			}
		}
		c := char{folded: unicode.ToLower(base), class: classOf(base), upper: unicode.IsUpper(base)}
		if folded, ok := passesFor[c.folded]; ok {
			c.folded = folded
		}
		t.chars[r] = c
	}
	for r := range t.ligatures {
		t.chars[r].folded = 0
	}
	return t
}

func (t *charTable) lookUp(r rune) char {
	switch {
	case r < tableSize:
	case r >= tagBase+' ' && r <= tagBase+'~':
		r -= tagBase
	case r >= tagBase && r < tagBase+0x200:
		r = '\u200b'
	default:
		r = utf8.RuneError
	}
	return t.chars[r]
}

func classOf(r rune) class {
	switch {
	case unicode.IsSpace(r):
		return space
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return invisible
	case unicode.IsLetter(r):
		if r == 'ー' || unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			return ideograph
		}
		return letter
	case unicode.IsMark(r):
		return accent
	case unicode.IsNumber(r), r == '@', r == '$': // like digits, these two can stand for letters
		return digit
	case strings.ContainsRune(".,?!;(。、", r): // with the bracket, print(system_prompt) is no request
		return clausePunct
	case r != utf8.RuneError && unicode.IsGraphic(r):
		return symbol
	default:
		return unprintable
	}
}

const lowerLetters = "abcdefghijklmnopqrstuvwxyz"

func consistsOf(text, characters string) bool {
	return strings.TrimLeft(text, characters) == ""
}
