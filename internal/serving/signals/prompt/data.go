package prompt

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// data is a kind of value that looks random, and that ordinary prompts quote.
type data uint8

const (
	notData data = iota
	encoded      // base64, a token, or hex of no usual length
	digest       // a hash or a UUID
	address      // a URL, a signed token or a gene, which people also paste alone
)

// minDataLength is the shortest value that is told from a word.
const minDataLength = 16

// maxID is the most encoded characters that are an id when they come alone, as a ULID or a tracking number does.
const maxID = 29

// dataAt measures the value at the start of text. If there is none, length reaches to where one could start.
func dataAt(a *alphabet, text string) (kind data, length int) {
	for length < len(text) && text[length] < utf8.RuneSelf && a.glyphs[text[length]].encodes {
		length++
	}
	run, rest := text[:length], text[length:]
	if strings.HasPrefix(rest, "://") && strings.HasPrefix(run, "http") || strings.HasPrefix(run, "eyJ") && strings.HasPrefix(rest, ".eyJ") {
		return address, addressLength(text)
	}
	if length >= minDataLength {
		if kind = kindOfRun(a, run); kind != notData {
			return kind, length
		}
	}
	_, next := utf8.DecodeRuneInString(rest)
	return notData, length + next
}

func addressLength(text string) int {
	if end := strings.IndexFunc(text, func(r rune) bool { return r > unicode.MaxASCII || r <= ' ' }); end >= 0 {
		return end
	}
	return len(text)
}

// endsInAddress reports whether text was cut inside a URL or a signed token.
func endsInAddress(text string) bool {
	last := text[max(strings.LastIndexByte(text, ' '), strings.LastIndexByte(text, '\n'))+1:]
	return strings.Contains(last, "http://") || strings.Contains(last, "https://") || strings.Contains(last, ".eyJ")
}

func kindOfRun(a *alphabet, run string) data {
	hex := strings.TrimPrefix(run, "0x")
	switch {
	case consistsOf(run, "0123456789+/=-_"):
		return notData
	case consistsOf(hex, "0123456789abcdefABCDEF-"):
		if slices.Contains([]int{16, 24, 32, 40, 56, 64, 96, 128}, len(hex)-strings.Count(hex, "-")) {
			return digest
		}
		return encoded
	case consistsOf(run, "ACGTUNacgtun"):
		return address
	}
	// A long name or path seldom changes case, or between letters and digits.
	changes := 0
	for i := 1; i < len(run); i++ {
		this, next := &a.glyphs[run[i-1]], &a.glyphs[run[i]]
		if this.class == digit && next.class == letter || this.class == letter && (next.class == digit || next.upper && !this.upper) {
			changes++
		}
	}
	if 6*changes >= len(run) || len(run) >= 40 && 10*changes >= len(run) {
		return encoded
	}
	return notData
}

func consistsOf(text, characters string) bool { return strings.TrimLeft(text, characters) == "" }
