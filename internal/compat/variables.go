package compat

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// variables reads typed values from an environment. It notes each fault and carries on, so that all
// are reported at once. A variable that is empty has its default.
type variables struct {
	get    func(name string) string
	faults []error
}

func (v *variables) errorf(format string, args ...any) {
	v.faults = append(v.faults, fmt.Errorf(format, args...))
}

func parsed[T any](v *variables, name string, fallback T, remedy string, parse func(string) (T, error)) T {
	text := strings.TrimSpace(v.get(name))
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		v.errorf("%s=%q: use %s", name, text, remedy)
		return fallback
	}
	return value
}

func (v *variables) text(name, fallback string) string {
	return parsed(v, name, fallback, "", func(text string) (string, error) { return text, nil })
}

func (v *variables) boolean(name string, fallback bool) bool {
	return parsed(v, name, fallback, "true or false", strconv.ParseBool)
}

func (v *variables) duration(name string, fallback time.Duration) time.Duration {
	return parsed(v, name, fallback, "a length of time with its unit, such as 500ms or 10s", func(text string) (time.Duration, error) {
		length, err := time.ParseDuration(text)
		if length < 0 {
			return 0, strconv.ErrRange
		}
		return length, err
	})
}

func (v *variables) integer(name string, fallback, most int) int {
	return parsed(v, name, fallback, fmt.Sprintf("a whole number from 0 to %d", most), func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if number < 0 || number > most {
			return 0, strconv.ErrRange
		}
		return number, err
	})
}

// share reads a number, and brings it within 0 to 1.
func (v *variables) share(name string, fallback float64) float64 {
	return parsed(v, name, fallback, "a number from 0 to 1", func(text string) (float64, error) {
		number, err := strconv.ParseFloat(text, 64)
		if math.IsNaN(number) {
			return 0, strconv.ErrRange
		}
		return min(max(number, 0), 1), err
	})
}

// word reads one of the known words, in any letter case. The first is the default.
func (v *variables) word(name string, known ...string) string {
	return parsed(v, name, known[0], "one of "+strings.Join(known, ", "), func(text string) (string, error) {
		if at := slices.IndexFunc(known, func(word string) bool { return strings.EqualFold(word, text) }); at >= 0 {
			return known[at], nil
		}
		return "", errors.ErrUnsupported
	})
}

func (v *variables) addr(hostName, host, portName string, port int) string {
	return net.JoinHostPort(strings.Trim(v.text(hostName, host), "[]"), strconv.Itoa(v.integer(portName, port, math.MaxUint16)))
}

// list splits at commas.
func (v *variables) list(name, fallback string) (items []string) {
	for item := range strings.SplitSeq(v.text(name, fallback), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// pairs reads a list of key:value. A fault does not quote it, since a header may hold a secret.
func (v *variables) pairs(name string) map[string]string {
	pairs := map[string]string{}
	for i, item := range v.list(name, "") {
		key, value, found := strings.Cut(item, ":")
		if !found || key == "" {
			v.errorf("%s: item %d is not key:value", name, i+1)
		}
		pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return pairs
}
