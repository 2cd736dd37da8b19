package policy

import "slices"

// Miss is one reason why a limit does not apply to a call.
type Miss struct {
	Kind MissKind
	// Attr is the attribute that is absent, or that a clause of when: does not match.
	Attr Attr
	// Condition is that clause, or the limit's unless:.
	Condition Condition
}

// MissKind is the part of a limit that a call fails.
type MissKind uint8

// The kinds of miss, in the order in which they are tested.
const (
	MissReport MissKind = iota
	MissWhen
	MissUnless
	MissKey
	MissDistinct
)

// Misses lists every reason why Match passes a limit over. For a tree rule, Reached tells the rest.
func (m *Matcher) Misses(limit *Limit) (misses []Miss) {
	m.applies(limit, func(miss Miss) bool {
		misses = append(misses, miss)
		return true
	})
	return misses
}

// applies tests a limit against the call. It passes each miss to goOn, and reports false as soon as that does.
func (m *Matcher) applies(limit *Limit, goOn func(Miss) bool) bool {
	if reports := m.Reports(); len(reports) > 0 && !slices.Contains(reports, limit.Counts) && !goOn(Miss{Kind: MissReport, Attr: Report}) {
		return false
	}
	for i := range limit.When {
		if clause := limit.When[i : i+1]; !clause.Selects(&m.Attributes) && !goOn(Miss{MissWhen, clause[0].Attr, clause}) {
			return false
		}
	}
	if limit.Unless.Exempts(&m.Attributes) && !goOn(Miss{MissUnless, NoAttr, limit.Unless}) {
		return false
	}
	for _, attr := range limit.By {
		if m.Value(attr) == "" && !goOn(Miss{Kind: MissKey, Attr: attr}) {
			return false
		}
	}
	return limit.Distinct == NoAttr || m.Value(limit.Distinct) != "" || goOn(Miss{Kind: MissDistinct, Attr: limit.Distinct})
}
