package compile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weir-rls/weir/pkg/policy"
)

// Signal describes a signal to the compiler.
type Signal struct {
	// Name is the key under signals:, and the attribute that the signal yields.
	Name string
	// Values lists what the attribute can be, the neutral value first.
	Values []string
	// Fields names the settings. The compiler reads by: itself, into policy.Signal.By.
	Fields []string
	// Read returns a pointer to the settings, which policy.SettingsOf finds again.
	Read func(Section) any
}

// signal finds a signal by its name. It is zero for any other name.
func (o Options) signal(name string) Signal {
	if at := slices.IndexFunc(o.Signals, func(signal Signal) bool { return signal.Name == name }); at >= 0 {
		return o.Signals[at]
	}
	return Signal{}
}

func (c *compiler) compileSignals(n *yaml.Node) {
	if n != nil && c.domain.Signals != nil {
		c.errorf(n, "another file gives this domain's signals already; keep them in one")
	}
	var names []string
	for _, known := range c.options.Signals {
		names = append(names, known.Name)
	}
	for _, entry := range c.signalEntries(n) {
		name, settings := entry.key.Value, entry.value
		if !slices.Contains(names, name) {
			c.unknownField(entry.key, "signals", names)
			continue
		}
		if settings != nil && settings.Kind == yaml.ScalarNode {
			if !c.boolean(settings, name+", unless it has settings,", true) {
				continue
			}
			settings = nil
		}
		signal, known := policy.Signal{Name: name, Attr: c.domain.AddAttr(name)}, c.options.signal(name)
		if c.domain.Sources(signal.Attr) != nil {
			c.errorf(entry.key, "attributes: defines %s too; give that one another name", name)
		}
		section := Section{c: c, node: settings, fields: c.fields(settings, name, known.Fields...)}
		if slices.Contains(known.Fields, "by") {
			signal.By = section.Callers("by", policy.LastingCallers()...)
		}
		signal.Settings = known.Read(section)
		c.domain.Signals = append(c.domain.Signals, signal)
	}
}

// signalEntries reads a mapping of names to settings, or a list of names.
func (c *compiler) signalEntries(n *yaml.Node) (entries []pair) {
	if n == nil || n.Kind != yaml.SequenceNode {
		return c.pairs(n, "signals", false)
	}
	for _, item := range c.oneOrMany(n) {
		name := c.text(item, "an item of signals")
		if item.Kind == yaml.ScalarNode && !slices.ContainsFunc(entries, func(entry pair) bool { return entry.key.Value == name }) {
			entries = append(entries, pair{key: item})
		}
	}
	return entries
}

// signalWarnings finds limits that wait for a signal that is off, or for a value that it never has.
func (o Options) signalWarnings(d *policy.Domain) (warnings policy.Diagnostics) {
	check := func(at policy.Pos, user string, attr policy.Attr, patterns []string) {
		name := d.AttrName(attr)
		values := o.signal(name).Values
		warn := func(format string, args ...any) {
			warning := policy.Diagnostic{Pos: at, Warning: true, Message: user + fmt.Sprintf(format, args...)}
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		switch {
		case values == nil || d.Sources(attr) != nil:
		case d.Signal(name) == nil:
			warn(" uses %s, but that signal is off, so only a descriptor can set it; add signals: {%[1]s: {}}", name)
		default:
			for _, pattern := range patterns {
				if !strings.Contains(pattern, "*") && !slices.Contains(values, pattern) {
					warn(": %s is never %q; %s", name, pattern, policy.Choices(pattern, values))
				}
			}
		}
	}
	for _, clause := range slices.Concat(slices.Concat(d.Allow, d.Deny)...) {
		check(d.Pos, "a list", clause.Attr, clause.Patterns)
	}
	for _, limit := range d.Limits {
		for _, clause := range slices.Concat(limit.Requirements(), limit.Unless) {
			check(limit.Pos, limit.Name, clause.Attr, clause.Patterns)
		}
		for _, table := range limit.Tables() {
			for _, row := range table.Rows {
				check(limit.Pos, limit.Name, table.Attr, []string{row.Pattern})
			}
		}
	}
	return warnings
}
