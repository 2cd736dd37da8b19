package policy

import (
	"crypto/rand"
	"slices"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Match is one counter of one limit that applies to a call.
type Match struct {
	Limit *Limit
	// Descriptor is the one that the limit belongs to.
	Descriptor int
	// HitsFrom is the descriptor whose hits are charged: that one, or a report's.
	HitsFrom int
	Weight   float64
	ID       store.ID
	// Key holds the value of each by: attribute, or of each entry for a tree rule.
	Key []string
	// Member is the value that a distinct limit counts.
	Member algorithm.Member
}

// KeyName names one part of the match's key.
func (m *Match) KeyName(part int, call *Call) string {
	if m.Limit.Tree != nil {
		return call.Descriptors[m.Descriptor].Entries[part].Key
	}
	return m.Limit.Domain.AttrName(m.Limit.By[part])
}

// Listing is what a domain's allow: and deny: lists say of a call.
type Listing uint8

// A call that is on both lists is denied.
const (
	Unlisted Listing = iota
	Allowed
	Denied
)

// Matcher finds what applies to one call after another. What it holds lasts until the next Load.
type Matcher struct {
	Attributes
	Matches []Match
	// Unlimited lists the descriptors that met an unlimited rule.
	Unlimited []int
	// Reached holds, for each descriptor, the deepest node of the tree that its entries lead to.
	Reached []*Node
	// ListedBy is the item of allow: or deny: that Listing found.
	ListedBy Condition
	// Held lists the estimates of the hold that the call ends. It is set between Load and Match.
	Held []HeldCounter

	numbers  []int
	keys     []string
	replaced []string
	// narrowed is the memory for the attributes of one report among several.
	narrowed Attributes
}

// Load starts on a call.
func (m *Matcher) Load(domain *Domain, call *Call, geography Geography) {
	m.Attributes.Load(domain, call, geography)
	clear(m.keys)
	m.Matches, m.Unlimited, m.Reached, m.keys, m.ListedBy = m.Matches[:0], m.Unlimited[:0], m.Reached[:0], m.keys[:0], nil
	m.Held = m.Held[:0]
}

// Listing checks the call against the domain's lists.
func (m *Matcher) Listing() Listing {
	switch d := m.domain; {
	case m.listed(d.Deny, &d.deny, Condition.Selects):
		return Denied
	case m.listed(d.Allow, &d.allow, Condition.Exempts):
		return Allowed
	default:
		return Unlisted
	}
}

func (m *Matcher) listed(list []Condition, index *Index, holds func(Condition, *Attributes) bool) bool {
	if len(list) == 0 {
		return false
	}
	m.numbers = index.Candidates(m.numbers, &m.Attributes)
	for _, number := range m.numbers {
		if holds(list[number], &m.Attributes) {
			m.ListedBy = list[number]
			return true
		}
	}
	return false
}

// Match fills in Matches and Unlimited. It reports false if the call names more counters than a store takes.
func (m *Matcher) Match(call *Call) bool {
	m.Matches, m.Unlimited, m.Reached = m.Matches[:0], m.Unlimited[:0], m.Reached[:0]
	switch {
	case len(m.Reports()) > 0:
		m.matchReports(call)
	case m.EndedHold() == "":
		m.matchTree(call)
		m.matchLimits()
	}
	return !m.overflow
}

func (m *Matcher) matchLimits() {
	if len(m.domain.Limits) == 0 {
		return
	}
	m.numbers = m.domain.index.Candidates(m.numbers, &m.Attributes)
	for _, number := range m.numbers {
		limit := m.domain.Limits[number]
		if m.applies(limit, func(Miss) bool { return false }) {
			m.matchKeys(limit, store.MaxChecks)
		}
	}
}

func (m *Matcher) matchTree(call *Call) {
	m.replaced = m.replaced[:0]
	for i := range call.Descriptors {
		descriptor := &call.Descriptors[i]
		match := Match{Descriptor: i, HitsFrom: i}
		node, whole := m.domain.Tree.walk(descriptor.Entries)
		if m.Reached = append(m.Reached, node); descriptor.Inline.Window.Length > 0 {
			match.Limit, match.ID = m.domain.inlineLimit(descriptor)
		} else {
			if !whole || node.Limit == nil {
				continue
			}
			if m.replaced = append(m.replaced, node.Limit.Tree.Replaces...); node.Limit.Tree.Unlimited {
				m.Unlimited = append(m.Unlimited, i)
				continue
			}
			match.Limit, match.ID = node.Limit, node.counterID(descriptor.Entries)
		}
		start := len(m.keys)
		for _, entry := range descriptor.Entries {
			m.keys = append(m.keys, entry.Value)
		}
		match.Key, match.Weight = m.keys[start:], match.Limit.Weight.Largest(&m.Attributes)
		m.Matches = append(m.Matches, match)
	}
	if len(m.replaced) > 0 {
		m.Matches = slices.DeleteFunc(m.Matches, func(match Match) bool { return slices.Contains(m.replaced, match.Limit.StatusName) })
	}
}

// matchKeys adds a match for each combination of the values of the limit's key, unless that makes more than most.
func (m *Matcher) matchKeys(limit *Limit, most int) {
	combinations, descriptor := 1, 0
	for _, attr := range limit.By {
		combinations = min(combinations*len(m.Values(attr)), most+1)
	}
	members := []string{""}
	if limit.Distinct != NoAttr {
		members = m.Values(limit.Distinct)
	}
	if len(m.Matches)+combinations*len(members) > most {
		m.overflow = true
		return
	}
	if len(limit.By) > 0 {
		descriptor = m.descriptorOf(limit.By[0])
	}
	for combination := range combinations {
		start := len(m.keys)
		for _, attr := range limit.By {
			values := m.Values(attr)
			m.keys = append(m.keys, values[combination%len(values)])
			combination /= len(values)
		}
		match := Match{Limit: limit, Descriptor: descriptor, HitsFrom: descriptor, Weight: limit.Weight.Largest(&m.Attributes), Key: m.keys[start:]}
		match.ID = limit.keyID(match.Key, &m.Attributes)
		for _, member := range members {
			if member == Unreadable {
				// It may differ from all that are counted, so it must take a place of its own.
				member = rand.Text()
			}
			if limit.Distinct != NoAttr {
				match.Member = algorithm.Member(Digest(match.ID, member))
			}
			m.Matches = append(m.Matches, match)
		}
	}
}

// Requirements is all that a call must have for the limit to apply.
func (l *Limit) Requirements() Condition {
	required := slices.Clone(l.When)
	for _, attr := range l.By {
		required = append(required, Clause{Attr: attr, Patterns: []string{"*"}})
	}
	return required
}

// MatchKeys is Match for an operator who names a key: it finds every counter whose key the call
// gives, whatever the limit's conditions.
func (m *Matcher) MatchKeys(call *Call) bool {
	m.matchTree(call)
	for _, limit := range m.domain.Limits {
		// A distinct count's key does not depend on the value that is counted.
		keyed, first := *limit, len(m.Matches)
		keyed.Distinct = NoAttr
		// No call meets all of a large policy's limits, but one account can be the key of each.
		m.matchKeys(&keyed, len(m.domain.Limits)+store.MaxChecks)
		for i := range m.Matches[first:] {
			m.Matches[first+i].Limit = limit
		}
	}
	return !m.overflow
}
