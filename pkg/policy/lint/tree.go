package lint

import (
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// checkTree warns of what follows from matching with no backtracking.
func (l *linter) checkTree(d *policy.Domain) {
	type comparison struct {
		general *policy.Node
		shape   string
	}
	// Thousands of exceptions mostly have one shape, which is then compared once.
	hidden := map[comparison]*policy.Node{}
	for node := range d.Tree.Below() {
		if taker := node.Parent.Child(typicalEntry(node)); taker != nil && taker != node {
			l.warnf(node.Pos, "%s is unreachable: %s at %s takes every value that it would; put the narrower one first, or remove one", node.Route(), taker.Route(), taker.Pos)
			continue
		}
		general := fallback(node)
		if general == nil || exempts(node) {
			continue
		}
		key := comparison{general, shape(node)}
		rule, compared := hidden[key]
		if !compared {
			rule = firstHidden(general, node)
			hidden[key] = rule
		}
		if rule != nil {
			l.warnf(node.Pos, "%s hides the rule %s at %s: a descriptor that matches here never tries that one, and is unlimited; repeat the rule here",
				node.Route(), rule.Route(), rule.Pos)
		}
	}
}

// typicalEntry leads to the node unless a sibling takes all that the node would: nothing but a star matches its NULs.
func typicalEntry(n *policy.Node) policy.Entry {
	entry := policy.Entry{Key: strings.ReplaceAll(n.Key, "*", "\x00"), Value: strings.ReplaceAll(n.Value, "*", "\x00")}
	if n.Value == "" {
		entry.Value = "\x00"
	}
	return entry
}

// fallback is the sibling that would take the node's entries if the node were not there.
func fallback(n *policy.Node) *policy.Node {
	for _, sibling := range n.Parent.Candidates(typicalEntry(n)) {
		if sibling != n && n.Value != "" {
			return sibling
		}
	}
	return nil
}

// exempts reports whether the node is there only to lift limits.
func exempts(n *policy.Node) bool {
	return len(n.Children) == 0 && (n.Limit == nil || n.Limit.Tree.Unlimited)
}

// shape is equal for two nodes under which the same entries meet a rule.
func shape(n *policy.Node) string {
	var text strings.Builder
	switch {
	case exempts(n):
		return "exempt"
	case n.Limit != nil:
		text.WriteString("limited")
	}
	for _, child := range n.Children {
		text.WriteString("(" + child.Key + "\x00" + child.Value + "\x00" + shape(child) + ")")
	}
	return text.String()
}

// firstHidden finds a rule at or below general that has no counterpart at or below the exception, which may be nil.
func firstHidden(general, exception *policy.Node) *policy.Node {
	if exception != nil && exempts(exception) {
		return nil
	}
	if general.Limit != nil && !general.Limit.Tree.Unlimited && (exception == nil || exception.Limit == nil) {
		return general
	}
	for _, child := range general.Children {
		var counterpart *policy.Node
		if exception != nil {
			counterpart = exception.Child(typicalEntry(child))
		}
		if rule := firstHidden(child, counterpart); rule != nil {
			return rule
		}
	}
	return nil
}
