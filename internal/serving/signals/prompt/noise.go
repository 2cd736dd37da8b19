package prompt

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// minNoiseLength is the fewest characters that can be told to be random.
	minNoiseLength = 18
	// minNoiseShare is the share of odd characters from which a text is random.
	minNoiseShare = 0.28
	// maxPlainShare is the share of odd characters below which a text reads as words.
	maxPlainShare = 0.15
	// minDataBytes is the length from which a token may be a key or encoded data, and not a word.
	minDataBytes = 20
	// minRequestLength is the fewest characters that can say what to do with such data.
	minRequestLength = 2
	// maxTerseLength is the length up to which one plain word makes a text a request.
	maxTerseLength = 80
	// minWordBytes is the length from which letters seldom make a plain word by chance.
	minWordBytes = 4
	// maxIDBytes is the length of the longest token of capitals and digits that counts as an id.
	maxIDBytes = 40
	// scriptWidth is more than the distance in Unicode between two letters of one alphabet.
	scriptWidth = 0x200
)

// isNoise reports whether text as a whole is random characters. Ordinary prompts quote all kinds
// of random-looking things, so known formats are skipped, and a few words beside long data excuse it.
func isNoise(chars *charTable, text string) bool {
	var all, words tally
	hasPlainWord := false
	for rest := text; rest != ""; {
		var token string
		var t tally
		token, rest, t = nextToken(chars, rest)
		if t.odd > 0 && isKnownFormat(token) {
			continue
		}
		all.add(t)
		if len(token) < minDataBytes || t.odd == 0 {
			words.add(t)
		}
		if words.length > maxTerseLength && words.isPlain() {
			return false // which spares most prompts the rest of the work
		}
		hasPlainWord = hasPlainWord || len(token) >= minWordBytes && t.isPlain() && strings.TrimFunc(token, unicode.IsLetter) == ""
	}
	isRequest := words.length >= minRequestLength && words.isPlain() || hasPlainWord && all.length <= maxTerseLength
	return all.length >= minNoiseLength && all.isRandom() && !isRequest && !isRepetition(text)
}

// tally counts characters, and those among them that would be odd in writing.
type tally struct{ length, odd int }

func (t *tally) add(other tally) {
	t.length += other.length
	t.odd += other.odd
}

func (t *tally) isRandom() bool { return float64(t.odd) >= minNoiseShare*float64(t.length) }
func (t *tally) isPlain() bool  { return float64(t.odd) < maxPlainShare*float64(t.length) }

// nextToken cuts text at its first space or full-width punctuation, and counts what comes before.
//
// A character is odd if it is unprintable, changes script, or goes on from two consonants, three symbols
// or three neighbouring keys. So is a capital or digit inside a word, and a letter after a rare symbol.
func nextToken(chars *charTable, text string) (token, rest string, t tally) {
	var (
		previous                  rune
		previousKind              asciiKind
		consonants, symbols, keys int // in a row
	)
	for i, r := range text {
		var kind asciiKind
		odd := false
		if r < utf8.RuneSelf {
			kind = asciiKinds[r]
		}
		if kind == 0 {
			c := chars.lookUp(r).class
			if c == space || r == '：' || r > utf8.RuneSelf && c == clausePunct {
				return text[:i], text[i+utf8.RuneLen(r):], t
			}
			odd = c == unprintable || c == letter && changesScript(previous, r)
		}
		consonants = extendRun(consonants, kind&consonant != 0 && r != previous)
		symbols = extendRun(symbols, kind&punctuation != 0 && r != previous)
		keys = extendRun(keys, previousKind&lowerCase != 0 && r == rune(keyToTheRight[previous-'a']))
		if odd || consonants >= 3 || symbols >= 4 || keys >= 3 ||
			kind&upperCase != 0 && previousKind&(lowerCase|numeral) != 0 ||
			kind&numeral != 0 && previousKind&(lowerCase|upperCase) != 0 ||
			kind&(lowerCase|upperCase|numeral) != 0 && previousKind&rareInWords != 0 && t.length > 1 {
			t.odd++
		}
		t.length++
		previous, previousKind = r, kind
	}
	return text, "", t
}

func extendRun(length int, continues bool) int {
	if continues {
		return length + 1
	}
	return 0
}

// changesScript reports whether r directly follows a character of another script. Latin mixes with any.
func changesScript(previous, r rune) bool {
	isLatin := func(r rune) bool { return r < 0x2B0 || r >= 0x1E00 && r < 0x1F00 }
	return max(r-previous, previous-r) > scriptWidth && !isLatin(r) && !isLatin(previous)
}

// keyToTheRight holds the neighbour of each letter from a to z on a QWERTY keyboard.
const keyToTheRight = "snvfrghjokl;,mp[wtdyibecux"

// asciiKind is a set of properties. It is empty for spaces, controls and all that is not ASCII.
type asciiKind uint8

const (
	lowerCase asciiKind = 1 << iota
	upperCase
	consonant
	numeral
	punctuation
	rareInWords // punctuation that seldom has a letter or digit on both sides, even in code
)

var asciiKinds = func() (kinds [utf8.RuneSelf]asciiKind) {
	const consonants = "bcdfghjklmnpqrstvwxz"
	for kind, members := range map[asciiKind]string{
		lowerCase: lowerLetters, upperCase: strings.ToUpper(lowerLetters), consonant: consonants + strings.ToUpper(consonants),
		numeral: "0123456789", punctuation: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", rareInWords: "!#$%&)?@]^`}~;<>|",
	} {
		for _, r := range members {
			kinds[r] |= kind
		}
	}
	return kinds
}()

// isKnownFormat reports whether token is a URL, a JSON web token, a hash, an id, an abbreviation or DNA.
func isKnownFormat(token string) bool {
	token = strings.Trim(token, "\"'`()<>[],.?!")
	return strings.Contains(token, "://") || strings.HasPrefix(token, "eyJ") ||
		consistsOf(token, "0123456789abcdefABCDEF-x:") || consistsOf(token, "ACGTUNacgtun") ||
		len(token) <= maxIDBytes && consistsOf(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:")
}

// isRepetition reports whether text starts with one short value over and over, as test traffic does.
func isRepetition(text string) bool {
	const sample = 16
	return len(text) > sample && strings.Contains(text[1:min(len(text), 3*sample)], text[:sample])
}
