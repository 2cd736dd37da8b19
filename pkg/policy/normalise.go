package policy

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/nyaruka/phonenumbers"
	"golang.org/x/text/unicode/norm"
)

// These derivations give every spelling of one thing the same text, so that a new spelling buys no new budget.

// PhoneOf reads the source as a phone number. The region, which may be empty, places those with no country code.
func PhoneOf(source Attr, region string) Derivation {
	return normalised(source, true, func(value string) string { return normalisePhone(value, region) })
}

// RangeOf reads the source, which PhoneOf gives, as its country and first digits.
func RangeOf(source Attr) Derivation { return normalised(source, true, phoneRange) }

// EmailOf reads the source as an e-mail address.
func EmailOf(source Attr) Derivation { return normalised(source, true, normaliseEmail) }

// PathOf reads the source as a URL's path.
func PathOf(source Attr) Derivation { return normalised(source, true, normalisePath) }

// LowercaseOf reads the source as a name.
func LowercaseOf(source Attr) Derivation { return normalised(source, false, normaliseText) }

func normalised(source Attr, target bool, normalise func(string) string) Derivation {
	// A value that is all spaces is kept, so that it is still counted.
	convert := func(value string, _ Geography) string { return cmp.Or(normalise(value), " ") }
	return Derivation{Sources: []Attr{source}, Convert: convert, target: target, alias: !target}
}

// normaliseText folds case and compatibility forms, and drops outer space and invisible characters.
func normaliseText(text string) string {
	visible := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, norm.NFKC.String(text))
	return strings.ToLower(strings.TrimSpace(visible))
}

// normalisePhone gives the E.164 form.
func normalisePhone(text, region string) string {
	// A query string or a form turns + into a space, unless it is escaped.
	lostPlus := len(text) > 1 && text[0] == ' ' && '1' <= text[1] && text[1] <= '9'
	text = strings.Replace(normaliseText(text), "%2b", "+", 1)
	digits := phonenumbers.NormalizeDigitsOnly(text)
	international := "+" + strings.TrimPrefix(digits, "00")
	spellings := [...]string{text, international}
	if lostPlus {
		slices.Reverse(spellings[:])
	}
	possible := ""
	for _, spelling := range spellings {
		number, err := parsePhone(spelling, region)
		switch {
		case err != nil:
		case phonenumbers.IsValidNumber(number):
			return phonenumbers.Format(number, phonenumbers.E164)
		case possible == "" && phonenumbers.IsPossibleNumber(number):
			possible = phonenumbers.Format(number, phonenumbers.E164)
		}
	}
	switch {
	case possible != "":
		return possible
	case digits != "":
		return international
	default:
		return text
	}
}

// mobilePrefixes are the digits that a country's mobile numbers are reached both with and without.
var mobilePrefixes = []struct {
	spelling *regexp.Regexp
	folded   string
}{
	{regexp.MustCompile(`^\+52(?:1|01|04[45])(\d{10})$`), "+52$1"},     // Mexico, until 2019
	{regexp.MustCompile(`^\+54([1-3]\d{9})$`), "+549$1"},               // Argentina
	{regexp.MustCompile(`^\+55([1-9]{2})([6-9]\d{7})$`), "+55${1}9$2"}, // Brazil, before its ninth digit
}

func parsePhone(text, region string) (*phonenumbers.PhoneNumber, error) {
	number, err := phonenumbers.Parse(text, region)
	if err != nil {
		return nil, err
	}
	e164 := phonenumbers.Format(number, phonenumbers.E164)
	for _, prefix := range mobilePrefixes {
		if prefix.spelling.MatchString(e164) {
			return phonenumbers.Parse(prefix.spelling.ReplaceAllString(e164, prefix.folded), region)
		}
	}
	return number, nil
}

// rangeDigits counts the country code too. It is few enough that varying a number stays inside its range.
const rangeDigits = 4

// phoneRange gives a text such as "JM +1876". The country is ZZ if there is none, and 001 for a worldwide service.
func phoneRange(e164 string) string {
	country := phonenumbers.UNKNOWN_REGION
	if number, err := phonenumbers.Parse(e164, ""); err == nil {
		country = cmp.Or(phonenumbers.GetRegionCodeForNumber(number), phonenumbers.GetRegionCodeForCountryCode(int(number.GetCountryCode())))
	}
	digits := phonenumbers.NormalizeDigitsOnly(e164)
	return country + " +" + digits[:min(len(digits), rangeDigits)]
}

// normaliseEmail drops a +tag, and the dots that Gmail ignores.
func normaliseEmail(text string) string {
	text = normaliseText(text)
	at := strings.LastIndexByte(text, '@')
	if at < 0 {
		return text
	}
	local, _, _ := strings.Cut(text[:at], "+")
	host := strings.TrimRight(text[at+1:], ".")
	if host == "gmail.com" || host == "googlemail.com" {
		local, host = strings.ReplaceAll(local, ".", ""), "gmail.com"
	}
	return local + "@" + host
}

// normalisePath drops the query and fragment, decodes escapes, and resolves dots and repeated or trailing slashes.
func normalisePath(text string) string {
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	if decoded, err := url.PathUnescape(text); err == nil {
		text = decoded
	}
	return path.Clean("/" + text)
}
