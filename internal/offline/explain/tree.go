package explain

import (
	"slices"
	"strings"

	"github.com/weir-rls/weir/internal/offline/sandbox"
	"github.com/weir-rls/weir/pkg/policy"
)

// treeReason explains a rule by the descriptor that comes closest to it.
func (x *explainer) treeReason(rule *policy.Node) reason {
	var best reason
	lineage, bestScore := rule.Lineage(), -1
	for i, reached := range x.Matcher().Reached {
		descriptor, taken := &x.Call.Descriptors[i], reached.Lineage()
		depth := 0
		for depth < min(len(lineage), len(taken)) && taken[depth] == lineage[depth] {
			depth++
		}
		why, score := x.divergence(lineage, taken, descriptor, depth), 4*depth
		// A descriptor that met another rule was most likely meant for that one.
		metRule := reached.Limit != nil && len(taken) == len(descriptor.Entries)
		if why.near = why.near && !metRule; why.near {
			score += 2
		}
		if depth < min(len(lineage), len(descriptor.Entries)) && lineage[depth].Key == descriptor.Entries[depth].Key {
			score++
		}
		if score > bestScore {
			best, bestScore = why, score
		}
	}
	return best
}

// divergence says why a descriptor that follows a rule's lineage to a depth does not meet the rule.
func (x *explainer) divergence(lineage, taken []*policy.Node, descriptor *policy.Descriptor, depth int) reason {
	rule, entries := lineage[len(lineage)-1], descriptor.Entries
	route, sent := rule.Route(), words(entries)
	switch {
	case depth == len(lineage) && depth == len(entries) && descriptor.Inline.Window.Length > 0:
		return because("%s brings a limit of its own", sent)
	case depth == len(lineage) && depth == len(entries):
		return because("it matches, but another rule that matches replaces it")
	case depth == len(lineage):
		return nearMiss("wrong depth: %s goes on past %s, and a rule takes only descriptors of its own depth", sent, route)
	case depth == len(entries):
		return nearMiss("wrong depth: %s stops short of %s; %s must follow in the same descriptor", sent, route, lineage[depth].Key)
	}

	node, entry := lineage[depth], entries[depth]
	carried := func(n *policy.Node) bool {
		return slices.ContainsFunc(entries, func(entry policy.Entry) bool { return accepts(n, entry) })
	}
	allCarried := !slices.ContainsFunc(lineage, func(n *policy.Node) bool { return !carried(n) })
	switch {
	case accepts(node, entry):
		taker := taken[depth]
		why := because("%s goes to %s at %s, and matching never comes back to try %s", sent, taker.Route(), taker.Pos, route)
		why.near = allCarried
		return why
	case node.Key == entry.Key:
		if _, found := misspelt(entry.Value, []string{node.Value}); found {
			return nearMiss("needs %s, but %s is %s (did you mean %q?)", route, entry.Key, sandbox.Printable(entry.Value), node.Value)
		}
		return because("needs %s, but %s is %s", route, entry.Key, sandbox.Printable(entry.Value))
	case allCarried && len(entries) == len(lineage):
		return nearMiss("wrong order: needs %s, and the call has %s", route, sent)
	case carried(node):
		return nearMiss("wrong depth: needs %s, with %s as entry %d, and the call has %s", route, node.Key, depth+1, sent)
	case slices.ContainsFunc(lineage[depth+1:], func(n *policy.Node) bool { return accepts(n, entry) }):
		return nearMiss("wrong depth: needs %s, and %s lacks %s before %s", route, sent, node.Key, sandbox.Printable(entry.Key))
	}
	if _, found := policy.Nearest(entry.Key, []string{node.Key}); found && slices.Contains(x.unusedKeys, entry.Key) {
		return nearMiss("needs %s, but the call has %s (did you mean %q?)", route, sandbox.Printable(entry.Key), node.Key)
	}
	return because("needs %s, and no descriptor has %s as entry %d", route, node.Key, depth+1)
}

// accepts reports whether an entry would lead to the node if it had no siblings.
func accepts(node *policy.Node, entry policy.Entry) bool {
	return slices.Contains(node.Parent.Candidates(entry), node)
}

func words(entries []policy.Entry) string {
	parts := make([]string, len(entries))
	for i, entry := range entries {
		parts[i] = sandbox.Printable(entry.Key) + "=" + sandbox.Printable(entry.Value)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
