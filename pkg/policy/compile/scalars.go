package compile

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// text reads a scalar as it was written, so 007 and true are values like any other.
func (r *reader) text(n *yaml.Node, what string) string {
	if n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode {
		r.errorf(n, "%s must be a single value", what)
	}
	return n.Value
}

// literal reads text that calls must match exactly. What a word processor puts in place of a space or
// a quote would become part of it, and the limit would silently never apply.
func (r *reader) literal(n *yaml.Node, what string) string {
	text := r.text(n, what)
	if n.Style == 0 && strings.Trim(text, "\u00a0\u200b‘’“”") != text {
		r.errorf(n, "%+q has a non-breaking space, an invisible one or a curly quote at its edge; retype it, or put it in straight quotes if that is meant", text)
	}
	return text
}

// word reads one of the known words, in any letter case. It returns "" if there is none.
func (r *reader) word(n *yaml.Node, what string, known ...string) string {
	word := strings.ToLower(strings.TrimSpace(r.text(n, what)))
	if slices.Contains(known, word) {
		return word
	}
	if n != nil && n.Kind == yaml.ScalarNode {
		r.errorf(n, "%s cannot be %q; %s", what, n.Value, policy.Choices(word, known))
	}
	return ""
}

func (r *reader) boolean(n *yaml.Node, what string, fallback bool) bool {
	if n == nil {
		return fallback
	}
	switch strings.ToLower(n.Value) {
	case "true", "yes", "y", "on":
		return true
	case "false", "no", "n", "off":
	default:
		r.errorf(n, "%s must be true or false", what)
	}
	return false
}

// number reads a number from least to most. Digits may be grouped with underscores.
func (r *reader) number(n *yaml.Node, what string, least, most, fallback float64) float64 {
	if n == nil {
		return fallback
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(n.Value), "_", ""), 64)
	if err != nil || math.IsNaN(number) || number < least || number > most {
		r.errorf(n, "%s must be a number from %s to %s, with no commas or spaces", what, plain(least), plain(most))
		return fallback
	}
	return number
}

func plain(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

func (r *reader) integer(n *yaml.Node, what string, least, most, fallback int) int {
	number := r.number(n, what, float64(least), float64(most), float64(fallback))
	if number != math.Trunc(number) {
		r.errorf(n, "%s must be a whole number", what)
	}
	return int(number)
}

// duration reads a whole number of milliseconds from least to most.
func (r *reader) duration(n *yaml.Node, what string, least, most, fallback algorithm.Millis) algorithm.Millis {
	if n == nil {
		return fallback
	}
	duration, err := policy.ParseDuration(n.Value)
	length := algorithm.Millis(duration.Milliseconds())
	switch {
	case err != nil:
		r.errorf(n, "%s %s", what, err)
	case length < least || length > most || length.Duration() != duration:
		r.errorf(n, "%s must be from %s to %s, in whole milliseconds", what, least, most)
	default:
		return length
	}
	return fallback
}

// percentage reads a share such as 150%, as a multiple.
func (r *reader) percentage(n *yaml.Node, what string, least, most, fallback float64) float64 {
	if n == nil {
		return fallback
	}
	digits, marked := strings.CutSuffix(strings.TrimSpace(n.Value), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if share := percent / 100; marked && err == nil && share >= least && share <= most {
		return share
	}
	r.errorf(n, "%s must be a percentage from %s%% to %s%%, with its %% sign", what, plain(math.Round(100*least)), plain(100*most))
	return fallback
}
