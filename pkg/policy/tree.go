package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/store"
)

// Node is one descriptor in envoyproxy/ratelimit's tree.
type Node struct {
	Key, Value string
	Pos        Pos
	Parent     *Node
	Children   []*Node
	// Limit is nil for a node without rate_limit.
	Limit                                         *Limit
	ShareThreshold, DetailedMetric, ValueToMetric bool

	byKey map[string]*keyBranches
	// starredKeys holds the children with a star in their key, which are matched as key_value.
	starredKeys *Patterns
}

// keyBranches is the children that share a key.
type keyBranches struct {
	// byValue holds every child, the one with no value under "".
	byValue   map[string]*Node
	wildcards *Patterns
}

// Label is the node's key, or key_value.
func (n *Node) Label() string {
	if n.Value == "" {
		return n.Key
	}
	return n.Key + "_" + n.Value
}

// Lineage lists the nodes from the top level down to this one.
func (n *Node) Lineage() []*Node {
	var nodes []*Node
	for ; n.Parent != nil; n = n.Parent {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	return nodes
}

// Path joins the labels of the node's lineage with dots.
func (n *Node) Path() string {
	if n.Parent.Parent == nil {
		return n.Label()
	}
	return n.Parent.Path() + "." + n.Label()
}

// Wildcard reports whether the node's key or value has a star.
func (n *Node) Wildcard() bool { return strings.Contains(n.Key, "*") || strings.Contains(n.Value, "*") }

// Add adds a child, or returns the sibling that has its key and value already.
func (n *Node) Add(child *Node) (twin *Node) {
	if n.byKey == nil {
		n.byKey = map[string]*keyBranches{}
	}
	branches := n.byKey[child.Key]
	if branches == nil {
		branches = &keyBranches{byValue: map[string]*Node{}}
		n.byKey[child.Key] = branches
	}
	if twin := branches.byValue[child.Value]; twin != nil {
		return twin
	}
	branches.byValue[child.Value] = child
	if child.Wildcard() {
		filed, pattern := &branches.wildcards, child.Value
		if strings.Contains(child.Key, "*") {
			filed, pattern = &n.starredKeys, child.Label()
		}
		if *filed == nil {
			*filed = new(Patterns)
		}
		(*filed).AddText(pattern, len(n.Children))
	}
	n.Children = append(n.Children, child)
	return nil
}

// Child finds the child for an entry: the exact value, else the first wildcard in file order, else the bare key.
func (n *Node) Child(entry Entry) *Node {
	branches, first := n.byKey[entry.Key], len(n.Children)
	if branches != nil {
		if exact := branches.byValue[entry.Value]; exact != nil && entry.Value != "" {
			return exact
		}
		first = earliest(branches.wildcards, entry.Value, first)
	}
	if n.starredKeys != nil {
		first = earliest(n.starredKeys, entry.Key+"_"+entry.Value, first)
	}
	switch {
	case first < len(n.Children):
		return n.Children[first]
	case branches != nil:
		return branches.byValue[""]
	default:
		return nil
	}
}

func earliest(wildcards *Patterns, text string, sofar int) int {
	if wildcards != nil {
		if child, found := wildcards.first(text); found {
			return min(child, sofar)
		}
	}
	return sofar
}

// Candidates lists every child that accepts an entry, in the order in which Child prefers them.
func (n *Node) Candidates(entry Entry) (children []*Node) {
	branches := cmp.Or(n.byKey[entry.Key], &keyBranches{})
	if entry.Value != "" {
		children = append(children, branches.byValue[entry.Value])
	}
	none := new(Patterns)
	places := cmp.Or(n.starredKeys, none).Find(cmp.Or(branches.wildcards, none).Find(nil, entry.Value), entry.Key+"_"+entry.Value)
	slices.Sort(places)
	for _, place := range places {
		children = append(children, n.Children[place])
	}
	return slices.DeleteFunc(append(children, branches.byValue[""]), func(child *Node) bool { return child == nil })
}

// walk follows entries down from the node, with no backtracking. It gives the last node that it
// reached, and whether that took every entry.
func (n *Node) walk(entries []Entry) (last *Node, whole bool) {
	for _, entry := range entries {
		child := n.Child(entry)
		if child == nil {
			return n, false
		}
		n = child
	}
	return n, true
}

// counterID names the counter of the entries that led to the node.
func (n *Node) counterID(entries []Entry) store.ID {
	var buffer [8]string
	texts, level := buffer[:0], n
	for _, entry := range slices.Backward(entries) {
		if level.Parent.starredKeys != nil && strings.Contains(level.Key, "*") {
			texts = append(texts, entry.Key)
		}
		if !level.ShareThreshold {
			texts = append(texts, entry.Value)
		}
		level = level.Parent
	}
	return Digest(n.Limit.seed, texts...)
}

// InlineName is the Name of every inline limit, in Envoy's word for one.
const InlineName = "override"

// inlineLimit makes the limit that a descriptor carries, and names its counter.
func (d *Domain) inlineLimit(descriptor *Descriptor) (*Limit, store.ID) {
	limit := d.NewTreeRule(nil)
	limit.Name = InlineName
	limit.Rule = algorithm.Rule{Kind: algorithm.FixedWindow, Window: descriptor.Inline.Window}
	limit.Quota = algorithm.Hits(float64(descriptor.Inline.Limit))
	limit.Capacity = limit.Quota
	names := []string{InlineName}
	for _, entry := range descriptor.Entries {
		names = append(names, entry.Key, entry.Value)
	}
	return limit, seedOf(d, limit.Rule, names...)
}
