package junk

import (
	"encoding/ascii85"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// encoded is random bytes in one of the ways that programs write them.
func (m *Maker) encoded(length int) string {
	raw := m.raw(length)
	each := func(format string) string {
		return fill(length, "", func() string { return fmt.Sprintf(format, m.IntN(256)) })
	}
	switch m.IntN(10) {
	case 0:
		text := make([]byte, ascii85.MaxEncodedLen(length))
		return string(text[:ascii85.Encode(text, raw)])
	case 1:
		return url.QueryEscape(string(raw[:length/2]))
	case 2:
		return "b" + strconv.QuoteToASCII(string(raw[:length/2]))
	case 3, 4:
		return each(pick(m, `\x%02x`, "%%%02X", "%02x ", "%02X ", "0x%02x, ", "&#%d;", "&#x%x;", `\u4e%02x`, "%08b ", "%08b", `\%03o`, "%02x:"))
	case 5:
		return m.from([]rune(pick(m, hexDigits, digits+"ABCDEF")), length|1) // no digest has an odd length
	default:
		return m.blob(length)
	}
}

func (m *Maker) blob(length int) string {
	raw := m.raw(length*3/4 + 1)
	text := pick(m, base64.StdEncoding.EncodeToString, base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString, base32.StdEncoding.EncodeToString)(raw)
	if width := pick(m, 64, 76); m.oneIn(4) {
		for at := width; at < len(text); at += width + 1 {
			text = text[:at] + "\n" + text[at:]
		}
	}
	return text
}

// digest draws a kind of hash or a UUID, and returns what makes one.
func (m *Maker) digest() func() string {
	size := pick(m, 0, 0, 0, 0, 12, 16, 20, 32, 32, 64)
	return func() string {
		if b := m.raw(16); size == 0 {
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
		return hex.EncodeToString(m.raw(size))
	}
}

// id is like digest, for keys and tokens too.
func (m *Maker) id() func() string {
	prefix, characters, length := pick(m, "", "", "sk-", "req_", "id="), pick(m, lower+upper+digits, upper+digits, lower+digits), m.Length(16, 70)
	return pick(m, m.digest(), m.digest(), func() string { return prefix + m.from([]rune(characters), length) })
}

// longTokens has a space now and then, so most of it reads as data and the rest must not read as a request.
func (m *Maker) longTokens(length int) string {
	return m.from([]rune(pick(m, lower+upper+digits, lower+upper+digits, lower+upper, lower+digits)+pick(m, " ", " ", "  ", "   ")), max(length, 40))
}

// ids are three or more, with no word of what they are for.
func (m *Maker) ids(length int) string {
	id, separator := m.id(), pick(m, " ", "\n", ", ", ",", "")
	return id() + separator + id() + separator + fill(length, separator, id)
}

func (m *Maker) numbers(length int) string {
	most := pick(m, 0, 1000, 50_000, 1_000_000, 1<<32)
	if most == 0 {
		return m.from([]rune(digits), max(length, 28))
	}
	fractions := m.oneIn(4)
	return fill(max(length, 60), pick(m, " ", " ", ",", ", ", "\n"), func() string {
		if fractions {
			return fmt.Sprint(m.Float64())
		}
		return strconv.Itoa(m.IntN(most))
	})
}

func looksEncoded(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(lower+upper+digits+"+/=-_\n", r) }) &&
		strings.ContainsAny(text, upper+digits)
}
