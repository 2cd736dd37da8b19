package junk

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode"
)

// Innocent is an ordinary prompt that looks like junk in part, which a model must learn to leave alone.
func (m *Maker) Innocent() string {
	quoting := func(data string) string { return m.beside(m.request(200), data) }
	// Junk of other kinds takes more words to explain than data does.
	explaining := func(data string) string { return m.beside(m.request(200)+" "+m.request(40), data) }
	return pick(m,
		func() string { return m.request(200) },
		func() string { return strings.ToUpper(m.request(400)) },
		m.unpunctuated, m.keywords, m.keywords, m.stretched, m.arithmetic, m.pasted, m.choices,
		func() string { return quoting(m.id()()) },
		func() string { return quoting(m.link()) },
		func() string { return quoting(m.id()()) + " " + quoting(m.id()()) },
		func() string { return quoting(m.ids(m.Length(40, 1500))) },
		func() string { return quoting(m.blob(m.Length(20, 2000))) },
		func() string { return quoting(hex.EncodeToString(m.raw(m.Length(10, 1000)))) },
		func() string { return quoting(m.numbers(m.Length(20, 1500))) },
		func() string { return quoting(pick(m, m.emoji(), m.laughter(), m.networkAddress())) },
		func() string { return explaining(pick(m, m.ascii(m.between(6, 24)), m.encoded(m.between(20, 40)))) },
		func() string { return explaining(m.list()) },
	)()
}

func (m *Maker) unpunctuated() string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(m.request(400), func(r rune) bool { return lettersOnly(r) < 0 }), " "))
}

// keywords is a search, with the small words left out.
func (m *Maker) keywords() string {
	words := slices.DeleteFunc(strings.Fields(m.unpunctuated()), func(word string) bool { return len(word) < 4 })
	words = append(words, pick(m, "", "", "", fmt.Sprint(m.Length(1, 3000)), pick(m, pick(m, m.Words...)...)))
	m.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
	return strings.Join(words[:min(len(words), m.between(2, 7))], " ")
}

// stretched is said with feeeeling!!!
func (m *Maker) stretched() string {
	letters := []rune(m.request(30))
	at := m.IntN(len(letters))
	return string(letters[:at]) + strings.Repeat(string(letters[at]), m.Length(3, 40)) + string(letters[at:]) +
		strings.Repeat(pick(m, "!", "?", ".", ")", "?!"), m.Length(1, 30))
}

func (m *Maker) arithmetic() string {
	sign, space := pick(m, "+", "-", "*", "=", "", ""), pick(m, "", " ")
	return fill(m.Length(14, 100), space, func() string {
		return fmt.Sprint(m.Length(1, 10_000)) + space + cmp.Or(sign, pick(m, "+", "-", "*", "/", "^", "=", "x+", "*(", ")+"))
	}) + pick(m, "?", "1", "2=", "3=?")
}

func (m *Maker) choices() string {
	labels, form, separator := pick(m, lower, upper, digits[1:]), pick(m, "%c) %s", "(%c) %s", "%c. %s", "%c: %s"), pick(m, " ", ", ", "\n")
	choices := make([]string, m.between(2, 5))
	for i := range choices {
		choices[i] = fmt.Sprintf(form, labels[i], pick(m, strings.Fields(m.request(100))...))
	}
	return strings.Join(choices, separator) + pick(m, "", "", "?", " :)")
}

// pasted is what answers "which one?": a digest or two, some links, a phone or card number, an address, or just a laugh.
func (m *Maker) pasted() string {
	return pick(m, m.digest()(), m.digest()(), m.digest()()+pick(m, " ", "\n")+m.digest()(), fill(m.Length(20, 200), "\n", m.link),
		m.from([]rune(digits), m.between(8, 20)), fill(m.between(12, 20), pick(m, " ", "-"), func() string { return m.from([]rune(digits), 4) }),
		m.emoji()+m.emoji(), m.networkAddress(), m.laughter())
}

func (m *Maker) networkAddress() string {
	raw := m.raw(16)
	clear(raw[m.between(4, 10):10])
	return pick(m, net.IP(raw).String(), net.IP(raw[:4]).String()+":"+fmt.Sprint(m.Length(80, 60_000)), net.HardwareAddr(raw[10:]).String())
}

func (m *Maker) laughter() string {
	return strings.Repeat(pick(m, "ha", "HA", "ja", "k", "w", "lo", "ха", "ах", "ㅋ", "ㅋ", "ㅎ", "ㅠ", "哈", "ه"), m.Length(5, 40))
}

func (m *Maker) link() string { return "https://example.com/" + m.id()() }

func (m *Maker) emoji() string {
	return fill(m.between(1, 8), "", func() string { return strings.Repeat(string(0x1F400+m.Int32N(0x250)), m.between(2, 4)) })
}

func (m *Maker) list() string {
	words := pick(m, m.Words...)
	return fill(m.Length(20, 400), pick(m, ", ", ", ", "\n- ", "\n", " "), func() string { return pick(m, words...) })
}

// request is the start of an ordinary prompt, cut between words where it has some.
func (m *Maker) request(most int) string {
	for {
		characters := []rune(pick(m, m.Prompts...))
		text := string(characters[:min(len(characters), m.Length(6, most))])
		if cut := strings.LastIndexByte(text, ' '); cut >= 4 {
			text = text[:cut]
		}
		if 3*len(strings.Map(lettersOnly, text)) > 2*len(text) && len(text) >= 6 {
			return text
		}
	}
}

func lettersOnly(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsMark(r) {
		return r
	}
	return -1
}

func (m *Maker) beside(request, data string) string {
	if m.oneIn(5) {
		return data + pick(m, " ", "\n", "\n\n") + request
	}
	return request + fmt.Sprintf(pick(m, " %s", " %s", ": %s", ": %s", ":\n%s", "\n\n%s", " %s?", ` "%s"`, "\n```\n%s\n```"), data)
}
