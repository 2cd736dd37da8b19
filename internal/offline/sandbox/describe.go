package sandbox

import (
	"slices"

	"github.com/weir-rls/weir/pkg/policy"
)

// Describe appends the descriptors that a proxy would make of a request's attributes: all of them
// together for limits:, and one more for each rule of the tree whose keys they fill, in any order.
func Describe(descriptors []policy.Descriptor, domain *policy.Domain, attributes []policy.Entry) []policy.Descriptor {
	d := describer{attributes: attributes, descriptors: append(descriptors, policy.Descriptor{Entries: attributes})}
	if domain != nil && len(domain.Tree.Children) > 0 {
		d.descend(domain.Tree, nil)
	}
	return d.descriptors
}

type describer struct {
	attributes  []policy.Entry
	descriptors []policy.Descriptor
}

func (d *describer) descend(node *policy.Node, path []policy.Entry) {
	for i, entry := range d.attributes {
		child := node.Child(entry)
		if child == nil || slices.Contains(path, entry) || slices.Contains(d.attributes[:i], entry) || len(d.descriptors) > policy.MaxDescriptors {
			continue
		}
		entries := append(slices.Clip(path), entry)
		if child.Limit != nil && !slices.Equal(entries, d.attributes) {
			d.descriptors = append(d.descriptors, policy.Descriptor{Entries: entries})
		}
		d.descend(child, entries)
	}
}
