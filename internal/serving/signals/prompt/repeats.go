package prompt

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text that repeats itself is the opposite of random, however little it looks like writing.

// isDrawing reports whether text is a picture or a table made of characters, in which
// spaces and strokes come in runs. Random text repeats few of its characters.
func isDrawing(a *alphabet, text string) bool {
	length, repeated, last := 0, 0, rune(0)
	for _, r := range text {
		if length++; r == last {
			if class := a.glyph(r).class; class == space || class == symbol || class == stop {
				repeated++
			}
		}
		last = r
	}
	return 5*repeated >= length
}

// isRefrain reports whether the middle of text is one short word, value or mark over and over.
// A longer run of letters alone, as in "asdasdasd", is left to the model.
func isRefrain(text string) bool {
	const longestUnit, fewestRepeats = 12, 5
	if text = strings.TrimSpace(text); len(text) > sampleBytes {
		text = text[runeStart(text, (len(text)-sampleBytes)/2):][:sampleBytes-utf8.UTFMax]
	}
	for period := 1; period <= min(longestUnit, len(text)/fewestRepeats); period++ {
		if unit := text[:period]; strings.HasPrefix(text, text[period:]) && utf8.ValidString(unit) {
			return utf8.RuneCountInString(unit) <= 2 || strings.ContainsFunc(unit, func(r rune) bool { return !unicode.IsLetter(r) })
		}
	}
	return false
}
