package policy

import "slices"

// Signal is a source of one attribute that a domain turns on. The policy holds its settings, and
// whoever implements the signal gives them meaning.
type Signal struct {
	Name string
	Attr Attr
	// By holds the attributes that name the caller, for a signal that judges callers.
	By       []Attr
	Settings any
}

// Signal finds a signal by its name. It is nil if that one is off.
func (d *Domain) Signal(name string) *Signal {
	for i := range d.Signals {
		if d.Signals[i].Name == name {
			return &d.Signals[i]
		}
	}
	return nil
}

// SettingsOf finds the settings of the signal whose settings have the type S, or nil if it is off.
func SettingsOf[S any](d *Domain) *S {
	for i := range d.Signals {
		if settings, found := d.Signals[i].Settings.(*S); found {
			return settings
		}
	}
	return nil
}

// SignalAttrs lists the attributes that the domain's signals yield.
func (d *Domain) SignalAttrs() (attrs []Attr) {
	for _, signal := range d.Signals {
		attrs = append(attrs, signal.Attr)
	}
	return attrs
}

// NoStricter reports whether every call that the domain admits with the value worse in a signal's
// attribute, it also admits with the value better. It reports false where it cannot tell.
func (d *Domain) NoStricter(attr Attr, better, worse string) bool {
	fed := func(other Attr) bool { return other != NoAttr && d.Feeds(d.AttrName(attr), other) }
	// onlyFor reports whether a condition may hold for one value and not for the other.
	onlyFor := func(one, other string) func(Condition) bool {
		return func(condition Condition) bool {
			return slices.ContainsFunc(condition, func(c Clause) bool { return fed(c.Attr) && (c.Attr != attr || c.Matches(one) && !c.Matches(other)) })
		}
	}
	greaterFor := func(one, other string) func(Table) bool {
		return func(t Table) bool { return fed(t.Attr) && (t.Attr != attr || t.Lookup(one) > t.Lookup(other)) }
	}
	selects, exempts := onlyFor(better, worse), onlyFor(worse, better)
	return !slices.ContainsFunc(d.Deny, selects) && !slices.ContainsFunc(d.Allow, exempts) && !slices.ContainsFunc(d.AllLimits(), func(l *Limit) bool {
		return selects(l.When) || exempts(l.Unless) || fed(l.Distinct) || slices.ContainsFunc(l.By, fed) ||
			slices.ContainsFunc(l.Weight.Tables, greaterFor(better, worse)) || slices.ContainsFunc(l.Scale.Tables, greaterFor(worse, better))
	})
}

// earlyList is the items of allow: or deny: that can be tested before any signal has a value.
type earlyList struct {
	items []Condition
	index Index
}

func (d *Domain) earlyList(list []Condition) earlyList {
	if d.Signals == nil {
		return earlyList{}
	}
	needsSignal := func(clause Clause) bool {
		return slices.ContainsFunc(d.Signals, func(signal Signal) bool { return d.Feeds(signal.Name, clause.Attr) })
	}
	items := slices.DeleteFunc(slices.Clone(list), func(item Condition) bool { return slices.ContainsFunc(item, needsSignal) })
	return earlyList{items, NewIndex(d, items)}
}

// ListedBeforeSignals reports whether allow: or deny: takes the call whatever its signals turn out to be.
func (m *Matcher) ListedBeforeSignals() bool {
	deny, allow := &m.domain.earlyDeny, &m.domain.earlyAllow
	return m.listed(deny.items, &deny.index, Condition.Selects) || m.listed(allow.items, &allow.index, Condition.Exempts)
}
