package sandbox

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-rls/weir/pkg/policy"
)

// Printable shortens a caller's text, and quotes it if a terminal could mistake it.
func Printable(text string) string {
	const longest = 64
	if utf8.RuneCountInString(text) > longest {
		// The end and a hash keep two long names apart.
		runes := []rune(text)
		text = fmt.Sprintf("%s…%s#%04x", string(runes[:48]), string(runes[len(runes)-8:]), uint16(xxhash.Sum64String(text)))
	}
	if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// KeyOf words a counter's key, as in account=ada subnet=192.0.2.0/24.
func KeyOf(match *policy.Match, call *policy.Call) string {
	if len(match.Key) == 0 {
		return "everyone"
	}
	limit, parts := match.Limit, make([]string, len(match.Key))
	for i, value := range match.Key {
		if rule := limit.Tree; rule != nil && rule.Node != nil && rule.Node.Lineage()[i].ShareThreshold {
			value = rule.Node.Lineage()[i].Value
		}
		name := match.KeyName(i, call)
		if limit.Domain.Private(name) {
			value = "(hidden)"
		}
		parts[i] = Printable(name) + "=" + Printable(value)
	}
	return strings.Join(parts, " ")
}
