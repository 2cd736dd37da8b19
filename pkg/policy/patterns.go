package policy

import (
	"net/netip"
	"slices"
	"strings"
)

// Patterns finds which of many exact values, globs and networks match a value, at a cost that
// does not grow with their number. Each pattern carries a number of its owner's choosing.
type Patterns struct {
	exact map[string][]int
	// anything holds the lone stars, which most limits are filed under.
	anything []int
	// Globs are filed under their text before the first star or, if that is shorter, after the last.
	byPrefix, bySuffix globIndex
	networks           map[netip.Prefix][]int
	networkBits        []int
}

type globIndex struct {
	globs   map[string][]numberedGlob
	lengths []int
}

type numberedGlob struct {
	glob
	number int
}

// glob is a pattern cut at its stars.
type glob []string

func (g glob) matches(value string) bool {
	rest, found := strings.CutPrefix(value, g[0])
	if !found {
		return false
	}
	if rest, found = strings.CutSuffix(rest, g[len(g)-1]); !found {
		return false
	}
	for _, piece := range g[1 : len(g)-1] {
		if _, rest, found = strings.Cut(rest, piece); !found {
			return false
		}
	}
	return true
}

// add files a pattern of a condition or table: a network, a glob or else an exact value.
func (p *Patterns) add(pattern string, number int) {
	network, isNetwork := ParseNetwork(pattern)
	if !isNetwork {
		p.AddText(pattern, number)
		return
	}
	if p.networks == nil {
		p.networks = map[netip.Prefix][]int{}
	}
	p.networks[network] = append(p.networks[network], number)
	p.networkBits = insertOnce(p.networkBits, network.Bits())
}

// AddText files a glob or an exact value.
func (p *Patterns) AddText(pattern string, number int) {
	if pattern == "*" {
		p.anything = append(p.anything, number)
		return
	}
	pieces := glob(strings.Split(pattern, "*"))
	if len(pieces) == 1 {
		if p.exact == nil {
			p.exact = map[string][]int{}
		}
		p.exact[pattern] = append(p.exact[pattern], number)
		return
	}
	index, anchor := &p.byPrefix, pieces[0]
	if suffix := pieces[len(pieces)-1]; len(suffix) > len(anchor) {
		index, anchor = &p.bySuffix, suffix
	}
	if index.globs == nil {
		index.globs = map[string][]numberedGlob{}
	}
	index.globs[anchor] = append(index.globs[anchor], numberedGlob{pieces, number})
	index.lengths = insertOnce(index.lengths, len(anchor))
}

func insertOnce(sorted []int, n int) []int {
	if at, found := slices.BinarySearch(sorted, n); !found {
		return slices.Insert(sorted, at, n)
	}
	return sorted
}

// Find appends the numbers of the patterns that match, in no particular order.
func (p *Patterns) Find(numbers []int, value string) []int {
	numbers = append(append(numbers, p.anything...), p.exact[value]...)
	for _, length := range p.byPrefix.lengths {
		if length <= len(value) {
			numbers = appendMatching(numbers, p.byPrefix.globs[value[:length]], value)
		}
	}
	for _, length := range p.bySuffix.lengths {
		if length <= len(value) {
			numbers = appendMatching(numbers, p.bySuffix.globs[value[len(value)-length:]], value)
		}
	}
	if p.networks == nil {
		return numbers
	}
	if network, valid := ParseNetwork(value); valid {
		for _, bits := range p.networkBits {
			if bits <= network.Bits() {
				numbers = append(numbers, p.networks[netip.PrefixFrom(network.Addr(), bits).Masked()]...)
			}
		}
	}
	return numbers
}

func appendMatching(numbers []int, globs []numberedGlob, value string) []int {
	for _, candidate := range globs {
		if candidate.matches(value) {
			numbers = append(numbers, candidate.number)
		}
	}
	return numbers
}

// first gives the lowest number among the patterns that match.
func (p *Patterns) first(value string) (number int, found bool) {
	var buffer [8]int
	if numbers := p.Find(buffer[:0], value); len(numbers) > 0 {
		return slices.Min(numbers), true
	}
	return 0, false
}
