package compile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

// The bounds of a policy.
const (
	MaxFileBytes = 16 << 20
	// MaxDepth bounds the levels of a tree, of merged mappings and of metadata.
	MaxDepth = 64
	// MaxNodes bounds a file's YAML values, with its aliases expanded.
	MaxNodes = 2_000_000
	// maxDiagnostics bounds the faults and the warnings that are reported for one file.
	maxDiagnostics = 500
)

// reader takes typed values from the YAML of one file. It notes each fault and carries on, so that all are
// reported at once. Every method accepts a nil node, which stands for a field that is absent or null.
type reader struct {
	file             string
	diagnostics      policy.Diagnostics
	faults, warnings int
}

func (r *reader) pos(n *yaml.Node) policy.Pos {
	return policy.Pos{File: r.file, Line: n.Line, Column: n.Column}
}

func (r *reader) errorf(n *yaml.Node, format string, args ...any) {
	if r.faults++; r.faults <= maxDiagnostics {
		r.diagnostics = append(r.diagnostics, policy.Diagnostic{Pos: r.pos(n), Message: fmt.Sprintf(format, args...)})
	}
}

func (r *reader) warnf(n *yaml.Node, format string, args ...any) {
	if r.warnings++; r.warnings <= maxDiagnostics {
		r.diagnostics = append(r.diagnostics, policy.Diagnostic{Pos: r.pos(n), Message: fmt.Sprintf(format, args...), Warning: true})
	}
}

// withinBounds checks a document's size and depth with its aliases expanded, before anything else walks it.
func (r *reader) withinBounds(document *yaml.Node) bool {
	budget := MaxNodes
	var walk func(n *yaml.Node, depth int) bool
	walk = func(n *yaml.Node, depth int) bool {
		switch budget--; {
		case budget < 0:
			r.errorf(document, "more than %d values once aliases are expanded; use fewer aliases, or split the file", MaxNodes)
			return false
		case depth > 2*MaxDepth+4:
			r.errorf(n, "nested more than %d levels deep, or an alias holds itself; flatten it", MaxDepth)
			return false
		case n.Alias != nil:
			return walk(n.Alias, depth)
		}
		return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !walk(child, depth+1) })
	}
	return walk(document, 0)
}

// resolve follows an alias, and turns null into nil.
func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Alias != nil {
		n = n.Alias
	}
	if n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" {
		return nil
	}
	return n
}

// pair is one entry of a mapping. Its value is resolved.
type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's entries with merge keys expanded. A repeated key is a fault unless
// lenient, in which case the last one wins, as it does for envoyproxy/ratelimit.
func (r *reader) pairs(n *yaml.Node, what string, lenient bool) []pair {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.errorf(n, "%s must be a mapping, such as {key: value}", what)
		return nil
	}
	var merged []pair
	entries := make([]pair, 0, len(n.Content)/2)
	places := make(map[string]int, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], resolve(n.Content[i+1])
		if key.Alias != nil {
			key = key.Alias
		}
		at, repeated := places[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			r.errorf(key, "a key in %s must be plain text", what)
		case key.Value == "<<" && key.Style == 0:
			for _, source := range r.oneOrMany(value) {
				merged = append(merged, r.pairs(source, "what << merges", lenient)...)
			}
		case repeated && lenient:
			r.warnf(key, "%q is given twice, and replaces line %d; remove one", key.Value, entries[at].key.Line)
			entries[at] = pair{key, value}
		case repeated:
			r.errorf(key, "%q is given on line %d already; remove one", key.Value, entries[at].key.Line)
		default:
			places[key.Value], entries = len(entries), append(entries, pair{key, value})
		}
	}
	for _, entry := range merged {
		if _, given := places[entry.key.Value]; !given {
			places[entry.key.Value], entries = len(entries), append(entries, entry)
		}
	}
	return entries
}

// fields is a mapping with known keys.
type fields []pair

// get returns a field's value, or nil.
func (f fields) get(name string) *yaml.Node { return f.find(name).value }

// key returns a field's key even if its value is null, or nil.
func (f fields) key(name string) *yaml.Node { return f.find(name).key }

func (f fields) find(name string) pair {
	for _, entry := range f {
		if entry.key.Value == name {
			return entry
		}
	}
	return pair{}
}

// fields reads a mapping in which every key must be known, and have a value.
func (r *reader) fields(n *yaml.Node, what string, known ...string) fields {
	entries := r.pairs(n, what, false)
	for _, entry := range entries {
		if !slices.Contains(known, entry.key.Value) {
			r.unknownField(entry.key, what, known)
		} else if entry.value == nil {
			r.errorf(entry.key, "%s has no value; give one, or remove it", entry.key.Value)
		}
	}
	return entries
}

func (r *reader) unknownField(key *yaml.Node, what string, known []string) {
	r.errorf(key, "%s has no field %q; %s", what, key.Value, policy.Choices(key.Value, known))
}

// require returns a field's value, and notes a fault at the mapping if the field is missing.
func (r *reader) require(mapping *yaml.Node, f fields, name, example string) *yaml.Node {
	if f.key(name) == nil && mapping.Kind == yaml.MappingNode {
		r.errorf(mapping, "%s is missing; add it, as in %s: %s", name, name, example)
	}
	return f.get(name)
}

// list reads a sequence.
func (r *reader) list(n *yaml.Node, what string) []*yaml.Node {
	if n != nil && n.Kind != yaml.SequenceNode {
		r.errorf(n, "%s must be a list; start each item with \"- \"", what)
		return nil
	}
	return r.oneOrMany(n)
}

// oneOrMany reads a sequence, or anything else as a sequence of one.
func (r *reader) oneOrMany(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, 0, len(n.Content))
	for _, item := range n.Content {
		if resolved := resolve(item); resolved != nil {
			items = append(items, resolved)
		} else {
			r.errorf(item, "this item is empty; fill it in, or remove it")
		}
	}
	return items
}
