package compile

import (
	"cmp"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/algorithm"
	"github.com/weir-rls/weir/pkg/policy"
)

const maxSignalCallers = 4

// Section is a mapping of settings, for code outside the compiler to read. Each method notes any
// fault with its place, and gives the fallback for a field that is absent.
type Section struct {
	c      *compiler
	node   *yaml.Node
	fields fields
}

// Has reports whether a field is given.
func (s Section) Has(name string) bool { return s.fields.get(name) != nil }

// Require notes a fault, with an example of a value, unless the field is given.
func (s Section) Require(name, example string) bool {
	return s.c.require(s.node, s.fields, name, example) != nil
}

// Errorf notes a fault at a field, or at the section if the field is absent.
func (s Section) Errorf(name, format string, args ...any) {
	s.c.errorf(cmp.Or(s.fields.get(name), s.node), format, args...)
}

// Section reads a mapping with known fields, and reports whether it is given.
func (s Section) Section(name string, known ...string) (Section, bool) {
	n := s.fields.get(name)
	return Section{c: s.c, node: n, fields: s.c.fields(n, name, known...)}, n != nil
}

// Text reads a single value as it was written.
func (s Section) Text(name string) string { return s.c.text(s.fields.get(name), name) }

// Texts reads one value or a list. The check returns the fault of an item, or nil.
func (s Section) Texts(name string, check func(string) error) (texts []string) {
	for _, item := range s.c.oneOrMany(s.fields.get(name)) {
		text := s.c.text(item, "an item of "+name)
		if err := check(text); err != nil {
			s.c.errorf(item, "%s", err)
		}
		texts = append(texts, text)
	}
	return texts
}

// Boolean reads true or false.
func (s Section) Boolean(name string, fallback bool) bool {
	return s.c.boolean(s.fields.get(name), name, fallback)
}

// Number reads a number from least to most.
func (s Section) Number(name string, least, most, fallback float64) float64 {
	return s.c.number(s.fields.get(name), name, least, most, fallback)
}

// Integer reads a whole number from least to most.
func (s Section) Integer(name string, least, most, fallback int) int {
	return s.c.integer(s.fields.get(name), name, least, most, fallback)
}

// Percentage reads a share such as 150%, as a multiple.
func (s Section) Percentage(name string, least, most, fallback float64) float64 {
	return s.c.percentage(s.fields.get(name), name, least, most, fallback)
}

// Duration reads a length of time from least to most.
func (s Section) Duration(name string, least, most, fallback algorithm.Millis) algorithm.Millis {
	return s.c.duration(s.fields.get(name), name, least, most, fallback)
}

// Attr reads an attribute's name.
func (s Section) Attr(name, fallback string) policy.Attr {
	return s.c.attr(cmp.Or(s.fields.get(name), &yaml.Node{Kind: yaml.ScalarNode, Value: fallback}), name)
}

// PrivateAttr is Attr for an attribute whose values must never be kept, logged or shown.
func (s Section) PrivateAttr(name, fallback string) policy.Attr {
	attr := s.Attr(name, fallback)
	s.c.domain.MakePrivate(attr)
	return attr
}

// Callers reads the attributes that name a caller.
func (s Section) Callers(name string, fallback ...string) (callers []policy.Attr) {
	if !s.Has(name) {
		for _, caller := range fallback {
			callers = append(callers, s.c.domain.AddAttr(caller))
		}
		return callers
	}
	if callers = s.c.attrs(s.fields.get(name), name); len(callers) == 0 || len(callers) > maxSignalCallers {
		s.Errorf(name, "this must name the caller with 1 to %d attributes, as in [account, ip]", maxSignalCallers)
	}
	return callers
}
