package policy

import (
	"slices"
	"strings"
)

// Condition holds when each of its clauses does.
type Condition []Clause

// Clause tests one attribute against exact values, globs and networks.
type Clause struct {
	Attr     Attr
	Patterns []string
	compiled Patterns
}

// NewClause compiles the patterns of a clause.
func NewClause(attr Attr, texts []string) Clause {
	clause := Clause{Attr: attr, Patterns: texts}
	for _, text := range texts {
		clause.compiled.add(text, 0)
	}
	return clause
}

// Matches tests one value. An unreadable one could be any.
func (c *Clause) Matches(value string) bool {
	_, found := c.compiled.first(value)
	return found || value == Unreadable
}

// Selects is the test for when: and deny:. Of an attribute with several values, any may match.
func (c Condition) Selects(a *Attributes) bool {
	for i := range c {
		if !slices.ContainsFunc(a.Values(c[i].Attr), c[i].Matches) {
			return false
		}
	}
	return true
}

// Exempts is the test for unless: and allow:. All of an attribute's values must match, so that
// adding or hiding a value never lifts a limit. An empty condition exempts nobody.
func (c Condition) Exempts(a *Attributes) bool {
	for i := range c {
		values := a.Values(c[i].Attr)
		for _, value := range values {
			if IsStandIn(value) || !c[i].Matches(value) {
				return false
			}
		}
		if len(values) == 0 {
			return false
		}
	}
	return len(c) > 0
}

// Index narrows many conditions down to the few that can hold for a call, by filing each
// under its most selective clause.
type Index struct {
	// byAttr is indexed by Attr, and nil for most.
	byAttr []*Patterns
	// derived lists the attributes in byAttr that are worked out on demand.
	derived []Attr
	always  []int
	// filed lists, for each Attr, all the conditions in byAttr.
	filed [][]int
}

// NewIndex files conditions on the attributes of a domain.
func NewIndex(domain *Domain, conditions []Condition) Index {
	attributes := &domain.attributes
	type use struct {
		attr    Attr
		pattern string
	}
	popularity := map[use]int{}
	for _, condition := range conditions {
		for _, clause := range condition {
			for _, pattern := range clause.Patterns {
				popularity[use{clause.Attr, pattern}]++
			}
		}
	}
	cost := func(clause Clause) (worst int) {
		for _, pattern := range clause.Patterns {
			worst = max(worst, 2*popularity[use{clause.Attr, pattern}])
			if strings.Trim(pattern, "*") == "" {
				worst++
			}
		}
		// Normalising is slow, so it is left for the calls that meet the other clauses.
		if attributes.derivations[clause.Attr].target {
			worst += 2 * len(conditions)
		}
		return worst
	}

	index := Index{byAttr: make([]*Patterns, len(attributes.names)), filed: make([][]int, len(attributes.names))}
	for number, condition := range conditions {
		if len(condition) == 0 {
			index.always = append(index.always, number)
			continue
		}
		clause := slices.MinFunc(condition, func(a, b Clause) int { return cost(a) - cost(b) })
		if index.byAttr[clause.Attr] == nil {
			index.byAttr[clause.Attr] = new(Patterns)
			if attributes.derivations[clause.Attr].Sources != nil {
				index.derived = append(index.derived, clause.Attr)
			}
		}
		index.filed[clause.Attr] = append(index.filed[clause.Attr], number)
		for _, pattern := range clause.Patterns {
			index.byAttr[clause.Attr].add(pattern, number)
		}
	}
	return index
}

// Candidates gives, in order, the numbers of the conditions that can hold.
func (x *Index) Candidates(numbers []int, a *Attributes) []int {
	for _, attr := range x.derived {
		a.Values(attr)
	}
	numbers = append(numbers[:0], x.always...)
	for _, attr := range a.touched {
		if filed := x.byAttr[attr]; filed != nil {
			for _, value := range a.slots[attr].values {
				if numbers = filed.Find(numbers, value); value == Unreadable {
					numbers = append(numbers, x.filed[attr]...)
				}
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// Covers reports whether the clause matches every value that a pattern does.
func (c *Clause) Covers(pattern string) bool {
	if network, isNetwork := ParseNetwork(pattern); isNetwork && !network.IsSingleIP() {
		// A glob may match a network's text and not its addresses.
		networks := Patterns{networks: c.compiled.networks, networkBits: c.compiled.networkBits}
		_, within := networks.first(pattern)
		return within || c.Matches("*")
	}
	// Only a star of the clause's can match a star of the pattern's.
	return c.Matches(pattern)
}
