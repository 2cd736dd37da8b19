package policy

import (
	"slices"

	"github.com/weir-rls/weir/pkg/store"
)

// HeldCounter is a counter on which the hold that a call ends has an estimate.
type HeldCounter struct {
	Limit *Limit
	ID    store.ID
}

// Reports gives the names of the reports that the call makes, if it is one.
// In a domain with no limits:, report is a key like any other.
func (m *Matcher) Reports() []string {
	if len(m.domain.Limits) == 0 {
		return nil
	}
	return m.Values(Report)
}

// EndedHold gives the value that names the hold which the call ends, or "".
func (m *Matcher) EndedHold() string {
	if m.domain.Holds == nil {
		return ""
	}
	return m.Value(m.domain.Holds.End)
}

func (d *Descriptor) isReport(name string) bool {
	return slices.ContainsFunc(d.Entries, func(entry Entry) bool { return entry.Key == name && entry.Value != "" })
}

// repeats reports whether two report descriptors tell of one event, as when a proxy sends one for each key.
// They do if they agree on the hits and on every entry that both have, unless they are exactly alike and state their hits.
func (d *Descriptor) repeats(other *Descriptor) bool {
	shared := 0
	for _, entry := range d.Entries {
		if at := slices.IndexFunc(other.Entries, func(e Entry) bool { return e.Key == entry.Key }); at >= 0 {
			if shared++; other.Entries[at].Value != entry.Value {
				return false
			}
		}
	}
	alike := d.HasHits && shared == len(d.Entries) && shared == len(other.Entries)
	return d.HasHits == other.HasHits && d.Hits == other.Hits && !alike
}

// matchReports matches each report descriptor on its own, so that each is charged with its own hits and attributes.
// Descriptors that state no hits are one report together.
func (m *Matcher) matchReports(call *Call) {
	name := m.domain.AttrName(Report)
	var buffer [4]int
	reporters, stated := buffer[:0], false
	for i := range call.Descriptors {
		if descriptor := &call.Descriptors[i]; descriptor.isReport(name) {
			reporters, stated = append(reporters, i), stated || descriptor.HasHits
		}
	}
	if len(reporters) <= 1 || !stated {
		m.matchReport(call, m.descriptorOf(Report))
		return
	}
	whole := m.Attributes
	for n, reporter := range reporters {
		if slices.ContainsFunc(reporters[:n], func(earlier int) bool { return call.Descriptors[reporter].repeats(&call.Descriptors[earlier]) }) {
			continue
		}
		m.Attributes = m.narrowed
		m.loadReport(&whole, call, reporters, reporter)
		m.matchReport(call, reporter)
		m.narrowed, whole.overflow = m.Attributes, whole.overflow || m.overflow
	}
	m.Attributes = whole
}

// loadReport takes each attribute from the report's own descriptor if that has it, else from the descriptors
// that are not reports, else from the other reports.
func (a *Attributes) loadReport(whole *Attributes, call *Call, reporters []int, own int) {
	a.Load(whole.domain, &Call{}, whole.geography)
	for _, inTier := range []func(int) bool{
		func(i int) bool { return i == own },
		func(i int) bool { return !slices.Contains(reporters, i) },
		func(i int) bool { return i != own && slices.Contains(reporters, i) },
	} {
		given := slices.DeleteFunc(slices.Clone(a.touched), func(attr Attr) bool { return len(a.slots[attr].values) == 0 })
		for i := range call.Descriptors {
			if inTier(i) {
				a.addEntries(call, i, given)
			}
		}
	}
	for _, attr := range a.domain.SignalAttrs() {
		a.Set(attr, whole.Value(attr))
	}
}

func (m *Matcher) matchReport(call *Call, reporter int) {
	first := len(m.Matches)
	m.matchLimits()
	matched := len(m.Matches)
	// A report replaces an estimate, so it is charged there even if it does not repeat the call's attributes.
	for _, held := range m.Held {
		found := slices.ContainsFunc(m.Matches[first:matched], func(match Match) bool { return match.Limit == held.Limit })
		absent := func(miss Miss) bool { return miss.Kind == MissKey || miss.Kind == MissWhen && m.Value(miss.Attr) == "" }
		if !found && m.applies(held.Limit, absent) {
			key := slices.Repeat([]string{Missing}, len(held.Limit.By))
			m.Matches = append(m.Matches, Match{Limit: held.Limit, Descriptor: reporter, HitsFrom: reporter, ID: held.ID, Key: key, Weight: held.Limit.Weight.Largest(&m.Attributes)})
		}
	}
	for i := range m.Matches[first:] {
		if match := &m.Matches[first+i]; call.Descriptors[reporter].HasHits || call.Descriptors[match.Descriptor].isReport(m.domain.AttrName(Report)) {
			match.HitsFrom = reporter
		}
	}
}
