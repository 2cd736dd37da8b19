package policy

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
)

// Summary words a limit at a given size, as in "20 per 1s, token_bucket, burst 200".
func (l *Limit) Summary(quota, capacity algorithm.Amount) string {
	if l.Concurrent() {
		return quota.String() + " at once"
	}
	unit := ""
	if l.Distinct != NoAttr {
		unit = " distinct " + l.Domain.AttrName(l.Distinct)
	} else if l.Counts != "" {
		unit = " " + l.Counts
	}
	summary := fmt.Sprintf("%s%s per %s, %s", quota, unit, l.Rule.Window, l.Rule.Kind)
	if l.Rule.Kind == algorithm.TokenBucket {
		summary += ", burst " + capacity.String()
	}
	if l.Reserves() {
		summary += ", reserved"
	}
	return summary
}

// Describe words a condition as a policy does.
func (d *Domain) Describe(condition Condition) string {
	clauses := make([]string, len(condition))
	for i, clause := range condition {
		values := strings.Join(clause.Patterns, ", ")
		if len(clause.Patterns) > 1 {
			values = "[" + values + "]"
		} else if strings.HasPrefix(values, "*") {
			values = `"` + values + `"`
		}
		clauses[i] = d.AttrName(clause.Attr) + ": " + values
	}
	return "{" + strings.Join(clauses, ", ") + "}"
}

// Below yields every node under this one, parents first.
func (n *Node) Below() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.yieldBelow(yield) }
}

func (n *Node) yieldBelow(yield func(*Node) bool) bool {
	for _, child := range n.Children {
		if !yield(child) || !child.yieldBelow(yield) {
			return false
		}
	}
	return true
}

// Route words the entries that lead to a node, as in [account, path=/login].
func (n *Node) Route() string { return "[" + strings.Join(n.steps(), ", ") + "]" }

func (n *Node) steps() (steps []string) {
	for _, node := range n.Lineage() {
		steps = append(steps, strings.TrimSuffix(node.Key+"="+node.Value, "="))
	}
	return steps
}

// AllLimits lists the entries of limits:, and then the rules of the tree.
func (d *Domain) AllLimits() []*Limit {
	limits := slices.Clone(d.Limits)
	for node := range d.Tree.Below() {
		if node.Limit != nil {
			limits = append(limits, node.Limit)
		}
	}
	return limits
}

// TreeKeys lists the keys of the tree, each once.
func (d *Domain) TreeKeys() []string {
	var keys []string
	for node := range d.Tree.Below() {
		keys = append(keys, node.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Needs lists the attributes without which an entry of limits: does not apply.
func (l *Limit) Needs() []Attr {
	var attrs []Attr
	for _, clause := range l.Requirements() {
		attrs = append(attrs, clause.Attr)
	}
	if l.Distinct != NoAttr {
		attrs = append(attrs, l.Distinct)
	}
	return attrs
}

// Tables lists those of the limit's weight and scale.
func (l *Limit) Tables() []Table { return slices.Concat(l.Weight.Tables, l.Scale.Tables) }

// Inputs lists every attribute that has a say in the limit's verdict.
func (l *Limit) Inputs() []Attr {
	attrs := l.Needs()
	for _, clause := range l.Unless {
		attrs = append(attrs, clause.Attr)
	}
	for _, table := range l.Tables() {
		attrs = append(attrs, table.Attr)
	}
	return append(attrs, l.Ladder.By...)
}

// KeyNames lists the limit's by: attributes, or the entries that lead to a tree rule, as in path=/login.
func (l *Limit) KeyNames() []string {
	if l.Tree != nil {
		return l.Tree.Node.steps()
	}
	names := make([]string, len(l.By))
	for i, attr := range l.By {
		names[i] = l.Domain.AttrName(attr)
	}
	return names
}

// NeededAttrs lists, each once, what the domain's limits need of requests. Signals are not among them.
func (d *Domain) NeededAttrs() []Attr {
	var attrs []Attr
	for _, limit := range d.Limits {
		attrs = append(attrs, limit.Needs()...)
	}
	slices.Sort(attrs)
	return slices.DeleteFunc(slices.Compact(attrs), func(attr Attr) bool { return slices.Contains(d.SignalAttrs(), attr) })
}

// Domain finds a domain by its name, which may be empty if there is only one.
func (p *Policy) Domain(name string) (*Domain, error) {
	names := slices.Sorted(maps.Keys(p.Domains))
	switch {
	case p.Domains[name] != nil:
		return p.Domains[name], nil
	case name != "":
		return nil, fmt.Errorf("the policy has no domain %q, so every call to it is allowed; %s", name, Choices(name, names))
	case len(names) == 1:
		return p.Domains[names[0]], nil
	default:
		return nil, fmt.Errorf("no domain is named, and the policy has several; with --domain, %s", Choices("", names))
	}
}
