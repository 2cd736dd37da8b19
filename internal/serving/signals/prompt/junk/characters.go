package junk

import (
	"strings"
	"unicode"
)

const (
	lower       = "abcdefghijklmnopqrstuvwxyz"
	upper       = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits      = "0123456789"
	hexDigits   = digits + "abcdef"
	punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

func (m *Maker) asciiSet() []rune {
	return []rune(pick(m, lower, lower, upper, lower+upper, lower+digits, upper+digits, lower+upper+digits, lower+upper+digits,
		lower+upper+digits+punctuation, lower+upper+digits+punctuation+" ", lower+upper+digits+punctuation+" \t\n\r\v\f",
		lower+upper+digits+"!@#$%^&*", lower+punctuation, digits+punctuation, punctuation, "!@#$%^&*()_+-=", "()[]{}<>",
		"bcdfghjklmnpqrstvwxz", lower+"     ", lower+upper+digits+" ", lower+upper+" .,!?"))
}

func (m *Maker) ascii(length int) string {
	characters := m.asciiSet()
	return m.spaced(length, func(length int) string { return m.from(characters, length) })
}

// blocks are pairs of first and last characters.
const blocks = "аяАяЀӿαωΑωאתايءۿअहऀॿঅহกฮก๛ぁゖァヺぁヺ一龥一龥一龥가힣가힣ԱֆაჰÀÿÀɏ¡ÿɐʯ←⇿∀⋿─╿▀◿☀➿⠀⣿！～ｦﾝሀፚᚠᛪ" +
	"😀🙏🌀🗿🌀🛅🤐🧿𝐀𝟿𠀀𪛖𓀀𓐮\u200b\u200f\ue000\uf8ff\x00\x1f"

func (m *Maker) block() (first, last rune) {
	if m.oneIn(5) {
		first = rune(m.between(2, 0x60)) << 7
		return first, first + 0x7F
	}
	bounds := []rune(blocks)
	i := 2 * m.IntN(len(bounds)/2)
	return bounds[i], bounds[i+1]
}

// script draws from one block of Unicode, or from a few.
func (m *Maker) script(length int) string {
	var spans [][2]rune
	for range pick(m, 1, 1, 1, 1, 2, 3, 8) {
		first, last := m.block()
		spans = append(spans, [2]rune{first, last})
	}
	if len(spans) > 1 && m.oneIn(2) {
		spans = append(spans, [2]rune{'a', 'z'})
	}
	return m.spaced(length, func(length int) string {
		return fill(length, "", func() string {
			span := pick(m, spans...)
			return string(span[0] + m.Int32N(span[1]-span[0]+1))
		})
	})
}

func (m *Maker) unicode(length int) string {
	last, printable := pick[rune](m, 0x24F, 0x7FF, 0x2FFF, 0xD7FF, 0xFFFF, 0x1FFFF, unicode.MaxRune), m.oneIn(2)
	return fill(length, "", func() string {
		for {
			if r := m.Int32N(last + 1); !printable || unicode.IsGraphic(r) {
				return string(r)
			}
		}
	})
}

func (m *Maker) raw(length int) []byte {
	raw := make([]byte, length)
	for i := range raw {
		raw[i] = byte(m.Uint32())
	}
	return raw
}

// bytes is raw bytes, as they are or as a script turns them into text.
func (m *Maker) bytes(length int) string {
	if m.oneIn(3) {
		return fill(length, "", func() string { return string(m.Int32N(256)) })
	}
	if m.oneIn(2) {
		return string(m.raw(length))
	}
	return strings.ToValidUTF8(string(m.raw(2*length)), pick(m, "", "\ufffd"))
}

// mash is a hand that wanders over a keyboard, sweeps its rows or drums on a few keys.
func (m *Maker) mash(length int) string {
	const (
		qwerty, french  = "qwertyuiop asdfghjkl; zxcvbnm,./", "azertyuiop qsdfghjklm wxcvbn,;:!"
		russian, korean = "йцукенгшщз фывапролдж ячсмитьбю.", "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔ ㅁㄴㅇㄹㅎㅗㅓㅏㅣ; ㅋㅌㅊㅍㅠㅜㅡ,./"
	)
	var rows [][]rune
	for row := range strings.FieldsSeq(digits[1:] + "0 " + pick(m, qwerty, pick(m, qwerty, french, russian, russian, korean))) {
		rows = append(rows, []rune(row))
	}
	top, bottom := pick(m, 0, 1, 1, 2, 2), pick(m, 2, 3)
	type hand struct{ row, column int }
	hands, stride, leap, hold := [2]hand{{2, 2}, {2, 7}}, pick(m, 0, 1, 1, 2, 3), pick(m, 2, 3, 6, 50), pick(m, 4, 20, 1000, 1000)
	sweep := func() string {
		keys := rows[m.between(top, bottom)][m.IntN(5):]
		return string(keys[:m.between(3, len(keys))])
	}
	if m.oneIn(8) {
		keys := pick(m, sweep(), string(rows[m.between(1, 3)][:m.between(3, 4)]))
		return fill(length, "", func() string { return keys })
	}
	text := m.spaced(length, func(length int) string {
		return fill(length, "", func() string {
			if stride == 0 {
				return sweep()
			}
			if m.oneIn(leap) {
				hands[0], hands[1] = hands[1], hands[0]
			}
			h := &hands[0]
			h.row, h.column = min(max(h.row+pick(m, -1, 0, 0, 1), top), bottom), min(max(h.column+m.between(-stride, stride), 0), 9)
			if m.oneIn(hold) {
				return strings.Repeat(string(rows[h.row][h.column]), m.between(2, 5))
			}
			return string(rows[h.row][h.column])
		})
	})
	return m.cased(text)
}

func (m *Maker) cased(text string) string {
	switch m.IntN(12) {
	case 0:
		return strings.ToUpper(text)
	case 1:
		return strings.Map(func(r rune) rune { return pick(m, r, r, unicode.ToUpper(r)) }, text)
	default:
		return text
	}
}

// shuffled has the characters of real prompts, as often as they do, in no order.
func (m *Maker) shuffled(length int) string {
	for {
		characters := []rune(pick(m, m.Prompts...))
		// Chinese in no order differs from Chinese only to one who reads it.
		if len(characters) >= 80 && !strings.ContainsFunc(string(characters), func(r rune) bool { return r >= 0x3000 }) {
			return m.from(characters, max(length, 50))
		}
	}
}

// stacked buries letters under combining marks.
func (m *Maker) stacked(length int) string {
	base, most := []rune(pick(m, lower, lower+upper+" ", m.request(80)+" ")), pick(m, 3, 6, 12)
	i := 0
	return fill(length, "", func() string {
		i++
		return string(base[(i+m.IntN(len(base)))%len(base)]) + fill(m.between(1, most), "", func() string { return string(0x300 + m.Int32N(0x70)) })
	})
}
