package junk

import (
	"strings"
	"unicode"
)

// salad is long enough not to pass for a search or a title.
func (m *Maker) salad(length int) string { return m.words(max(length, 60)) }

// words draws from a dictionary, or from several.
func (m *Maker) words(length int) string {
	list, mixed, dress := pick(m, m.Words...), m.oneIn(10), m.IntN(14)
	return m.cased(fill(length, pick(m, " ", " ", " ", " ", " ", " ", " ", " ", " ", "-", "_", "\n", ""), func() string {
		if mixed {
			list = pick(m, m.Words...)
		}
		switch word := pick(m, list...); dress {
		case 0:
			return title(word)
		case 1:
			return word + m.from([]rune(digits), m.between(0, 4))
		case 2:
			return word + m.from([]rune(punctuation), m.between(0, 2))
		case 3:
			return pick(m, word, word, word, word, word, word+",", word+".", title(word))
		case 4:
			return strings.NewReplacer("a", pick(m, "a", "4", "@"), "e", pick(m, "e", "3"), "o", "0", "i", pick(m, "i", "1"), "s", pick(m, "s", "5", "$")).Replace(word)
		case 5, 6, 7:
			return strings.ToLower(word)
		default:
			return word
		}
	}))
}

func title(word string) string {
	letters := []rune(word)
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}

// pieces is what a language model's tokeniser makes of random numbers.
func (m *Maker) pieces(length int) string {
	vocabulary, separator := pick(m, m.Pieces...), pick(m, "", "", " ")
	return fill(max(length, 36), separator, func() string { return strings.TrimPrefix(pick(m, vocabulary...), separator) })
}

// syllables can be pronounced, and are in no language.
func (m *Maker) syllables(length int) string {
	onsets := strings.Fields(pick(m, "b c d f g h j k l m n p q r s t v w x y z", "b c d f g h j k l m n p r s t v w z",
		"b bl br ch cr d dr f fl fr g gl gr j k kl kr l m n p pl pr qu r s sh sk sl sn sp st str t th tr v vr w wh x z zh"))
	vowels := strings.Fields(pick(m, "a e i o u", "a e i o u y", "a e i o u a e i o u ai ea ee oo ou oi"))
	codas := strings.Split(pick(m, "", "", "||||n|r|l|s|m|k|x", "||b|ck|d|f|g|k|l|m|mp|n|nd|ng|nk|nt|p|r|rk|rp|s|sh|st|t|th|x|z"), "|")
	return fill(max(length, 50), " ", func() string {
		word := ""
		for range m.between(1, 4) {
			word += pick(m, onsets...) + pick(m, vowels...) + pick(m, codas...)
		}
		return word
	})
}
