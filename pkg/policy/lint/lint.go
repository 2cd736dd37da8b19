// Package lint finds what loads in a policy, but is unlikely to do what its author meant.
package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

// Check returns the warnings for a policy.
func Check(p *policy.Policy) policy.Diagnostics {
	var l linter
	for _, domain := range p.Domains {
		limits := domain.AllLimits()
		for _, limit := range limits {
			l.checkWeight(limit)
		}
		lists := []list{{"deny", domain.Deny, policy.NewIndex(domain, domain.Deny)}, {"allow", domain.Allow, policy.NewIndex(domain, domain.Allow)}}
		for _, limit := range domain.Limits {
			l.checkReach(limit, lists)
			l.checkUsage(limit)
		}
		l.checkRequest(domain)
		l.checkTree(domain)
		l.checkKeys(domain, limits)
	}
	return l.warnings.Sorted()
}

type linter struct {
	warnings policy.Diagnostics
	example  policy.Attributes
}

func (l *linter) warnf(at policy.Pos, format string, args ...any) {
	l.warnings = append(l.warnings, policy.Diagnostic{Pos: at, Warning: true, Message: fmt.Sprintf(format, args...)})
}

// checkWeight warns of a cost that is more than the limit holds at its largest scale and the top of its ladder.
func (l *linter) checkWeight(limit *policy.Limit) {
	// A limit of 0 is meant to refuse, and a report is charged whatever it costs.
	if limit.Quota == 0 || limit.Counts != "" {
		return
	}
	scale, _ := largest(limit, &limit.Scale)
	reach := 1.0
	if delay := limit.Ladder.Delay; delay != nil {
		reach = delay.UpTo
	}
	if challenge := limit.Ladder.Challenge; challenge != nil {
		reach = challenge.UpTo
	}
	weight, when := largest(limit, &limit.Weight)
	if room := limit.Capacity.Times(scale).Times(reach); algorithm.Hits(weight) > room {
		field := "limit"
		if limit.Rule.Kind == algorithm.TokenBucket {
			field = "burst"
		}
		l.warnf(limit.Pos, "%s: a weight of %s%s can never fit, as the limit holds at most %s, so such calls are always refused; lower the weight or raise the %s",
			limit.Name, algorithm.Hits(weight), when, room, field)
	}
}

// largest gives the most that a factor can be for a call that the limit applies to, and words the values that make it so.
func largest(limit *policy.Limit, factor *policy.Factor) (product float64, when string) {
	product = factor.Number
	var causes []string
	for i := range factor.Tables {
		table := &factor.Tables[i]
		top := policy.Row{Number: -1}
		for _, row := range possibleRows(limit, table) {
			if row.Number > top.Number {
				top = row
			}
		}
		if product *= top.Number; top.Number > 1 {
			causes = append(causes, limit.Domain.AttrName(table.Attr)+"="+top.Pattern)
		}
	}
	if len(causes) > 0 {
		when = " (for " + strings.Join(causes, ", ") + ")"
	}
	return product, when
}

// possibleRows leaves out the rows of a table that the limit's own when: or unless: rules out.
func possibleRows(limit *policy.Limit, table *policy.Table) (rows []policy.Row) {
	if clause := clauseOn(limit.When, table.Attr); clause != nil && !slices.ContainsFunc(clause.Patterns, isRange) {
		for _, value := range clause.Patterns {
			rows = append(rows, policy.Row{Pattern: value, Number: table.Lookup(value)})
		}
		return rows
	}
	for _, row := range table.Rows {
		if len(limit.Unless) != 1 || limit.Unless[0].Attr != table.Attr || !limit.Unless[0].Covers(row.Pattern) {
			rows = append(rows, row)
		}
	}
	return append(rows, policy.Row{Pattern: "*", Number: table.Default})
}

func clauseOn(c policy.Condition, attr policy.Attr) *policy.Clause {
	if at := slices.IndexFunc(c, func(clause policy.Clause) bool { return clause.Attr == attr }); at >= 0 {
		return &c[at]
	}
	return nil
}

