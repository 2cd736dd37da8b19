package telemetry

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir-rls/weir/pkg/policy"
)

// vocabulary is all that a domain's rules can tell about the values that are sent. The decision
// log keeps just that, so that the rules treat a replay as they did the original.
type vocabulary struct {
	// readings holds, for each key, the ways in which its value is read.
	readings map[string][]reading
	terms    map[string]*terms
	networks map[netip.Prefix]bool
}

// reading is an attribute that stands for a key: the key's own, a first_of, or a normalised form.
type reading struct {
	attr policy.Attr
	name string
	// conversions lead from the value that was sent to the attribute's.
	conversions []func(string, policy.Geography) string
}

// terms is the exact values and globs that one attribute is compared with.
type terms struct {
	index policy.Patterns
	globs [][]string
	known map[string]bool
}

// newVocabulary collects the values, globs and networks that the domain names.
func newVocabulary(d *policy.Domain) *vocabulary {
	v := &vocabulary{readings: map[string][]reading{}, terms: map[string]*terms{}, networks: map[netip.Prefix]bool{}}
	conditions := slices.Concat(d.Allow, d.Deny)
	for _, limit := range d.Limits {
		conditions = append(conditions, limit.When, limit.Unless)
		v.add(d.AttrName(policy.Report), limit.Counts)
		v.addTables(limit)
	}
	for _, condition := range conditions {
		for _, clause := range condition {
			for _, pattern := range clause.Patterns {
				v.add(d.AttrName(clause.Attr), pattern)
			}
		}
	}
	v.addTree(d.Tree)
	for attr := range policy.Attr(len(d.AttrNames())) {
		for _, network := range d.Derivation(attr).Networks {
			v.networks[network] = true
		}
		v.addReading(d, reading{attr: attr, name: d.AttrName(attr)}, attr, map[policy.Attr]bool{})
	}
	return v
}

func (v *vocabulary) addTables(limit *policy.Limit) {
	for _, table := range limit.Tables() {
		for _, row := range table.Rows {
			v.add(limit.Domain.AttrName(table.Attr), row.Pattern)
		}
	}
}

func (v *vocabulary) addTree(parent *policy.Node) {
	for _, node := range parent.Children {
		v.add(node.Key, node.Value)
		if node.Limit != nil {
			v.addTables(node.Limit)
		}
		v.addTree(node)
	}
}

func (v *vocabulary) add(name, pattern string) {
	if network, isNetwork := policy.ParseNetwork(pattern); isNetwork {
		v.networks[network] = true
	}
	if v.terms[name] == nil {
		v.terms[name] = &terms{known: map[string]bool{}}
	}
	if t := v.terms[name]; strings.Trim(pattern, "*") != "" && !t.known[pattern] {
		t.index.AddText(pattern, len(t.globs))
		t.globs, t.known[pattern] = append(t.globs, strings.Split(pattern, "*")), true
	}
}

// addReading follows an attribute back to the keys that it takes its value from.
func (v *vocabulary) addReading(d *policy.Domain, r reading, attr policy.Attr, seen map[policy.Attr]bool) {
	derivation := d.Derivation(attr)
	if seen[attr] || derivation.Networks != nil {
		return
	}
	seen[attr] = true
	if derivation.Sources != nil && !derivation.UnlessSent {
		r.conversions = slices.Insert(slices.Clone(r.conversions), 0, derivation.Convert)
		for _, source := range derivation.Sources {
			v.addReading(d, r, source, seen)
		}
	}
	if d.MayBeSent(attr) {
		v.readings[d.AttrName(attr)] = append(v.readings[d.AttrName(attr)], r)
	}
}

func (r *reading) of(value string) string {
	for _, convert := range r.conversions {
		value = convert(value, nil)
	}
	return value
}

// sortedNetworks lists the networks and addresses that the domain names, in order of address and then of length.
func (v *vocabulary) sortedNetworks() []netip.Prefix {
	return slices.SortedFunc(maps.Keys(v.networks), netip.Prefix.Compare)
}

// spelling is the form of a value that matters to a call: the one that is counted, else one that a
// rule names or that replaces it, else the one that was sent.
// The counted function reports whether the call has a counter keyed by an attribute.
func (v *vocabulary) spelling(key, value string, counted func(policy.Attr) bool) string {
	readings := v.readings[key]
	if !slices.ContainsFunc(readings, func(r reading) bool { return r.conversions != nil }) {
		return value
	}
	spelling, rank := value, 0
	for _, r := range readings {
		text, weight := r.of(value), 0
		switch {
		case counted(r.attr) && r.conversions != nil:
			weight = 3
		case counted(r.attr):
			weight = 2
		case r.name == key && r.conversions != nil, v.terms[r.name].mark(nil, text) != nil:
			weight = 1
		}
		if weight > rank {
			spelling, rank = text, weight
		}
	}
	return spelling
}

// named marks the bytes of a value that the rules spell out: all of an exact value, and what lies
// between the stars of each glob that matches. It is nil if there are none.
func (v *vocabulary) named(key, value string) []bool {
	named := v.terms[key].mark(nil, value)
	for _, r := range v.readings[key] {
		// A glob for a normalised form says nothing of a spelling such as /api/../admin.
		if r.name != key && v.terms[r.name].mark(nil, r.of(value)) != nil {
			named = v.terms[r.name].mark(named, value)
		}
	}
	return named
}

func (t *terms) mark(named []bool, value string) []bool {
	if t == nil {
		return named
	}
	for _, number := range t.index.Find(nil, value) {
		if named == nil {
			named = make([]bool, len(value))
		}
		pieces, at := t.globs[number], 0
		for i, piece := range pieces {
			if i == len(pieces)-1 {
				at = len(value) - len(piece)
			} else {
				at += strings.Index(value[at:], piece)
			}
			for range len(piece) {
				named[at] = true
				at++
			}
		}
	}
	return named
}
