package prompt

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	japanesecharsets "golang.org/x/text/encoding/japanese"
	koreancharsets "golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/unicode/norm"
)

// class is the part that a character plays in text.
type class uint8

const (
	unusual   class = iota // control, private, unassigned or not UTF-8
	space                  // any white space
	invisible              // zero-width or a variation selector
	accent                 // a combining mark
	symbol                 // punctuation, signs and emoji
	stop                   // punctuation that ends a sentence
	digit
	letter
	ideograph // a letter of a script that can be written without spaces
)

// glyph is what the classifier knows of one character.
type glyph struct {
	plain   uint16 // without case, accent or styling, or 0 for a ligature
	folded  uint16 // plain, with look-alikes merged
	shape   uint16 // the same for characters of one class, case and part of Unicode
	class   class
	upper   bool
	rare    bool // unlikely in anyone's writing
	encodes bool // is used in base64 or hex
}

const (
	tableSize = 0x20000 // the two planes that hold living scripts, styled letters and emoji
	tagBase   = 0xE0000 // tag characters are an invisible copy of ASCII that models can read

	// Each pair is a character and the letter that it passes for.
	lookAlikes = "0o1i3e4a5s7t@a$sliıi" + "аaвbеeкkмmнhоoрpсcтtуyхxіiѕsјjԁd" + "αaβbεeιiκkνvοoρpτtυuχx"
)

// alphabet holds Unicode's properties in one flat table, because looking them up for each
// character would take several times the time that a prompt may.
type alphabet struct {
	glyphs    [tableSize]glyph
	ligatures map[rune]string
}

func newAlphabet() *alphabet {
	a := &alphabet{ligatures: map[rune]string{}}
	for r := range rune(tableSize) {
		a.glyphs[r] = a.describe(r)
	}
	passesFor := map[uint16]uint16{}
	for pairs := []rune(lookAlikes); len(pairs) > 0; pairs = pairs[2:] {
		passesFor[uint16(pairs[0])] = uint16(pairs[1])
	}
	for r := range a.glyphs {
		if folded, ok := passesFor[a.glyphs[r].plain]; ok {
			a.glyphs[r].folded = folded
		}
	}
	// National character sets list their everyday characters first.
	a.markCommon(simplifiedchinese.GBK, 0xB0, 0xD7, 0xA1)
	a.markCommon(traditionalchinese.Big5, 0xA4, 0xC5, 0x40)
	a.markCommon(japanesecharsets.EUCJP, 0xB0, 0xCF, 0xA1)
	a.markCommon(koreancharsets.EUCKR, 0xB0, 0xC8, 0xA1)
	a.markCommon(koreancharsets.EUCKR, 0xA4, 0xA4, 0xA1) // single letters, as in ㅋㅋ
	for r := range rune(tableSize) {
		a.glyphs[r].shape = shapeOf(r, &a.glyphs[r])
	}
	return a
}

func (a *alphabet) glyph(r rune) *glyph {
	switch {
	case r < tableSize:
	case r >= tagBase+' ' && r <= tagBase+'~':
		r -= tagBase
	case r >= tagBase && r < tagBase+0x200:
		r = '\u200b'
	default:
		r = utf8.RuneError
	}
	return &a.glyphs[r]
}

func (a *alphabet) describe(r rune) glyph {
	base := r
	var ligature string
	if parts := norm.NFKD.PropertiesString(string(r)).Decomposition(); parts != nil {
		base, _ = utf8.DecodeRune(parts)
		if len(parts) > 1 && strings.Trim(strings.ToLower(string(parts)), "abcdefghijklmnopqrstuvwxyz") == "" {
			ligature = string(parts)
		}
	}
	if r == 'ß' || r == 'ẞ' {
		ligature = "ss"
	}
	g := glyph{class: classOf(base), upper: unicode.IsUpper(base)}
	if ligature != "" {
		a.ligatures[r] = ligature
	} else {
		g.plain = uint16(min(unicode.ToLower(base), 0xFFFF))
	}
	g.folded = g.plain
	g.encodes = r < utf8.RuneSelf && (g.class == letter || g.class == digit || strings.ContainsRune("+/=-_", r))
	g.rare = g.class == unusual || base > 0xFFFF && g.class != symbol ||
		g.class == ideograph && unicode.In(base, unicode.Han, unicode.Hangul)
	return g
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
	case unicode.IsNumber(r):
		return digit
	case strings.ContainsRune(".?!;。", r):
		return stop
	case r != utf8.RuneError && unicode.IsGraphic(r):
		return symbol
	default:
		return unusual
	}
}

// shapeOf tells the scripts below Chinese apart by their places in Unicode, and emoji from the rest.
func shapeOf(r rune, g *glyph) uint16 {
	const placeBits, lastPlace = 7, 0x62
	shape := 2 + uint16(g.class)
	for bit, set := range [...]bool{g.upper, g.rare, r >= utf8.RuneSelf} {
		if set {
			shape |= 16 << bit
		}
	}
	switch {
	case r >= '🀀':
		return shape | (lastPlace+1)<<placeBits
	case r >= 'ɐ': // past the Latin alphabets
		return shape | uint16(min(r>>placeBits, lastPlace))<<placeBits
	default:
		return shape
	}
}

// markCommon clears rare for the given rows of a two-byte character set.
func (a *alphabet) markCommon(charset encoding.Encoding, firstRow, lastRow, firstCell byte) {
	decoder := charset.NewDecoder()
	for row := firstRow; row <= lastRow; row++ {
		for cell := firstCell; cell < 0xFF; cell++ {
			decoded, err := decoder.Bytes([]byte{row, cell})
			if r, _ := utf8.DecodeRune(decoded); err == nil && r != utf8.RuneError {
				a.glyph(r).rare = false
			}
		}
	}
}