// isRange reports whether a pattern matches more than one value.
func isRange(pattern string) bool {
	network, isNetwork := policy.ParseNetwork(pattern)
	return strings.Contains(pattern, "*") || isNetwork && !network.IsSingleIP()
}

// implies reports whether the other condition holds for every call that meets this one.
func implies(c policy.Condition, other policy.Condition) bool {
	for i := range other {
		own := clauseOn(c, other[i].Attr)
		if own == nil || slices.ContainsFunc(own.Patterns, func(pattern string) bool { return !other[i].Covers(pattern) }) {
			return false
		}
	}
	return len(other) > 0
}

// list is a domain's allow: or deny:.
type list struct {
	name       string
	conditions []policy.Condition
	index      policy.Index
}

// checkReach warns of a limit whose every call is taken by its own unless:, or by the domain's lists.
func (l *linter) checkReach(limit *policy.Limit, lists []list) {
	d, required := limit.Domain, limit.Requirements()
	if implies(required, limit.Unless) {
		l.warnf(limit.Pos, "%s is unreachable: unless %s exempts every call that its when and by select; change one of them", limit.Name, d.Describe(limit.Unless))
		return
	}
	// A condition that covers the limit also holds for one call that stands for it, which the lists' indexes find quickly.
	l.example.Load(d, &policy.Call{}, nil)
	for _, clause := range slices.Backward(required) {
		l.example.Set(clause.Attr, clause.Patterns[0])
	}
	for _, list := range lists {
		for _, number := range list.index.Candidates(nil, &l.example) {
			if condition := list.conditions[number]; implies(required, condition) {
				l.warnf(limit.Pos, "%s is unreachable: %s lists %s, which takes all its calls first; narrow that, or remove the limit", limit.Name, list.name, d.Describe(condition))
				return
			}
		}
	}
}

// checkUsage warns of a limit that would keep API keys in the store, and give them out in exports.
func (l *linter) checkUsage(limit *policy.Limit) {
	if limit.Usage != nil && slices.ContainsFunc(limit.By, func(attr policy.Attr) bool { return limit.Domain.Reveals(attr, "api_key") }) {
		l.warnf(limit.Pos, "%s keeps usage, so it stores and exports each API key as it was sent; add key_hash: {sha256: api_key} under attributes, and go by that", limit.Name)
	}
}

// checkKeys warns of a domain that has nothing but the address to tell callers apart.
func (l *linter) checkKeys(d *policy.Domain, limits []*policy.Limit) {
	var first *policy.Limit
	for _, limit := range limits {
		if limit.Shadow {
			continue
		}
		for _, name := range varyingNames(limit) {
			switch {
			case isAddress(d, name):
				if first == nil {
					first = limit
				}
			case !policy.IsCommon(name):
				return
			}
		}
	}
	if first != nil {
		l.warnf(first.Pos, "domain %q is keyed on the address alone: people behind one address share a limit, and one account escapes it by changing address; add a limit by account or API key", d.Name)
	}
}

// varyingNames lists the attributes that tell one of the limit's counters from another.
func varyingNames(limit *policy.Limit) (names []string) {
	if limit.Tree == nil {
		return limit.KeyNames()
	}
	for _, node := range limit.Tree.Node.Lineage() {
		if node.Value == "" || node.Wildcard() && !node.ShareThreshold {
			names = append(names, node.Key)
		}
	}
	return names
}

// isAddress reports whether an attribute is the address, or is made from nothing else.
func isAddress(d *policy.Domain, name string) bool {
	attr, known := d.Attr(name)
	if !known || len(d.Sources(attr)) == 0 {
		return slices.Contains([]string{"remote_address", "masked_remote_address", "client_ip", "source_ip"}, name)
	}
	return !slices.ContainsFunc(d.Sources(attr), func(source policy.Attr) bool { return source == attr || !isAddress(d, d.AttrName(source)) })
}
